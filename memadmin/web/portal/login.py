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
from memadmin.privacy.portal.branding import current_branding
from memadmin.web.portal.decorators import COOKIE, forget_visitor, open_view, set_cookie, show, visitor
from memadmin.web.portal.forms import AskForm

AA = 4.5
_STEPS = 50
# The darkest light surface, and the lightest dark one, that the colour is ever drawn on.
_LIGHT, _DARK = "#ededf2", "#24252d"


# MERGED: Keeps a chosen colour readable, by WCAG's measure of contrast.


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def readable_on(background: str, colour: str) -> str:
    """The nearest shade or tint of a colour that passes as text on the background."""
    extreme = max("#000000", "#ffffff", key=lambda candidate: contrast(candidate, background))
    shades = (mix(colour, extreme, step / _STEPS) for step in range(_STEPS + 1))
    return next(shade for shade in shades if contrast(shade, background) >= AA)


def mix(colour: str, other: str, share: float) -> str:
    pairs = zip(_channels(colour), _channels(other), strict=True)
    return "#" + bytes(round(own + (theirs - own) * share) for own, theirs in pairs).hex()


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))


def _luminance(colour: str) -> float:
    shares = [channel / 255 for channel in _channels(colour)]
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def signed_out(
    request: HttpRequest, reason: str, form: AskForm | None = None, status: int = 200
) -> HttpResponse:
    context = {
        "reason": reason,
        "form": (form or AskForm()) if settings.EMAIL_ENABLED else None,
        # Back, or the same link once more, leads here in the middle of a visit.
        "signed_in": visitor(request) is not None,
    }
    return show(request, "signed_out", context, status)


@open_view
@require_http_methods(["GET", "HEAD", "POST"])
def enter(request: HttpRequest) -> HttpResponse:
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
    response = redirect("portal")
    set_cookie(response, COOKIE, secret)
    return response


@open_view
@require_POST
def ask(request: HttpRequest) -> HttpResponse:
    form = AskForm(request.POST)
    if not settings.EMAIL_ENABLED:
        return redirect("portal")
    if not form.is_valid():
        return signed_out(request, "", form, status=422)
    links.ask_for_link(form.cleaned_data["email"], request.META.get("REMOTE_ADDR", ""))
    return redirect(f"{reverse('portal')}?asked=1")


@open_view
@require_POST
def leave(request: HttpRequest) -> HttpResponse:
    links.sign_out(request.COOKIES.get(COOKIE, ""))
    messages.success(request, _("You are signed out."))
    return forget_visitor(redirect("portal"))


@require_safe
def theme(request: HttpRequest) -> HttpResponse:
    """A stylesheet, since the CSP allows no inline style. The colour is shaded until it can be read."""
    css = ""
    if colour := current_branding().colour:
        solid = readable_on(_LIGHT, colour)
        css = (
            f":root {{ --accent: {solid}; --accent-hover: {mix(solid, '#000000', 0.15)}; "
            f"--accent-text: {solid}; --accent-soft: {mix(colour, '#ffffff', 0.93)}; }}\n"
            f"@media (prefers-color-scheme: dark) {{ :root {{ --accent-text: {readable_on(_DARK, colour)}; "
            f"--accent-soft: {mix(colour, '#0e0f12', 0.9)}; }} }}\n"
        )
    return HttpResponse(css, content_type="text/css; charset=utf-8")
