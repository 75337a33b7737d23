"""Approving and rejecting claims, drafts and disputes, one or many. Each decision names what the reviewer saw."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.access.lookups import NO_SUCH_MEMORY, get_memory
from memadmin.audit.actions import Action
from memadmin.core import hashes, limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, ActorKind, Kind, Outcome, Status
from memadmin.core.errors import Conflict, Invalid, NotFound, Problem
from memadmin.core.markdown.index_edits import keep_line_endings
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.redaction import redact
from memadmin.core.sources import Source
from memadmin.models import Memory, NoteKind, Owner, ReviewNote, Staff, Transition
from memadmin.models.base import Sourced, new_id
from memadmin.pages import drafts
from memadmin.review.claims.impact import ClaimImpact, get_claim_impact
from memadmin.review.sources.blocks import is_from_blocked
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.source_risk import update_sender_risk
from memadmin.store.supersede import live_rivals, supersede_rivals
from memadmin.store.write.pipeline import Write, write

NOTE_CHARS = 2_000
_PROVENANCE_FIELDS = ("agent_id", "run_id", *(field.name for field in Sourced._meta.fields))


@dataclass(frozen=True, slots=True)
class Rewording:
    text: str
    subject: str = ""


@dataclass(frozen=True, slots=True)
class DecisionResult:
    # The row that is now active, or that was rejected.
    memory: Memory
    operation: UUID


def is_open(memory: Memory, status: str) -> bool:
    """Whether staff have something to decide. `status` is the row's by the clock."""
    is_claim = status == Status.CLAIMED and memory.kind == Kind.SEMANTIC
    return is_claim or (memory.restricted and status in LIVE_STATUSES)


def approve_claim(
    actor: Actor,
    memory_id: UUID | str,
    *,
    seen: str,
    replacing: UUID | str | None = None,
    rewording: Rewording | None = None,
) -> DecisionResult:
    """`seen` is the stamp of the impact. `replacing` is a further active fact, whatever its subject."""
    with decision_transaction(actor, memory_id, Action.CLAIM_APPROVE) as (change, claim):
        check_seen(change, claim, seen)
        other = change.get(replacing) if replacing else None
        return DecisionResult(apply_approval(change, claim, other, rewording), change.operation)


def reject_claim(actor: Actor, memory_id: UUID | str, *, seen: str, reason: str = "") -> DecisionResult:
    with decision_transaction(actor, memory_id, Action.CLAIM_REJECT) as (change, claim):
        check_seen(change, claim, seen)
        apply_rejection(change, claim, reason)
    update_sender_risk([claim.source_address])
    return DecisionResult(claim, change.operation)


def after_undo(operation: UUID) -> None:
    """Take back what came with a rejection that has been undone: its reason, and the mark on its sender."""
    undone = Transition.objects.filter(operation=operation, cancelled=True, to_status=Status.REJECTED)
    ReviewNote.objects.filter(operation=operation, memory__in=undone.values("memory")).delete()
    update_sender_risk(undone.values_list("memory__source_address", flat=True))


@contextmanager
def decision_transaction(
    actor: Actor, memory_id: UUID | str, action: Action
) -> Iterator[tuple[Change, Memory]]:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, action) as change:
        yield change, change.get(memory_id)


def check_open(claim: Memory) -> None:
    if is_open(claim, claim.status):
        return
    if claim.status == Status.CLAIMED:
        raise Invalid("An episode or a working note stays labelled, and is not reviewed.")
    if claim.status == Status.EXPIRED:
        raise Conflict("This claim has expired, so there is nothing to decide.")
    raise Conflict(f"{last_decider(claim)} has already decided this: it is {claim.status} now.")


def check_seen(change: Change, claim: Memory, seen: str) -> ClaimImpact:
    check_open(claim)
    change.flush()
    impact = get_claim_impact(claim, change.now)
    if impact.stamp != seen:
        raise Conflict("This claim, or what it would replace, has changed since you looked. Look again.")
    return impact


def last_decider(memory: Memory) -> str:
    step = Transition.objects.filter(memory=memory, to_status=memory.status).order_by("-id").first()
    if step is not None and step.actor_kind == ActorKind.STAFF:
        return str(Staff.objects.get(pk=step.actor_id))
    others = {ActorKind.OWNER.value: "The owner", ActorKind.AGENT.value: "An agent"}
    return others.get(step.actor_kind if step else "", "An operator")


def apply_approval(
    change: Change, claim: Memory, replacing: Memory | None = None, rewording: Rewording | None = None
) -> Memory:
    was_disputed = claim.restricted
    if rewording is not None:
        rewording = _if_different(claim, rewording)
    if claim.kind != Kind.SEMANTIC and (rewording or replacing):
        raise Invalid("An episode or a working note can be kept or rejected, but not changed.")
    if claim.is_draft:
        memory = drafts.approve_draft(change, claim, edited_text=rewording.text if rewording else None)
    elif rewording is not None:
        memory = _store_reworded(change, claim, rewording, replacing)
    elif claim.kind != Kind.SEMANTIC:
        memory = claim
    elif claim.status == Status.ACTIVE:
        memory = lifecycle.renew(change, claim)
    else:
        memory = lifecycle.activate(change, claim, replacing)
    if was_disputed:
        lifecycle.set_restricted(change, memory, False)
    change.note(memory, edited=rewording is not None)
    return memory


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
        text=redact(text.strip(), change.policy.redact).text,
        at=change.now,
        operation=change.operation if is_reason else None,
    )


def _if_different(claim: Memory, typed: Rewording) -> Rewording | None:
    """A browser sends every line end as CRLF, which is no edit."""
    text = keep_line_endings(claim.text, typed.text)
    if claim.is_page:
        return Rewording(text) if claim.is_draft or text != claim.text else None
    reworded = Rewording(text.strip(), typed.subject.strip() or claim.subject)
    return None if reworded == Rewording(claim.text.strip(), claim.subject) else reworded


def _store_reworded(change: Change, claim: Memory, rewording: Rewording, replacing: Memory | None) -> Memory:
    """A new row that keeps the claim's source, agent and run, and has the reviewer as its writer."""
    if replacing is not None:
        lifecycle.check_replaceable(claim, replacing)
        if replacing.status != Status.ACTIVE:
            raise Conflict("The memory that you picked to replace is no longer active. Look again.")
    replaced = lifecycle.would_replace(change, claim, replacing)
    _refuse_unseen_rival(change, claim, rewording.subject, replaced)
    request = Write(
        text=rewording.text,
        subject=rewording.subject,
        path=claim.path,
        source=Source(STAFF_SOURCE),
        supersedes=claim.pk,
        evidence=claim.evidence,
        metadata=claim.metadata,
    )
    written, is_correction = write(change, request), claim.confirmed_at is not None
    memory = written.memory
    if written.outcome == Outcome.STORED and not is_correction:
        change.amend(memory, **{name: getattr(claim, name) for name in _PROVENANCE_FIELDS})
    for other in (*replaced, claim):
        if other is not memory and other.status in LIVE_STATUSES:
            change.step(memory, **supersede_rivals(change, memory, live_rivals(change, memory, other)))
    return memory


def _refuse_unseen_rival(change: Change, claim: Memory, subject: str, replaced: list[Memory]) -> None:
    limits.check_text("subject", subject, limits.NAME_CHARS)
    slot = hashes.slot(claim.kind, subject=subject, path=claim.path, task="")
    for holder in change.select("slot = %s AND status = 'active'", [slot]) if slot else []:
        if holder is not claim and holder not in replaced:
            raise Conflict(
                "Another fact has that subject, and would be replaced too. It is shown now: look again.",
                replacing=str(holder.pk),
            )


@dataclass(slots=True)
class BulkResult:
    # One operation over every owner, so that one Undo reverses it.
    operation: UUID = field(default_factory=new_id)
    decided: list[Memory] = field(default_factory=list)
    # For each claim that was left as it was: why.
    left: dict[UUID, str] = field(default_factory=dict)


def bulk_approve(actor: Actor, seen: Mapping[UUID, str]) -> BulkResult:
    """`seen` has the stamp of each claim. One that is high-risk, or has a rival, is left for the focus view."""

    def approve(change: Change, impact: ClaimImpact) -> None:
        if impact.is_high_risk:
            raise Conflict("It is high-risk, so it must be approved on its own.")
        if is_from_blocked(impact.claim):
            raise Conflict("Its source has been blocked, so it must be approved on its own.")
        if impact.rival_ids:
            raise Conflict("Another claim gives a different answer, so it must be approved on its own.")
        apply_approval(change, impact.claim)

    return _decide_all(actor, seen, Action.CLAIM_APPROVE, approve)


def bulk_reject(actor: Actor, seen: Mapping[UUID, str], reason: str = "") -> BulkResult:
    limits.check_text("reason", reason, NOTE_CHARS)
    result = _decide_all(
        actor, seen, Action.CLAIM_REJECT, lambda change, s: apply_rejection(change, s.claim, reason)
    )
    update_sender_risk(claim.source_address for claim in result.decided)
    return result


def _decide_all(
    actor: Actor, seen: Mapping[UUID, str], action: Action, decide: Callable[[Change, ClaimImpact], None]
) -> BulkResult:
    actor.require_reviewer()
    if not 0 < len(seen) <= limits.LIST_ROWS:
        raise Invalid(f"Select from 1 to {limits.LIST_ROWS} claims first.")
    of_owner: dict[Owner, list[UUID]] = defaultdict(list)
    for claim in (
        Memory.objects.visible_to(actor)
        .filter(pk__in=seen)
        .select_related("owner")
        .only("owner")
        .order_by("pk")
    ):
        of_owner[claim.owner].append(claim.pk)
    result = BulkResult(left=dict.fromkeys(seen, NO_SUCH_MEMORY))
    for owner, ids in of_owner.items():
        try:
            with owner_transaction(actor, owner, action, operation=result.operation) as change:
                decided = _decide_each(change, {pk: seen[pk] for pk in ids}, decide, result.left)
        except NotFound:
            continue
        result.decided += decided
    return result


def _decide_each(
    change: Change,
    seen: dict[UUID, str],
    decide: Callable[[Change, ClaimImpact], None],
    left: dict[UUID, str],
) -> list[Memory]:
    decided = []
    for pk, stamp in seen.items():
        try:
            impact = check_seen(change, change.get(pk), stamp)
            # Each refusal comes before its first change, so the rest of the batch can go on.
            decide(change, impact)
        except Problem as problem:
            left[pk] = problem.detail
        else:
            del left[pk]
            decided.append(impact.claim)
    if decided:
        change.note(memories=[claim.pk for claim in decided])
    return decided
