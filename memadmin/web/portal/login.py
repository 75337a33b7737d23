"""Signing in to the portal and out of it, and its theme."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core.errors import Unauthorized
from memadmin.privacy.portal import links
from memadmin.privacy.portal.branding import theme_css
from memadmin.web.portal import resume
from memadmin.web.portal.decorators import COOKIE, forget_visitor, open_view, set_cookie, show, signed_out
from memadmin.web.portal.forms import AskForm


@open_view
@require_http_methods(["GET", "HEAD", "POST"])
def login(request: HttpRequest) -> HttpResponse:
    """Only the button uses the link up, since mail scanners follow links."""
    token = request.POST.get("token") or request.GET.get("token", "")
    if request.method != "POST":
        if links.is_usable(token, timezone.now()):
            return show(request, "enter", {"token": token})
        return signed_out(request, "expired", status=410)
    try:
        secret = links.sign_in(token, timezone.now(), request.META.get("CSRF_COOKIE", ""))
    except Unauthorized:
        return signed_out(request, "expired", status=410)
    if (earlier := request.COOKIES.get(COOKIE, "")) != secret:
        links.sign_out(earlier)
    rotate_token(request)
    owner = links.signed_in_owner(secret, timezone.now())
    path = resume.return_path(request, owner) if owner else None
    response = redirect(path or "portal")
    if not (path and resume.has_text(request)):
        resume.forget(response)
    set_cookie(response, COOKIE, secret)
    return response


@open_view
@require_POST
def request_link(request: HttpRequest) -> HttpResponse:
    form = AskForm(request.POST)
    if not settings.EMAIL_ENABLED:
        return redirect("portal")
    if not form.is_valid():
        return signed_out(request, "", form, status=422)
    links.ask_for_link(form.cleaned_data["email"], request.META.get("REMOTE_ADDR", ""))
    return redirect(f"{reverse('portal')}?asked=1")


@open_view
@require_POST
def logout(request: HttpRequest) -> HttpResponse:
    links.sign_out(request.COOKIES.get(COOKIE, ""))
    messages.success(request, _("You are signed out."))
    return forget_visitor(redirect("portal"))


@require_safe
def theme(request: HttpRequest) -> HttpResponse:
    """A stylesheet, since the CSP allows no inline style."""
    return HttpResponse(theme_css(), content_type="text/css; charset=utf-8")
