"""A reviewer confirms or rejects a fact that a triage rule accepted."""

from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Conflict
from memadmin.models import Memory
from memadmin.review.claims.decide import DecisionResult, decision_transaction
from memadmin.store import lifecycle
from memadmin.store.triage.withdraw import bring_back_displaced


def confirm_accepted(actor: Actor, memory_id: UUID) -> DecisionResult:
    with decision_transaction(actor, memory_id, Action.CLAIM_APPROVE) as (change, fact):
        _require_accepted(fact)
        lifecycle.renew(change, fact)
        return DecisionResult(fact, change.operation, change.applied)


def reject_accepted(actor: Actor, memory_id: UUID) -> DecisionResult:
    """It should never have been believed, so what it displaced comes back."""
    with decision_transaction(actor, memory_id, Action.CLAIM_REJECT) as (change, fact):
        _require_accepted(fact)
        lifecycle.reject(change, fact)
        bring_back_displaced(change, fact)
        return DecisionResult(fact, change.operation, change.applied)


def _require_accepted(fact: Memory) -> None:
    if fact.restricted:
        raise Conflict("The customer disputes this, so it is decided under Claims.")
    if not fact.accepted_by or fact.status != Status.ACTIVE:
        raise Conflict(
            "This no longer rests on a triage rule: it has been confirmed, or has ended. Look again."
        )
