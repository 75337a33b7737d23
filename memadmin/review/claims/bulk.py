"""Deciding many claims at once, from the table."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.access.lookups import NO_SUCH_MEMORY
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound, Problem
from memadmin.models import Memory, Owner
from memadmin.models.base import new_id
from memadmin.review.claims.decide import (
    NOTE_CHARS,
    ImpactChanged,
    apply_approval,
    apply_rejection,
    check_open,
    check_seen,
)
from memadmin.review.sources.blocks import is_from_blocked
from memadmin.store.change import Change, owner_transaction
from memadmin.store.claim_impact import ClaimImpact, get_claim_impacts

# A row of the table shows this much of a claim.
ROW_CHARS = 240
# Each claim is a field of the form, and Django refuses a form with over 1,000.
BULK_ROWS = 900
_MAY_CONFLICT = "It may conflict with a fact that the list did not show."
Decision = Callable[[Change, ClaimImpact, str], None]


@dataclass(slots=True)
class BulkResult:
    # One operation over every owner, so that one Undo reverses it.
    operation: UUID = field(default_factory=new_id)
    decided: list[Memory] = field(default_factory=list)
    # For each claim that was left as it was: why.
    left: dict[UUID, str] = field(default_factory=dict)
    # Those among them that may conflict with a fact. A table does not ask the judge, so they are shown first.
    conflicting: dict[UUID, ClaimImpact] = field(default_factory=dict)


def why_review_alone(impact: ClaimImpact, text: str, *, is_blocked: bool) -> str:
    """Why a claim cannot be approved from its row. Empty if the row shows all that there is to weigh."""
    if impact.is_high_risk:
        return "It is high-risk, so it must be approved on its own."
    if is_blocked:
        return "Its source has been blocked, so it must be approved on its own."
    if impact.rivals:
        return "Another claim gives a different answer, so it must be approved on its own."
    if impact.claim.is_page or len(text) > ROW_CHARS:
        return "The list shows only a part of it, so it must be read and approved on its own."
    return ""


def bulk_approve(actor: Actor, seen: Mapping[UUID, str]) -> BulkResult:
    """`seen` has the stamp of each claim."""

    def approve(change: Change, impact: ClaimImpact, stamp: str) -> None:
        claim = impact.claim
        if reason := why_review_alone(impact, claim.text, is_blocked=is_from_blocked(claim)):
            raise Conflict(reason)
        apply_approval(change, impact, stamp)

    return _decide_all(actor, seen, Action.CLAIM_APPROVE, approve)


def bulk_reject(actor: Actor, seen: Mapping[UUID, str], reason: str = "") -> BulkResult:
    limits.check_text("reason", reason, NOTE_CHARS)

    def reject(change: Change, impact: ClaimImpact, stamp: str) -> None:
        check_seen(impact, stamp)
        apply_rejection(change, impact.claim, reason)

    return _decide_all(actor, seen, Action.CLAIM_REJECT, reject)


def _decide_all(actor: Actor, seen: Mapping[UUID, str], action: Action, decide: Decision) -> BulkResult:
    actor.require_reviewer()
    if not 0 < len(seen) <= BULK_ROWS:
        raise Invalid(f"Select from 1 to {BULK_ROWS} claims first.")
    of_owner: dict[Owner, dict[UUID, str]] = defaultdict(dict)
    claims = Memory.objects.visible_to(actor).filter(pk__in=seen).select_related("owner").only("owner")
    for claim in claims.order_by("pk"):
        of_owner[claim.owner][claim.pk] = seen[claim.pk]
    result = BulkResult(left=dict.fromkeys(seen, NO_SUCH_MEMORY))
    for owner, stamps in of_owner.items():
        try:
            with owner_transaction(actor, owner, action, operation=result.operation) as change:
                decided = _decide_each(change, stamps, decide, result)
        except NotFound:
            continue
        result.decided += decided
    return result


def _decide_each(change: Change, seen: dict[UUID, str], decide: Decision, result: BulkResult) -> list[Memory]:
    decided = []
    # Planned before any is decided, as the table was: rejecting a claim must not spoil its rival's stamp.
    for pk, impact in get_claim_impacts(change.filter(pk__in=seen), change.now).items():
        try:
            with change.savepoint():
                check_open(impact.claim)
                decide(change, impact, seen[pk])
        except Problem as problem:
            result.left[pk] = problem.detail
            if isinstance(problem, ImpactChanged) and problem.impact.conflicts:
                result.left[pk], result.conflicting[pk] = _MAY_CONFLICT, problem.impact
        else:
            del result.left[pk]
            decided.append(impact.claim)
    if decided:
        change.note(memories=[claim.pk for claim in decided])
    return decided
