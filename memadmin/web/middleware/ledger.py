"""Serves nothing while the database could hold what the erasure ledger says is gone."""

from django.http import HttpRequest, HttpResponseBase

from memadmin.core.errors import Unavailable
from memadmin.privacy import recovery
from memadmin.web.failures import unavailable
from memadmin.web.middleware import Handler

_HOLD_NO_DATA = ("/healthz", "/static/", "/assets/")


def require_whole_ledger(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(_HOLD_NO_DATA):
            try:
                recovery.check()
            except Unavailable as outage:
                return unavailable(request, outage)
        return get_response(request)

    return middleware
