"""What staff do to one memory, short of deciding a claim or erasing it."""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from memadmin.access.rows import get_memory, get_owner
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.core.vocabulary import Kind, Status
from memadmin.models.history import Transition
from memadmin.models.memories import Memory
from memadmin.store import lifecycle
from memadmin.store.change import Change, changing
from memadmin.store.source_risk import rank_senders
from memadmin.store.writing import Write, Written, write


@dataclass(frozen=True, kw_only=True)
class Statement:
    """What a member of staff says is so, and how they know."""

    text: str
    subject: str = ""
    kind: str = Kind.SEMANTIC
    evidence: str = ""
    ref: str = ""
    # An active memory with the same subject, which they have seen and mean to replace.
    replaces: UUID | None = None


@dataclass(frozen=True)
class Stated:
    written: Written
    operation: UUID


@dataclass(frozen=True)
class Stepped:
    memory: Memory
    operation: UUID | None


class SubjectTaken(Conflict):
    def __init__(self, rival: Memory) -> None:
        super().__init__(
            "Another active memory has this subject. Save again to replace it, or change the subject."
        )
        self.rival = rival


def add(actor: Actor, owner_id: UUID, statement: Statement) -> Stated:
    actor.require_reviewer()
    with changing(actor, get_owner(actor, owner_id), "memory.add") as change:
        return _state(change, statement, corrected=None)


def correct(actor: Actor, memory_id: UUID, statement: Statement) -> Stated:
    actor.require_reviewer()
    with changing(actor, get_memory(actor, memory_id).owner, "memory.correct") as change:
        memory = change.get(memory_id)
        check_correctable(memory, memory.status)
        return _state(change, statement, corrected=memory)


def check_correctable(memory: Memory, status: str) -> None:
    if memory.is_page or memory.kind != Kind.SEMANTIC:
        raise Invalid(
            "Only a fact is corrected here. Edit a page from the page; retract an episode or a note."
        )
    if status != Status.ACTIVE:
        raise Conflict(f"This memory is {status} now, so it cannot be corrected.", memory_id=memory.pk)


def _state(change: Change, statement: Statement, corrected: Memory | None) -> Stated:
    request = Write(
        text=statement.text,
        subject=statement.subject,
        kind=statement.kind,
        evidence=statement.evidence,
        source=Source(STAFF_SOURCE, ref=statement.ref),
        supersedes=corrected.pk if corrected else None,
    )
    written = write(change, request)
    displaced = Transition.objects.filter(
        operation=change.operation, from_status=Status.ACTIVE, to_status=Status.SUPERSEDED
    )
    for step in displaced.select_related("memory"):
        if step.memory_id not in (statement.replaces, request.supersedes):
            raise SubjectTaken(step.memory)  # Rolls the write back: nobody replaces what they have not seen.
    return Stated(written, change.operation)


def set_pinned(actor: Actor, memory_id: UUID, pinned: bool) -> Stepped:
    action = "memory.pin" if pinned else "memory.unpin"
    return _step(actor, memory_id, action, lambda change, row: lifecycle.set_pinned(change, row, pinned))


def retract(actor: Actor, memory_id: UUID) -> Stepped:
    return _step(actor, memory_id, "memory.retract", lifecycle.retract)


def restore(actor: Actor, memory_id: UUID) -> Stepped:
    restored = _step(actor, memory_id, "memory.restore", lifecycle.restore)
    # It may have been the only rejection that was held against its sender.
    rank_senders([restored.memory.source_address])
    return restored


def _step(actor: Actor, memory_id: UUID, action: str, take: Callable[[Change, Memory], Memory]) -> Stepped:
    actor.require_reviewer()
    with changing(actor, get_memory(actor, memory_id).owner, action) as change:
        memory = take(change, change.get(memory_id))
    return Stepped(memory, change.operation if change.touched else None)
