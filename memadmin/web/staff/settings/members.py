"""Settings: the staff."""

from functools import cached_property

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access import sign_in
from memadmin.access.personal_tokens import working_tokens
from memadmin.access.sign_in import create_link, invite, uses_single_sign_on
from memadmin.access.staff import change_role, get_staff, require_other_admin, set_active
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Staff
from memadmin.operations import mail
from memadmin.web.components import avatar, badge, link, visible, when
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view, auditor_view
from memadmin.web.staff.tables import Column, KeysetTable
from memadmin.web.wording import staff_message

_ROLES = {
    Role.REVIEWER: (_("Reviewer"), _("decides claims, corrects facts and logs deletion requests")),
    Role.AUDITOR: (_("Auditor"), _("reads everything, the audit log too, and changes nothing")),
    Role.PRIVACY: (
        _("Privacy officer"),
        _("looks up, exports, merges and erases customers, and nothing else"),
    ),
    Role.ADMIN: (_("Admin"), _("also approves rules, erases people, and sets the policy, keys and staff")),
}


def _role_choices() -> list[tuple[str, str]]:
    label = '<span><strong>{}</strong> <span class="muted">{}</span></span>'
    return [(role.value, format_html(label, *words)) for role, words in _ROLES.items()]


class RoleForm(forms.Form):
    role = forms.ChoiceField(
        label=_("Role"), choices=_role_choices, initial=Role.REVIEWER, widget=forms.RadioSelect
    )


class InvitationForm(RoleForm):
    field_order = ["email", "name", "role"]
    email = forms.EmailField(label=_("E-mail"), max_length=254)
    name = forms.CharField(label=_("Name (optional)"), required=False, max_length=limits.NAME_CHARS)


class StaffTable(KeysetTable):
    fixed_order = ("-is_active", "pk")
    person = Column(_("Person"), css="primary")
    role = Column(_("Role"), css="fit")
    factor = Column(_("Second factor"), css="fit labelled")
    seen = Column(_("Last sign-in"), css="fit labelled")

    @cached_property
    def _enrolled(self) -> set[int]:
        return sign_in.ids_with_second_factor()

    def render_person(self, record: Staff) -> str:
        name = link(reverse("settings_member", args=[record.pk]), visible(record), "plain strong")
        address = format_html('<div class="small muted">{}</div>', record.email) if record.name else ""
        return format_html('<div class="person">{}<div>{}{}</div></div>', avatar(record), name, address)

    def render_role(self, record: Staff) -> str:
        if not record.is_active:
            return badge(_("Deactivated"), "neutral", "minus-circle")
        return str(_ROLES[Role(record.role)][0])

    def render_factor(self, record: Staff) -> str:
        if record.pk in self._enrolled:
            return badge(_("On"), "good", "shield-check")
        return format_html('<span class="muted">{}</span>', _("Off"))

    def render_seen(self, record: Staff) -> str:
        return when(record.last_login)


@auditor_view
@require_http_methods(["GET", "HEAD", "POST"])
def members(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        actor.require_admin()
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            staff, url = invite(actor, **form.cleaned_data)
        except (Conflict, Invalid) as problem:
            form.add_error("email", staff_message(problem))
        else:
            return _deliver_link(request, staff, url)
    context = {
        "tab": "staff",
        "form": form,
        "table": StaffTable(request, Staff.objects.all()),
        "second_factor_required": sign_in.second_factor_required(),
    }
    return render(request, "staff/settings/members.html", context, status=422 if form.errors else 200)


def _deliver_link(request: HttpRequest, staff: Staff, url: str) -> HttpResponse:
    """With a mail server only the member gets the link, so that an admin cannot sign in as them."""
    if settings.EMAIL_ENABLED and mail.send_staff_mail(
        staff.email, "email/invitation.txt", {"link": url, "staff": staff}
    ):
        return success_response(
            request, gettext("Their sign-in link is on its way."), to=reverse("settings_staff")
        )
    context = {"tab": "staff", "member": staff, "link": url, "mail_failed": settings.EMAIL_ENABLED}
    return render(request, "staff/settings/new_link.html", context)


@auditor_view
@require_safe
def member(request: HttpRequest, actor: Actor, staff_id: int) -> HttpResponse:
    staff = get_staff(staff_id)
    context = {
        "tab": "staff",
        "member": staff,
        "form": RoleForm(initial={"role": staff.role}),
        "has_second_factor": sign_in.has_second_factor(staff.pk),
        "uses_provider": uses_single_sign_on(staff),
        "tokens": working_tokens(actor).filter(staff=staff),
        "provider_sets_roles": settings.OIDC_SETS_ROLES,
    }
    return render(request, "staff/settings/member.html", context)


def _changed(request: HttpRequest, actor: Actor, staff: Staff, message: str) -> HttpResponse:
    # Someone who changed themselves may no longer be allowed here.
    to = "/" if staff.pk == actor.staff_id else reverse("settings_member", args=[staff.pk])
    return success_response(request, message, to=to)


@admin_view
@require_POST
def role(request: HttpRequest, actor: Actor, staff_id: int) -> HttpResponse:
    staff = change_role(actor, staff_id, request.POST.get("role", ""))
    return _changed(request, actor, staff, gettext("The role is saved."))


@admin_view
@require_POST
def activity(request: HttpRequest, actor: Actor, staff_id: int, active: bool) -> HttpResponse:
    if not active and staff_id == actor.staff_id and "confirmed" not in request.POST:
        require_other_admin(staff := get_staff(staff_id))
        return render(request, "staff/settings/deactivate_self.html", {"tab": "staff", "member": staff})
    message = gettext("Reactivated.") if active else gettext("Deactivated, and signed out everywhere.")
    return _changed(request, actor, set_active(actor, staff_id, active), message)


@admin_view
@require_POST
def reset_totp(request: HttpRequest, actor: Actor, staff_id: int) -> HttpResponse:
    staff = sign_in.reset_second_factor(actor, staff_id)
    return _changed(request, actor, staff, gettext("The second factor is removed."))


@admin_view
@require_POST
def new_link(request: HttpRequest, actor: Actor, staff_id: int) -> HttpResponse:
    return _deliver_link(request, get_staff(staff_id), create_link(actor, staff_id))


@admin_view
@require_POST
def require_second_factor(request: HttpRequest, actor: Actor, required: bool) -> HttpResponse:
    sign_in.set_second_factor_required(actor, required)
    message = gettext("A second factor is required.") if required else gettext("A second factor is optional.")
    return success_response(request, message, to=reverse("settings_staff"))
