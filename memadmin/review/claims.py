"""Deciding a claim, a page draft or a disputed memory. Each decision names what the reviewer saw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from memadmin.access.rows import get_memory
from memadmin.core import limits, repeats
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.index_edits import keep_line_endings
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.redaction import redact
from memadmin.core.sources import Source
from memadmin.core.vocabulary import STANDING, ActorKind, Kind, Outcome, Status
from memadmin.models.base import Sourced
from memadmin.models.history import Transition
from memadmin.models.memories import Memory
from memadmin.models.review import NoteKind, ReviewNote
from memadmin.models.staff import Staff
from memadmin.pages import drafts
from memadmin.review.stakes import Stakes, stakes_of
from memadmin.store import lifecycle
from memadmin.store.change import Change, changing
from memadmin.store.source_risk import rank_senders
from memadmin.store.succession import displace, standing_rivals
from memadmin.store.writing import Write, write

NOTE_CHARS = 2_000
_CREDITS = ("agent_id", "run_id", *(field.name for field in Sourced._meta.fields))


@dataclass(frozen=True, slots=True)
class Rewording:
    text: str
    subject: str = ""


@dataclass(frozen=True, slots=True)
class Decided:
    # The row that stands, or that was rejected.
    memory: Memory
    operation: UUID


def is_open(memory: Memory, status: str) -> bool:
    """Whether staff have something to decide. `status` is the row's by the clock."""
    is_claim = status == Status.CLAIMED and memory.kind == Kind.SEMANTIC
    return is_claim or (memory.restricted and status in STANDING)


def approve(
    actor: Actor,
    memory_id: UUID | str,
    *,
    seen: str,
    replacing: UUID | str | None = None,
    rewording: Rewording | None = None,
) -> Decided:
    """`seen` is the stamp of the stakes. `replacing` is a further active fact, whatever its subject."""
    with deciding(actor, memory_id, "claim.approve") as (change, claim):
        check_seen(change, claim, seen)
        other = change.get(replacing) if replacing else None
        return Decided(accept(change, claim, other, rewording), change.operation)


def reject(actor: Actor, memory_id: UUID | str, *, seen: str, reason: str = "") -> Decided:
    with deciding(actor, memory_id, "claim.reject") as (change, claim):
        check_seen(change, claim, seen)
        turn_down(change, claim, reason)
    rank_senders([claim.source_address])
    return Decided(claim, change.operation)


def after_undo(operation: UUID) -> None:
    """Take back what came with a rejection that has been undone: its reason, and the mark on its sender."""
    undone = Transition.objects.filter(operation=operation, cancelled=True, to_status=Status.REJECTED)
    ReviewNote.objects.filter(operation=operation, memory__in=undone.values("memory")).delete()
    rank_senders(undone.values_list("memory__source_address", flat=True))


@contextmanager
def deciding(actor: Actor, memory_id: UUID | str, action: str) -> Iterator[tuple[Change, Memory]]:
    actor.require_reviewer()
    with changing(actor, get_memory(actor, memory_id).owner, action) as change:
        yield change, change.get(memory_id)


def check_open(claim: Memory) -> None:
    if is_open(claim, claim.status):
        return
    if claim.status == Status.CLAIMED:
        raise Invalid("An episode or a working note stays labelled, and is not reviewed.")
    if claim.status == Status.EXPIRED:
        raise Conflict("This claim has expired, so there is nothing to decide.")
    raise Conflict(f"{last_decider(claim)} has already decided this: it is {claim.status} now.")


def check_seen(change: Change, claim: Memory, seen: str) -> Stakes:
    check_open(claim)
    change.flush()
    stakes = stakes_of(claim, change.now)
    if stakes.stamp != seen:
        raise Conflict("This claim, or what it would replace, has changed since you looked. Look again.")
    return stakes


def last_decider(memory: Memory) -> str:
    step = Transition.objects.filter(memory=memory, to_status=memory.status).order_by("-id").first()
    if step is not None and step.actor_kind == ActorKind.STAFF:
        return str(Staff.objects.get(pk=step.actor_id))
    others = {ActorKind.OWNER.value: "The owner", ActorKind.AGENT.value: "An agent"}
    return others.get(step.actor_kind if step else "", "An operator")


def accept(
    change: Change, claim: Memory, replacing: Memory | None = None, rewording: Rewording | None = None
) -> Memory:
    was_disputed = claim.restricted
    if rewording is not None:
        rewording = _if_different(claim, rewording)
    if claim.kind != Kind.SEMANTIC and (rewording or replacing):
        raise Invalid("An episode or a working note can be kept or rejected, but not changed.")
    if claim.is_draft:
        memory = drafts.approve(change, claim, edited_text=rewording.text if rewording else None)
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


def turn_down(change: Change, claim: Memory, reason: str) -> None:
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
        change.amend(memory, **{name: getattr(claim, name) for name in _CREDITS})
    for other in (*replaced, claim):
        if other is not memory and other.status in STANDING:
            change.step(memory, **displace(change, memory, standing_rivals(change, memory, other)))
    return memory


def _refuse_unseen_rival(change: Change, claim: Memory, subject: str, replaced: list[Memory]) -> None:
    limits.check_text("subject", subject, limits.NAME_CHARS)
    slot = repeats.slot(claim.kind, subject=subject, path=claim.path, task="")
    for holder in change.select("slot = %s AND status = 'active'", [slot]) if slot else []:
        if holder is not claim and holder not in replaced:
            raise Conflict(
                "Another fact has that subject, and would be replaced too. It is shown now: look again.",
                replacing=str(holder.pk),
            )
