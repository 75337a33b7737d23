"""Approving or rejecting one claim, draft or disputed memory. Each decision names the plan that was shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from uuid import UUID

from memadmin.access.lookups import get_memory
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, ActorKind, Kind, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Memory, NoteKind, ReviewNote, Staff, Transition
from memadmin.pages import drafts
from memadmin.review.claims.reword import Rewording, edited_fields, store_edited
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.claim_impact import ClaimImpact, get_claim_impact, with_conflicts
from memadmin.store.conflicts.detect import conflicts_of_claim, mark_conflicts
from memadmin.store.conflicts.resolve import set_beside
from memadmin.store.plan import Effect, Plan, PlanChanged
from memadmin.store.supersede import live_rivals
from memadmin.store.write import ahead

NOTE_CHARS = 2_000
_CHANGED = "This claim, its rivals or what it would replace have changed since you looked. Look again."
_GOES_FURTHER = "With your edit, approving affects a memory that was not shown. It is shown now: look again."


@dataclass(frozen=True, slots=True)
class DecisionResult:
    # The row that is now active, or that was rejected.
    memory: Memory
    operation: UUID
    applied: Plan
    was_edited: bool = False


class ImpactChanged(PlanChanged):
    def __init__(self, impact: ClaimImpact, detail: str = _CHANGED) -> None:
        super().__init__(impact.plan, detail)
        self.impact = impact


def is_open(memory: Memory, status: str) -> bool:
    """Whether staff have something to decide. `status` is the row's by the clock."""
    is_claim = status == Status.CLAIMED and memory.kind == Kind.SEMANTIC
    return is_claim or (memory.restricted and status in LIVE_STATUSES)


@ahead.outside_lock
def approve_claim(
    actor: Actor,
    memory_id: UUID | str,
    *,
    seen: str,
    replacing: UUID | str | None = None,
    rewording: Rewording | None = None,
    note: str = "",
) -> DecisionResult:
    """`seen` is the stamp of the impact. `replacing` is a further active fact, whatever its subject."""
    with decision_transaction(actor, memory_id, Action.CLAIM_APPROVE, note) as (change, claim):
        check_open(claim)
        picked = change.get(replacing) if replacing else None
        impact = get_claim_impact(claim, change.now, picked)
        edits = edited_fields(claim, rewording) if rewording else {}
        memory = apply_approval(change, impact, seen, picked, edits)
        return DecisionResult(memory, change.operation, change.applied, bool(edits))


@ahead.outside_lock
def approve_beside(
    actor: Actor,
    memory_id: UUID | str,
    *,
    seen: str,
    picked_id: UUID | str | None = None,
    rewording: Rewording | None = None,
    note: str = "",
) -> DecisionResult:
    """Approve a claim, and keep the facts that it would replace or mark. `seen` is the stamp without the edit."""
    with decision_transaction(actor, memory_id, Action.CLAIM_APPROVE, note) as (change, claim):
        check_open(claim)
        picked = change.get(picked_id) if picked_id else None
        shown = with_conflicts(get_claim_impact(claim, change.now, picked), change.policy, change.now)
        check_seen(shown, seen)
        set_beside(change, claim, shown.spared_by_keeping_both)
        edits = edited_fields(claim, rewording) if rewording else {}
        impact = get_claim_impact(claim, change.now)
        memory = apply_approval(change, impact, impact.stamp, edits=edits)
        return DecisionResult(memory, change.operation, change.applied, bool(edits))


def preview_edit(
    actor: Actor, memory_id: UUID | str, rewording: Rewording, replacing: UUID | None = None
) -> ClaimImpact:
    """What approving a fact with this edit would do: the approval itself, rolled back for want of a stamp."""
    try:
        approve_claim(actor, memory_id, seen="", replacing=replacing, rewording=rewording)
    except ImpactChanged as refusal:
        return refusal.impact
    raise AssertionError("An approval without a stamp went through.")


@ahead.outside_lock
def reject_claim(
    actor: Actor, memory_id: UUID | str, *, seen: str, reason: str = "", note: str = ""
) -> DecisionResult:
    with decision_transaction(actor, memory_id, Action.CLAIM_REJECT, note) as (change, claim):
        check_open(claim)
        check_seen(get_claim_impact(claim, change.now), seen)
        apply_rejection(change, claim, reason)
        return DecisionResult(claim, change.operation, change.applied)


@contextmanager
def decision_transaction(
    actor: Actor, memory_id: UUID | str, action: Action, note: str = ""
) -> Iterator[tuple[Change, Memory]]:
    """A `note` that was typed beside the decision is saved with it."""
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, action) as change:
        claim = change.get(memory_id)
        if note.strip():
            attach_note(change, claim, NoteKind.NOTE, note)
        yield change, claim


def check_open(claim: Memory) -> None:
    if is_open(claim, claim.status):
        return
    if claim.status == Status.CLAIMED:
        raise Invalid("An episode or a working note stays labelled, and is not reviewed.")
    if claim.status == Status.EXPIRED:
        raise Conflict("This claim has expired, so there is nothing to decide.")
    if claim.status == Status.SUPERSEDED:
        raise Conflict("Another version has taken this one’s place, so there is nothing to decide.")
    raise Conflict(f"{last_decider(claim)} has already decided this: it is {claim.status} now.")


def check_seen(impact: ClaimImpact, seen: str) -> None:
    if impact.stamp != seen:
        raise ImpactChanged(impact)


def last_decider(memory: Memory) -> str:
    step = Transition.objects.filter(memory=memory, to_status=memory.status).order_by("-id").first()
    if step is not None and step.actor_kind == ActorKind.STAFF:
        return str(Staff.objects.get(pk=step.actor_id))
    others = {ActorKind.OWNER.value: "The customer", ActorKind.AGENT.value: "An agent"}
    return others.get(step.actor_kind if step else "", "An operator")


def apply_approval(
    change: Change,
    impact: ClaimImpact,
    seen: str,
    replacing: Memory | None = None,
    edits: dict[str, str] | None = None,
) -> Memory:
    """Approve, and raise unless all that changed was shown. The caller's transaction then rolls back."""
    impact = with_conflicts(impact, change.policy, change.now)
    claim, planned_stamp, before = impact.claim, impact.stamp, copy(impact.claim)
    if claim.kind != Kind.SEMANTIC and (edits or replacing):
        raise Invalid("An episode or a working note can be kept or rejected, but not changed.")
    # An edit of a fact may have a plan of its own, which is known only once it is applied.
    if claim.is_draft or not edits:
        check_seen(impact, seen)
    if replacing is not None:
        lifecycle.check_replaceable(claim, replacing)
        if replacing.status != Status.ACTIVE or claim.status != Status.CLAIMED:
            raise Conflict("The memory that you picked can no longer be replaced by this one. Look again.")
    earlier = {claim, *(step.memory for step in change.applied.steps)}
    memory = _approve(change, claim, edits or {}, replacing)
    conflicts = impact.conflicts
    if edits and before.status == Status.CLAIMED:
        change.flush()
        conflicts = conflicts_of_claim(memory, change.policy, change.now, [])
        mark_conflicts(change, memory, conflicts)
    done = Plan.of(step for step in change.applied.steps if step.memory not in earlier)
    waiting = [row for row in live_rivals(change, memory) if row.status == Status.CLAIMED]
    result = ClaimImpact(before, done.rows(Effect.REPLACED), done.rows(Effect.CLOSED), waiting, conflicts)
    if seen != result.stamp and not (seen == planned_stamp and impact.covers(result)):
        raise ImpactChanged(result, _GOES_FURTHER if seen == planned_stamp else _CHANGED)
    if before.restricted:
        lifecycle.set_restricted(change, memory, False)
    if memory is not claim:
        _copy_notes(change, claim, memory)
    change.note(memory, edited=bool(edits))
    return memory


def _approve(change: Change, claim: Memory, edits: dict[str, str], replacing: Memory | None) -> Memory:
    if claim.is_draft:
        return drafts.approve_draft(change, claim, edited_text=edits.get("text"))
    if edits:
        return store_edited(change, claim, edits, replacing)
    if claim.kind != Kind.SEMANTIC:
        return claim
    if claim.status == Status.ACTIVE:
        return lifecycle.renew(change, claim)
    return lifecycle.activate(change, claim, replacing)


def apply_rejection(change: Change, claim: Memory, reason: str) -> None:
    lifecycle.reject(change, claim)
    if reason.strip():
        attach_note(change, claim, NoteKind.REJECTION, reason)


def attach_note(change: Change, memory: Memory, kind: NoteKind, text: str) -> None:
    is_reason = kind is NoteKind.REJECTION
    limits.check_text("reason" if is_reason else "note", text, NOTE_CHARS, required=True)
    ReviewNote.objects.create(
        owner=change.owner,
        memory=memory,
        author_id=change.actor.staff_id,
        kind=kind,
        text=ahead.redact(text.strip(), change.policy.redact).text,
        at=change.now,
        operation=change.operation if is_reason else None,
    )


def _copy_notes(change: Change, claim: Memory, memory: Memory) -> None:
    """The copies belong to this operation, so undoing it deletes them."""
    notes = claim.notes.filter(kind=NoteKind.NOTE).order_by("pk").values("author_id", "kind", "text", "at")
    ReviewNote.objects.bulk_create(
        ReviewNote(owner=change.owner, memory=memory, operation=change.operation, **note) for note in notes
    )
