"""Signing in (password, single-use link, the demo's buttons), and a member of staff's own account."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from allauth.account.utils import perform_login
from allauth.account.views import LoginView
from django.conf import settings
from django.contrib.auth import logout, update_session_auth_hash
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from memadmin.access.actors import system_actor
from memadmin.access.lookups import get_owner
from memadmin.access.rate_limits import consume
from memadmin.access.sign_in import (
    create_first_admin,
    find_link,
    has_second_factor,
    second_factor_required,
    set_password,
    use_link,
    uses_single_sign_on,
)
from memadmin.access.staff import active_admins, get_staff
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Forbidden, Invalid, Problem
from memadmin.models import Staff
from memadmin.operations.mail import send_reset_link
from memadmin.privacy.portal.links import create_link
from memadmin.web.accounts.adapters import fresh_sign_in
from memadmin.web.accounts.forms import AddressForm, FirstAdminForm, PasswordForm
from memadmin.web.responses import problem_response, redirect_back, success_response
from memadmin.web.staff.decorators import lookup_view
from memadmin.web.wording import staff_message

_GET_OR_POST = require_http_methods(["GET", "HEAD", "POST"])


def shows_problems(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Problem as problem:
            return problem_response(request, problem)

    return guarded


def sign_in(request: HttpRequest, staff: Staff, method: str, to: str = "/") -> HttpResponse:
    """Through allauth's stages, so that someone with a second factor is asked for it."""
    logout(request)
    return perform_login(request, staff, redirect_url=to, signal_kwargs={"method": method})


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


@_GET_OR_POST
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
    # Whoever needs a link has no password yet, or has forgotten it.
    to = "/" if uses_single_sign_on(staff) else reverse("account_set_password")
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
            form.add_error("email", staff_message(problem))
        else:
            return sign_in(request, staff, "link")
    return render(request, "account/first_admin.html", {"form": form}, status=422 if form.errors else 200)


@require_POST
@shows_problems
def demo_sign_in(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    role = request.POST.get("role", "")
    if role not in settings.DEMO_CAST:
        raise Invalid(_("Choose one of the roles on the sign-in page."))
    if role == "owner":
        return HttpResponseRedirect(_portal_path(settings.DEMO_CAST[role]))
    return sign_in(request, get_staff(int(settings.DEMO_CAST[role])), "demo", redirect_back(request, "/"))


def _portal_path(owner_id: str) -> str:
    """Without its host, since the visitor may have typed localhost for 127.0.0.1."""
    actor = system_actor()
    url = urlsplit(create_link(actor, get_owner(actor, owner_id).external_id).url)
    return f"{url.path}?{url.query}"


@_GET_OR_POST
@lookup_view
def account(request: HttpRequest, actor: Actor, template: str, then: str) -> HttpResponse:
    staff = request.user
    assert isinstance(staff, Staff)
    ask_current = staff.has_usable_password() and fresh_sign_in(request) != "link"
    form = PasswordForm(request.POST if request.method == "POST" else None, staff, ask_current=ask_current)
    if form.is_bound:
        consume(f"password:{staff.pk}", 10, 300)
    if form.is_valid():
        set_password(actor, staff, form.cleaned_data["password1"])
        update_session_auth_hash(request, staff)
        return success_response(request, _("Your password is set."), to=then or request.path)
    context = {
        "form": form,
        "uses_provider": uses_single_sign_on(staff),
        "has_second_factor": has_second_factor(staff.pk),
        "second_factor_required": second_factor_required(),
    }
    return render(request, template, context, status=422 if form.errors else 200)


@_GET_OR_POST
@shows_problems
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if not settings.EMAIL_ENABLED:
            raise Forbidden(_("This installation sends no e-mail. Ask an admin for a sign-in link."))
        email = form.cleaned_data["email"]
        consume(f"reset-from:{request.META['REMOTE_ADDR']}", 20, 3600)
        consume(f"reset-for:{email}", 3, 3600)
        # In a thread, so that the response time does not reveal who is on the staff.
        threading.Thread(target=_send_reset_link, args=[email]).start()
    context = {"form": form, "can_send": settings.EMAIL_ENABLED, "is_sent": form.is_valid()}
    return render(request, "account/forgotten.html", context, status=422 if form.errors else 200)


def _send_reset_link(email: str) -> None:
    try:
        send_reset_link(system_actor(), email)
    finally:
        connection.close()
