"""The ways in: a password, a single-use link, and the demo's buttons."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.views import LoginView
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from memadmin.access.actors import system_actor
from memadmin.access.links import create_first_admin, find_link, use_link
from memadmin.access.passwords import uses_single_sign_on
from memadmin.access.rows import get_owner
from memadmin.access.staff import active_admins, get_staff
from memadmin.core.errors import Conflict, Invalid
from memadmin.privacy.portal_links import create_link
from memadmin.web.accounts.forms import FirstAdminForm
from memadmin.web.accounts.shared import shows_problems, sign_in


class SignInView(LoginView):
    http_method_names = ["get", "head", "post"]

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["login"].label = _("E-mail")
        for field in form.fields.values():
            field.help_text = ""
            field.widget.attrs.pop("placeholder", None)
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {
            "is_demo": settings.DEMO,
            "has_provider": bool(settings.OIDC_ISSUER),
            "has_admin": active_admins().exists(),
        }


@require_http_methods(["GET", "HEAD", "POST"])
@shows_problems
def link(request: HttpRequest) -> HttpResponse:
    """Mail scanners follow links, so only the button uses one up."""
    token = request.GET.get("token", "")
    staff = find_link(token, timezone.now()).staff
    if staff is None:
        return _first_admin(request, token)
    if request.method != "POST":
        return render(request, "account/link.html", {"staff": staff})
    staff = use_link(token, timezone.now())
    wants_password = "reset" in request.GET or not staff.has_usable_password()
    to = reverse("account_set_password") if wants_password and not uses_single_sign_on(staff) else "/"
    return sign_in(request, staff, "link", to)


def _first_admin(request: HttpRequest, token: str) -> HttpResponse:
    form = FirstAdminForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            staff = create_first_admin(
                system_actor(), token, given["email"], given["name"], given["password1"]
            )
        except Conflict as problem:
            form.add_error("email", problem.detail)
        else:
            return sign_in(request, staff, "link")
    return render(request, "account/first_admin.html", {"form": form}, status=422 if form.errors else 200)


@require_POST
@shows_problems
def demo_entrance(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    role = request.POST.get("role", "")
    if role not in settings.DEMO_CAST:
        raise Invalid(_("Choose one of the roles on the sign-in page."))
    if role == "owner":
        return HttpResponseRedirect(_portal_path(settings.DEMO_CAST[role]))
    return sign_in(request, get_staff(int(settings.DEMO_CAST[role])), "demo")


def _portal_path(owner_id: str) -> str:
    """Without its host, since the visitor may have typed localhost for 127.0.0.1."""
    actor = system_actor()
    url = urlsplit(create_link(actor, get_owner(actor, owner_id).external_id).url)
    return f"{url.path}?{url.query}"
