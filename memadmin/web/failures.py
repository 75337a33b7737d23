"""The reply when a request could not be served. For a failure of the server it must not need the database."""

import sys

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.views import csrf, defaults

from memadmin.core.errors import Invalid, NotFound, Unavailable
from memadmin.operations.outages import RETRY_SECONDS, as_outage
from memadmin.web.middleware.programs import is_program, problem_response
from memadmin.web.portal import guards as portal


def not_found(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    if _is_portal(request):
        return portal.failure(request, NotFound(""), 404)
    return defaults.page_not_found(request, exception)


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    if _is_portal(request):
        return portal.failure(request, Invalid(""), 403)
    return csrf.csrf_failure(request, reason)


def server_error(request: HttpRequest) -> HttpResponseBase:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    if outage := as_outage(sys.exception()):
        return unavailable(request, outage)
    if is_program(request):
        detail = "The server failed. Its log has the cause, under this reply's X-Request-ID."
        return problem_response(500, "internal", "Internal Server Error", detail)
    if _is_portal(request):
        return portal.failure(request, Unavailable(""), 500)
    return defaults.server_error(request)


def unavailable(request: HttpRequest, outage: Unavailable) -> HttpResponseBase:
    response: HttpResponseBase
    if is_program(request):
        response = problem_response(503, outage.code, "Service Unavailable", outage.detail)
    elif _is_portal(request):
        response = portal.failure(request, outage, 503)
    else:
        response = HttpResponse(render_to_string("503.html", {"detail": outage.detail}), status=503)
    response["Retry-After"] = RETRY_SECONDS
    return response


def _is_portal(request: HttpRequest) -> bool:
    return request.path_info.startswith("/me/")
