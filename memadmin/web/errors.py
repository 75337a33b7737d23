"""Error pages, and telling a database outage from a bug. A server error's page must not need the database."""

import errno
import sqlite3
import sys

from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.views import csrf, defaults

from memadmin.core.errors import Invalid, NotFound, Unavailable
from memadmin.database.lines import StillLocked
from memadmin.web.middleware.api_clients import is_api_client, problem_response
from memadmin.web.portal import decorators as portal
from memadmin.web.resubmit import send_again, sending_page

RETRY_SECONDS = 5
_UNREACHABLE = "The database cannot be reached. Try again in a few seconds."
_LOCKED = "The database is locked by other work. Try again in a few seconds."
_FULL = "The disk is full, so nothing can be stored. Free some space, then try again."
_UNWRITABLE = "The database cannot be written. Check its disk and permissions, then try again."
_SQLITE = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _UNREACHABLE,
}
# By SQLSTATE, or else by its class.
_POSTGRESQL = {
    "53100": _FULL,
    "55P03": _LOCKED,
    "25006": _UNWRITABLE,
    "08": _UNREACHABLE,
    "40": _LOCKED,
    "53": _UNREACHABLE,
    "57": _UNREACHABLE,
    "58": _UNWRITABLE,
}


def as_outage(error: BaseException | None) -> Unavailable | None:
    """The 503 for this error, if waiting or an operator can cure it."""
    if isinstance(error, Unavailable):
        return error
    detail = _cause(error)
    return Unavailable(detail, retry_after=RETRY_SECONDS) if detail else None


def _cause(error: BaseException | None) -> str | None:
    if isinstance(error, OSError):
        return _FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if not isinstance(error, DatabaseError):
        return None
    if isinstance(error, StillLocked):
        return _LOCKED
    if isinstance(error.__cause__, sqlite3.Error):
        return _SQLITE.get(getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF)
    if state := getattr(error.__cause__, "sqlstate", None):
        return _POSTGRESQL.get(state) or _POSTGRESQL.get(state[:2])
    return _UNREACHABLE if isinstance(error, OperationalError | InterfaceError) else None


def not_found(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    if _is_portal(request):
        return portal.failure(request, NotFound(""), 404)
    return defaults.page_not_found(request, exception)


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    if _is_portal(request):
        return portal.failure(request, Invalid(""), 403)
    page = sending_page(request)
    # Sending it again cures neither a wrong origin nor a browser that refuses cookies.
    refuses_cookies = request.path_info.startswith("/accounts/") and not request.COOKIES
    if page and reason.startswith("CSRF") and not refuses_cookies:
        return send_again(request, page)
    return csrf.csrf_failure(request, reason)


def server_error(request: HttpRequest) -> HttpResponseBase:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    if outage := as_outage(sys.exception()):
        return unavailable(request, outage)
    if is_api_client(request):
        detail = "The server failed. Its log has the cause, under this reply's X-Request-ID."
        return problem_response(500, "internal", "Internal Server Error", detail)
    if _is_portal(request):
        return portal.failure(request, Unavailable(""), 500)
    return defaults.server_error(request)


def unavailable(request: HttpRequest, outage: Unavailable) -> HttpResponseBase:
    response: HttpResponseBase
    if is_api_client(request):
        response = problem_response(503, outage.code, "Service Unavailable", outage.detail)
    elif _is_portal(request):
        response = portal.failure(request, outage, 503)
    else:
        response = HttpResponse(render_to_string("503.html", {"detail": outage.detail}), status=503)
    response["Retry-After"] = RETRY_SECONDS
    return response


def _is_portal(request: HttpRequest) -> bool:
    return request.path_info.startswith("/me/")
