"""Sends calls from programs straight to their view. They have no cookies, session or form."""

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponsePermanentRedirect,
    JsonResponse,
)
from django.http.request import split_domain_port, validate_host
from django.urls import resolve

from memadmin.web.middleware import Handler

# A load balancer probes by IP address, so these answer to any host.
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})


def is_api_client(request: HttpRequest) -> bool:
    path = request.path_info
    return path.startswith(("/api/", "/mcp/", "/mem0/")) or path == "/mcp" or path in PROBES


def skip_browser_middleware(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info not in PROBES and not _is_allowed_host(request):
            return _unknown_host(request)
        if not is_api_client(request):
            return get_response(request)
        if _needs_https(request):
            return HttpResponsePermanentRedirect(settings.CONFIGURED_URL + request.get_full_path())
        match = request.resolver_match = resolve(request.path_info)
        response = match.func(request, *match.args, **match.kwargs)
        if not response.streaming:
            # With it, the client has its whole reply while the server is still tidying up.
            response.headers.setdefault("Content-Length", str(len(response.content)))
        return response

    return middleware


def _is_allowed_host(request: HttpRequest) -> bool:
    try:
        request.get_host()
    except DisallowedHost:
        return False
    return True


def _needs_https(request: HttpRequest) -> bool:
    """An agent on the same private network may call another of our names, without the proxy or TLS."""
    if not settings.SECURE_SSL_REDIRECT or request.is_secure() or request.path_info in PROBES:
        return False
    host, _port = split_domain_port(request.get_host())
    return host == settings.PUBLIC_HOST or not validate_host(host, settings.OTHER_HOSTS)


def _unknown_host(request: HttpRequest) -> HttpResponse:
    detail = (
        "memadmin does not answer to this host name. "
        "Set MEMADMIN_URL to its public address, and list its other names in MEMADMIN_ALLOWED_HOSTS."
    )
    if is_api_client(request):
        return problem_response(400, "invalid", "Bad Request", detail)
    return HttpResponse(detail, status=400, content_type="text/plain; charset=utf-8")


def problem_response(status: int, code: str, title: str, detail: str) -> JsonResponse:
    body = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    return JsonResponse(body, status=status, content_type="application/problem+json")
