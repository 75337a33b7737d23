"""How django-allauth behaves here, and the audit events for its signals."""

import base64
import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa import signals
from allauth.mfa.adapter import DefaultMFAAdapter
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.dispatch import Signal, receiver
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from memadmin.access import sign_in
from memadmin.access.actors import staff_actor, system_actor
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.errors import Conflict
from memadmin.models import Staff
from memadmin.web.responses import problem_response

_SIGNED_IN = "memadmin_signed_in"
_FRESH_SECONDS = 15 * 60
_HIDDEN_MESSAGES = ("account/messages/logged_in.txt", "account/messages/logged_out.txt")
_ACTIONS = {
    signals.authenticator_added: Action.STAFF_ADD_FACTOR,
    signals.authenticator_reset: Action.STAFF_RENEW_FACTOR,
    signals.authenticator_removed: Action.STAFF_REMOVE_FACTOR,
}


def fresh_sign_in(request: HttpRequest) -> str | None:
    """How this session began, if that was in the last few minutes."""
    method, at = request.session.get(_SIGNED_IN, (None, 0))
    return method if time.time() - at < _FRESH_SECONDS else None


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_ajax(self, request: HttpRequest) -> bool:
        return False

    def post_login(self, request: HttpRequest, user: Staff, **kwargs: Any) -> Any:
        """Reached only when every factor has been passed."""
        passed = kwargs["signal_kwargs"] or {}
        method = "provider" if "sociallogin" in passed else passed.get("method", "password")
        request.session[_SIGNED_IN] = (method, time.time())
        record(staff_actor(user), Action.STAFF_SIGN_IN, target=user, method=method)
        return super().post_login(request, user, **kwargs)

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        if staff := Staff.objects.filter(email=credentials.get("email", "").lower()).first():
            record(system_actor(), Action.STAFF_SIGN_IN_REFUSED, target=staff, reason="password")

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        """Someone with neither a password nor a second factor has nothing to be asked for."""
        return bool(
            super().is_reauthentication_required(**kwargs)
            and not fresh_sign_in(self.request)
            and self.get_reauthentication_methods(self.request.user)
        )

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template not in _HIDDEN_MESSAGES:
            super().add_message(request, level, message_template, *args, **kwargs)


class SecondFactorAdapter(DefaultMFAAdapter):
    """Secrets are encrypted under the fingerprint key, so that a copy of the database makes no codes."""

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return _cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            lost = _(
                "Your second factor was set up under another fingerprint key. Ask an admin to remove it."
            )
            raise ImmediateHttpResponse(problem_response(self.request, Conflict(lost))) from None

    def can_delete_authenticator(self, authenticator: Any) -> bool:
        return not sign_in.second_factor_required()


def _cipher() -> Fernet:
    key = salted_hmac("second-factor", "", settings.FINGERPRINT_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


@receiver(list(_ACTIONS))
def _audit_factor_change(signal: Signal, user: Staff, authenticator: Any, **kwargs: Any) -> None:
    record(staff_actor(user), _ACTIONS[signal], target=user, factor=str(authenticator.type))


@receiver(signals.authentication_failed)
def _audit_wrong_code(user: Staff, **kwargs: Any) -> None:
    record(system_actor(), Action.STAFF_SIGN_IN_REFUSED, target=user, reason="second_factor")
