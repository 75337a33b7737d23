"""Puts allauth's changes to a second factor in the audit log."""

from typing import Any

from allauth.mfa import signals
from django.dispatch import Signal, receiver

from memadmin.access.actors import staff_actor, system_actor
from memadmin.audit.log import record
from memadmin.models.staff import Staff

_ACTIONS = {
    signals.authenticator_added: "staff.add_factor",
    signals.authenticator_reset: "staff.renew_factor",
    signals.authenticator_removed: "staff.remove_factor",
}


@receiver(list(_ACTIONS))
def _changed(signal: Signal, user: Staff, authenticator: Any, **kwargs: Any) -> None:
    record(staff_actor(user), _ACTIONS[signal], target=user, factor=str(authenticator.type))


@receiver(signals.authentication_failed)
def _refused(user: Staff, **kwargs: Any) -> None:
    record(system_actor(), "staff.sign_in_refused", target=user, reason="second_factor")
