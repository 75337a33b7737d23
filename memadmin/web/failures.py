"""The reply when a request could not be served. It must not need the database."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from memadmin.core.errors import Unavailable
from memadmin.operations.outages import RETRY_SECONDS, as_outage
from memadmin.web.middleware.programs import is_program, problem_response


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    if outage := as_outage(sys.exception()):
        return unavailable(request, outage)
    if is_program(request):
        detail = "The server failed. Its log has the cause, under this reply's X-Request-ID."
        return problem_response(500, "internal", "Internal Server Error", detail)
    return defaults.server_error(request)


def unavailable(request: HttpRequest, outage: Unavailable) -> HttpResponse:
    response: HttpResponse
    if is_program(request):
        response = problem_response(503, outage.code, "Service Unavailable", outage.detail)
    else:
        response = HttpResponse(render_to_string("503.html", {"detail": outage.detail}), status=503)
    response["Retry-After"] = RETRY_SECONDS
    return response
