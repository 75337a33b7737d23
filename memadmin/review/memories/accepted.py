"""A reviewer confirms or rejects a fact that a triage rule accepted."""

from collections.abc import Callable
from datetime import datetime
from uuid import UUID

from django.db import transaction

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Conflict
from memadmin.database.lines import write_transaction
from memadmin.models import Memory
from memadmin.review.claims.decide import DecisionResult, apply_rejection, decision_transaction
from memadmin.store import lifecycle
from memadmin.store.change import Change
from memadmin.store.plan import Plan
from memadmin.store.triage.withdraw import bring_back_displaced
from memadmin.store.write import ahead


def awaits_a_person(fact: Memory, now: datetime) -> bool:
    return bool(fact.accepted_by) and fact.status_as_of(now) == Status.ACTIVE and not fact.restricted


@ahead.outside_lock
def confirm_accepted(
    actor: Actor, memory_id: UUID | str, seen: str | None = None, note: str = ""
) -> DecisionResult:
    with decision_transaction(actor, memory_id, Action.CLAIM_APPROVE, note) as (change, fact):
        _require_accepted(fact)
        lifecycle.renew(change, fact)
        return _result(change, fact, seen)


@ahead.outside_lock
def reject_accepted(
    actor: Actor, memory_id: UUID | str, seen: str | None = None, note: str = "", reason: str = ""
) -> DecisionResult:
    """It should never have been believed, so what it displaced comes back."""
    with decision_transaction(actor, memory_id, Action.CLAIM_REJECT, note) as (change, fact):
        _require_accepted(fact)
        apply_rejection(change, fact, reason)
        bring_back_displaced(change, fact)
        return _result(change, fact, seen)


def plan_of(decide: Callable[[Actor, UUID], DecisionResult], actor: Actor, fact: Memory) -> Plan:
    """The decision itself, rolled back."""
    with write_transaction(fact.owner.called):
        plan = decide(actor, fact.pk).applied
        transaction.set_rollback(True)
    return plan


def _result(change: Change, fact: Memory, seen: str | None) -> DecisionResult:
    # Marked, so that a stamp from when it was a claim does not fit.
    plan = Plan.of(change.applied.steps, "accepted")
    if seen is not None:
        plan.require_seen(seen)
    return DecisionResult(fact, change.operation, plan)


def _require_accepted(fact: Memory) -> None:
    if fact.restricted:
        raise Conflict("The customer disputes this, so it is decided under Claims.")
    if not fact.accepted_by or fact.status != Status.ACTIVE:
        raise Conflict(
            "This no longer rests on a triage rule: it has been confirmed, or has ended. Look again."
        )
