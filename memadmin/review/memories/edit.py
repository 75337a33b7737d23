"""Staff add, correct, pin, retract and restore a memory."""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from memadmin.access.lookups import get_memory, get_owner
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.models import Memory, Transition
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.write.pipeline import Write, Written, write


@dataclass(frozen=True, kw_only=True)
class MemoryInput:
    """The fields of the form that adds or corrects a memory."""

    text: str
    subject: str = ""
    kind: str = Kind.SEMANTIC
    evidence: str = ""
    ref: str = ""
    # An active memory with the same subject, which they have seen and mean to replace.
    replaces: UUID | None = None


@dataclass(frozen=True)
class WriteResult:
    written: Written
    operation: UUID


@dataclass(frozen=True)
class StatusChange:
    memory: Memory
    operation: UUID | None


class SubjectTaken(Conflict):
    def __init__(self, rival: Memory) -> None:
        super().__init__(
            "Another active memory has this subject. Save again to replace it, or change the subject."
        )
        self.rival = rival


def add_memory(actor: Actor, owner_id: UUID, statement: MemoryInput) -> WriteResult:
    actor.require_reviewer()
    with owner_transaction(actor, get_owner(actor, owner_id), Action.MEMORY_ADD) as change:
        return _save(change, statement, corrected=None)


def correct_memory(actor: Actor, memory_id: UUID, statement: MemoryInput) -> WriteResult:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, Action.MEMORY_CORRECT) as change:
        memory = change.get(memory_id)
        check_correctable(memory, memory.status)
        return _save(change, statement, corrected=memory)


def check_correctable(memory: Memory, status: str) -> None:
    if memory.is_page or memory.kind != Kind.SEMANTIC:
        raise Invalid(
            "Only a fact is corrected here. Edit a page from the page; retract an episode or a note."
        )
    if status != Status.ACTIVE:
        raise Conflict(f"This memory is {status} now, so it cannot be corrected.", memory_id=memory.pk)


def _save(change: Change, statement: MemoryInput, corrected: Memory | None) -> WriteResult:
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
    return WriteResult(written, change.operation)


def set_pinned(actor: Actor, memory_id: UUID, pinned: bool) -> StatusChange:
    action = Action.MEMORY_PIN if pinned else Action.MEMORY_UNPIN
    return _step(actor, memory_id, action, lambda change, row: lifecycle.set_pinned(change, row, pinned))


def retract_memory(actor: Actor, memory_id: UUID) -> StatusChange:
    return _step(actor, memory_id, Action.MEMORY_RETRACT, lifecycle.retract)


def restore_memory(actor: Actor, memory_id: UUID) -> StatusChange:
    return _step(actor, memory_id, Action.MEMORY_RESTORE, lifecycle.restore)


def _step(
    actor: Actor, memory_id: UUID, action: Action, take: Callable[[Change, Memory], Memory]
) -> StatusChange:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, action) as change:
        memory = take(change, change.get(memory_id))
    return StatusChange(memory, change.operation if change.touched else None)
