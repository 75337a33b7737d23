"""Trusted proxies, response headers, and the limit on a form's size."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import patch_vary_headers
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from memadmin.core import limits
from memadmin.core.errors import TooLarge
from memadmin.web.middleware import Handler
from memadmin.web.responses import problem_response

_DEFAULTS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "X-Robots-Tag": "noindex, nofollow",
}
_UPLOADS = ("/imports/", "/rules/procedures/import/")


def forwarded_headers(get_response: Handler) -> Handler:
    """Honour X-Forwarded-For and X-Forwarded-Proto, but only from trusted proxies."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        if settings.TRUSTED_PROXIES and _is_proxy(_parse(meta.get("REMOTE_ADDR", ""))):
            if client := _client(meta.get("HTTP_X_FORWARDED_FOR", "")):
                meta["REMOTE_ADDR"] = str(client)
            if meta.get("HTTP_X_FORWARDED_PROTO", "").rpartition(",")[2].strip() == "https":
                meta["wsgi.url_scheme"] = "https"
        else:
            meta.pop("HTTP_X_REQUEST_ID", None)
        return get_response(request)

    return middleware


def _client(forwarded_for: str) -> IPv4Address | IPv6Address | None:
    """The rightmost address that is not a trusted proxy. The client can forge those to its left."""
    address = None
    for hop in reversed(forwarded_for.split(",")):
        address = _parse(hop)
        if not _is_proxy(address):
            break
    return address


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.TRUSTED_PROXIES)


def private_headers(get_response: Handler) -> Handler:
    """Allows no foreign or inline script, and keeps replies out of caches, where they would outlive an erasure."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        for name, value in _DEFAULTS.items():
            response.headers.setdefault(name, value)
        return response

    return middleware


def htmx_replies(get_response: Handler) -> Handler:
    """htmx would follow a redirect to the sign-in page and swap that page into the one on screen."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if "HX-Request" in request.headers and response.get("Location", "").startswith(settings.LOGIN_URL):
            response = HttpResponseClientRedirect(response["Location"])
        patch_vary_headers(response, ["HX-Request"])
        return response

    return middleware


def refuse_large_bodies(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        declared = request.META.get("CONTENT_LENGTH") or ""
        is_upload = request.path_info.startswith(_UPLOADS) and request.content_type == "multipart/form-data"
        limit, envelope = (limits.UPLOAD_BYTES, limits.MIB) if is_upload else (limits.BODY_BYTES, 0)
        if str(declared).isdecimal() and int(declared) > limit + envelope:
            detail = _("That is larger than the limit of %d MiB. Send less at a time.") % (
                limit // limits.MIB
            )
            return problem_response(request, TooLarge(detail))
        return get_response(request)

    return middleware
