"""Staff add, correct, pin, retract and restore a memory."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from types import EllipsisType
from typing import Any
from uuid import UUID

from memadmin.access.lookups import get_memory, get_owner
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Mode, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.models import Memory
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.plan import Effect, Plan, PlanChanged, Step
from memadmin.store.supersede import find_rivals
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, Written, edit, write

KEEP = ...


@dataclass(frozen=True, kw_only=True)
class MemoryInput:
    """The fields of the form that adds or corrects a memory."""

    text: str
    # In a correction, None keeps the memory's subject, and empty evidence keeps its evidence.
    subject: str | None = None
    kind: str = Kind.SEMANTIC
    evidence: str = ""
    ref: str = ""
    # Empty leaves it to the policy. KEEP is a correction's own date.
    expires_at: datetime | EllipsisType | None = KEEP
    # The other facts and claims that the form showed as ending.
    replaces: Collection[UUID] = ()
    # It stands beside the subject's other facts, and ends none.
    keep_both: bool = False
    # Left out, they are those of what it replaces.
    audience: Sequence[str] = ()
    internal: bool = False


@dataclass(frozen=True)
class WriteResult:
    written: Written
    # None if nothing changed.
    operation: UUID | None
    # The other facts and claims that it ended.
    ended: Plan


@dataclass(frozen=True)
class StatusChange:
    memory: Memory
    operation: UUID | None


@ahead.outside_lock
def add_memory(actor: Actor, owner_id: UUID, statement: MemoryInput) -> WriteResult:
    actor.require_reviewer()
    with owner_transaction(actor, get_owner(actor, owner_id), Action.MEMORY_ADD) as change:
        return save_statement(change, statement, corrected=None)


@ahead.outside_lock
def correct_memory(actor: Actor, memory_id: UUID, statement: MemoryInput) -> WriteResult:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, Action.MEMORY_CORRECT) as change:
        memory = change.get(memory_id)
        check_correctable(memory, memory.status)
        return save_statement(change, statement, corrected=memory)


def check_correctable(memory: Memory, status: str) -> None:
    if memory.is_page or memory.kind != Kind.SEMANTIC:
        raise Invalid(
            "Only a fact is corrected here. Edit a page from the page; retract an episode or a note."
        )
    if status != Status.ACTIVE:
        raise Conflict(f"This memory is {status} now, so it cannot be corrected.", memory_id=memory.pk)


def active_successor(actor: Actor, memory: Memory) -> Memory | None:
    """The version that is in use in place of one that no longer is."""
    active = Memory.objects.visible_to(actor).with_status(Status.ACTIVE, actor.now())
    return active.filter(chain=memory.chain).exclude(pk=memory.pk).first()


def plan_correction(actor: Actor, memory: Memory) -> Plan:
    """What a correction ends besides the memory itself, while it keeps its subject."""
    rivals = find_rivals([memory], Memory.objects.visible_to(actor).unexpired(actor.now()))[memory.pk]
    return Plan.of(Step.between(row, row.status, Status.SUPERSEDED) for row in rivals)


def save_statement(change: Change, statement: MemoryInput, corrected: Memory | None) -> WriteResult:
    given = {
        "text": statement.text,
        "subject": KEEP if statement.subject is None else statement.subject,
        "evidence": statement.evidence or KEEP,
        "expires_at": statement.expires_at,
        "mode": Mode.ADD if statement.keep_both else KEEP,
        "audience": statement.audience or KEEP,
        "internal": statement.internal or KEEP,
    }
    fields: dict[str, Any] = {name: value for name, value in given.items() if value is not KEEP}
    source = Source(STAFF_SOURCE, ref=statement.ref)
    if corrected:
        written = edit(change, corrected, source, **fields)
    else:
        written = write(change, Write(kind=statement.kind, source=source, **fields))
    ending = (Effect.REPLACED, Effect.CLOSED)
    ended = Plan.of(s for s in change.applied.steps if s.effect in ending and s.memory is not corrected)
    shown = set() if statement.keep_both or not change.touched else set(statement.replaces)
    if {step.memory.pk for step in ended.steps} != shown:
        # This rolls the write back: nobody ends what they have not seen.
        advice = "Check above what else saving would end" if ended.steps else "Saving now ends nothing else"
        raise PlanChanged(ended, f"Nothing is saved yet. {advice}: save again to go ahead.")
    return WriteResult(written, change.operation if change.touched else None, ended)


def set_pinned(actor: Actor, memory_id: UUID, pinned: bool) -> StatusChange:
    action = Action.MEMORY_PIN if pinned else Action.MEMORY_UNPIN
    return _step(actor, memory_id, action, lambda change, row: lifecycle.set_pinned(change, row, pinned))


def retract_memory(actor: Actor, memory_id: UUID) -> StatusChange:
    return _step(actor, memory_id, Action.MEMORY_RETRACT, lifecycle.retract)


def restore_memory(actor: Actor, memory_id: UUID) -> StatusChange:
    return _step(actor, memory_id, Action.MEMORY_RESTORE, lifecycle.restore)


@ahead.outside_lock
def _step(
    actor: Actor, memory_id: UUID, action: Action, take: Callable[[Change, Memory], Memory]
) -> StatusChange:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, memory_id).owner, action) as change:
        memory = take(change, change.get(memory_id))
    return StatusChange(memory, change.operation if change.touched else None)
