"""Middleware that holds requests back: until the ledger is replayed, or a second factor is set up."""

from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from memadmin.access import sign_in
from memadmin.core.errors import Unavailable
from memadmin.privacy.ledger.replay import require_replayed
from memadmin.web.errors import unavailable
from memadmin.web.middleware import Handler
from memadmin.web.resubmit import interrupt

_HOLD_NO_DATA = ("/healthz", "/static/", "/assets/")
_NOT_THE_DASHBOARD = ("/accounts/", "/assets/", "/me/")


def require_replayed_ledger(get_response: Handler) -> Handler:
    """Serve nothing while the database could hold what the erasure ledger says is gone."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(_HOLD_NO_DATA):
            try:
                require_replayed()
            except Unavailable as outage:
                return unavailable(request, outage)
        return get_response(request)

    return middleware


def require_second_factor(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if (
            not request.path_info.startswith(_NOT_THE_DASHBOARD)
            and request.user.is_authenticated
            and sign_in.second_factor_required()
            and not sign_in.has_second_factor(request.user.pk)
        ):
            return interrupt(request, reverse("mfa_activate_totp"))
        return get_response(request)

    return middleware
