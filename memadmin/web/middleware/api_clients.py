"""Sends calls from programs straight to their view. They have no cookies, session or form."""

from typing import cast

from django.core.exceptions import DisallowedHost
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse

from memadmin.web.middleware import Handler

# A load balancer probes by IP address, so these answer to any host.
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})


def is_api_client(request: HttpRequest) -> bool:
    path = request.path_info
    return path.startswith(("/api/", "/mcp/")) or path == "/mcp" or path in PROBES


class _BareHandler(BaseHandler):
    """Resolves the URL and calls the view, with none of the middleware's hooks."""

    _view_middleware = _template_response_middleware = _exception_middleware = ()

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self._get_response(request)  # type: ignore[attr-defined]


def skip_browser_middleware(get_response: Handler) -> Handler:
    straight_to_view = cast(Handler, convert_exception_to_response(_BareHandler()))

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info not in PROBES and not _host_is_ours(request):
            return _unknown_host(request)
        return straight_to_view(request) if is_api_client(request) else get_response(request)

    return middleware


def _host_is_ours(request: HttpRequest) -> bool:
    try:
        request.get_host()
    except DisallowedHost:
        return False
    return True


def _unknown_host(request: HttpRequest) -> HttpResponse:
    detail = "memadmin does not answer to this host name. Set MEMADMIN_URL to its public address."
    if is_api_client(request):
        return problem_response(400, "invalid", "Bad Request", detail)
    return HttpResponse(detail, status=400, content_type="text/plain; charset=utf-8")


def problem_response(status: int, code: str, title: str, detail: str) -> JsonResponse:
    body = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    return JsonResponse(body, status=status, content_type="application/problem+json")
