"""One decision on many claims, each named by its id and by what the reviewer saw of it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.access.rows import NO_SUCH_MEMORY, memories_for
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound, Problem
from memadmin.models.base import new_id
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.review.blocking import is_from_blocked
from memadmin.review.claims import NOTE_CHARS, accept, check_seen, turn_down
from memadmin.review.stakes import Stakes
from memadmin.store.change import Change, changing
from memadmin.store.source_risk import rank_senders


@dataclass(slots=True)
class BulkResult:
    # One operation over every owner, so that one Undo reverses it.
    operation: UUID = field(default_factory=new_id)
    decided: list[Memory] = field(default_factory=list)
    # For each claim that was left as it was: why.
    left: dict[UUID, str] = field(default_factory=dict)


def approve_all(actor: Actor, seen: Mapping[UUID, str]) -> BulkResult:
    """`seen` has the stamp of each claim. One that is high-risk, or has a rival, is left for the focus view."""

    def approve(change: Change, stakes: Stakes) -> None:
        if stakes.is_high_risk:
            raise Conflict("It is high-risk, so it must be approved on its own.")
        if is_from_blocked(stakes.claim):
            raise Conflict("Its source has been blocked, so it must be approved on its own.")
        if stakes.rival_ids:
            raise Conflict("Another claim gives a different answer, so it must be approved on its own.")
        accept(change, stakes.claim)

    return _decide_all(actor, seen, "claim.approve", approve)


def reject_all(actor: Actor, seen: Mapping[UUID, str], reason: str = "") -> BulkResult:
    limits.check_text("reason", reason, NOTE_CHARS)
    result = _decide_all(actor, seen, "claim.reject", lambda change, s: turn_down(change, s.claim, reason))
    rank_senders(claim.source_address for claim in result.decided)
    return result


def _decide_all(
    actor: Actor, seen: Mapping[UUID, str], action: str, decide: Callable[[Change, Stakes], None]
) -> BulkResult:
    actor.require_reviewer()
    if not 0 < len(seen) <= limits.LIST_ROWS:
        raise Invalid(f"Select from 1 to {limits.LIST_ROWS} claims first.")
    of_owner: dict[Owner, list[UUID]] = defaultdict(list)
    for claim in memories_for(actor).filter(pk__in=seen).select_related("owner").only("owner").order_by("pk"):
        of_owner[claim.owner].append(claim.pk)
    result = BulkResult(left=dict.fromkeys(seen, NO_SUCH_MEMORY))
    for owner, ids in of_owner.items():
        try:
            with changing(actor, owner, action, operation=result.operation) as change:
                decided = _decide_each(change, {pk: seen[pk] for pk in ids}, decide, result.left)
        except NotFound:
            continue
        result.decided += decided
    return result


def _decide_each(
    change: Change, seen: dict[UUID, str], decide: Callable[[Change, Stakes], None], left: dict[UUID, str]
) -> list[Memory]:
    decided = []
    for pk, stamp in seen.items():
        try:
            stakes = check_seen(change, change.get(pk), stamp)
            # Each refusal comes before its first change, so the rest of the batch can go on.
            decide(change, stakes)
        except Problem as problem:
            left[pk] = problem.detail
        else:
            del left[pk]
            decided.append(stakes.claim)
    if decided:
        change.note(memories=[claim.pk for claim in decided])
    return decided
