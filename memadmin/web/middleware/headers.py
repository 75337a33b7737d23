"""The headers that every reply gets."""

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import patch_vary_headers
from django_htmx.http import HttpResponseClientRedirect

from memadmin.web.middleware import Handler

_DEFAULTS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "X-Robots-Tag": "noindex, nofollow",
}


def private_headers(get_response: Handler) -> Handler:
    """Keeps replies out of caches and search engines: a cached page would outlive an erasure."""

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
