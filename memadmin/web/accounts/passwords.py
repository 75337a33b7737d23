"""A member of staff's own account, and the way back in when the password is forgotten."""

import threading

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from memadmin.access import second_factor
from memadmin.access.actors import system_actor
from memadmin.access.passwords import set_password, uses_single_sign_on
from memadmin.access.rate_limits import spend
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden
from memadmin.models.staff import Staff
from memadmin.operations.mail import send_reset_link
from memadmin.web.accounts.adapters import fresh_sign_in
from memadmin.web.accounts.forms import AddressForm, PasswordForm
from memadmin.web.accounts.shared import shows_problems
from memadmin.web.replies import done
from memadmin.web.staff.guards import staff_view

_GET_OR_POST = require_http_methods(["GET", "HEAD", "POST"])


@_GET_OR_POST
@staff_view
def account(request: HttpRequest, actor: Actor, template: str, then: str) -> HttpResponse:
    staff = request.user
    assert isinstance(staff, Staff)
    ask_current = staff.has_usable_password() and fresh_sign_in(request) != "link"
    form = PasswordForm(request.POST if request.method == "POST" else None, staff, ask_current=ask_current)
    if form.is_bound:
        spend(f"password:{staff.pk}", 10, 300)
    if form.is_valid():
        set_password(actor, staff, form.cleaned_data["password1"])
        update_session_auth_hash(request, staff)
        return done(request, _("Your password is set."), to=then or request.path)
    context = {
        "form": form,
        "uses_provider": uses_single_sign_on(staff),
        "has_second_factor": second_factor.is_enrolled(staff.pk),
        "second_factor_required": second_factor.is_required(),
    }
    return render(request, template, context, status=422 if form.errors else 200)


@_GET_OR_POST
@shows_problems
def forgotten(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if not settings.EMAIL_ENABLED:
            raise Forbidden(_("This installation sends no e-mail. Ask an admin for a sign-in link."))
        email = form.cleaned_data["email"]
        spend(f"reset-from:{request.META['REMOTE_ADDR']}", 20, 3600)
        spend(f"reset-for:{email}", 3, 3600)
        # Apart from the request, so that its duration does not tell who is on the staff.
        threading.Thread(target=_send_reset_link, args=[email]).start()
    context = {"form": form, "can_send": settings.EMAIL_ENABLED, "is_sent": form.is_valid()}
    return render(request, "account/forgotten.html", context, status=422 if form.errors else 200)


def _send_reset_link(email: str) -> None:
    try:
        send_reset_link(system_actor(), email)
    finally:
        connection.close()
