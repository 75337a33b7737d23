"""Staff flag a run as bad, and say what caused it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound
from memadmin.core.redaction import redact
from memadmin.models import (
    AuditEvent,
    Cause,
    Feedback,
    FeedbackComment,
    Memory,
    Run,
    RunOutcome,
    Suspect,
    Transition,
)
from memadmin.review.memories.edit import MemoryInput, check_correctable, save_statement
from memadmin.review.runs import get_run_detail
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.delete import reopen_feedback
from memadmin.store.plan import Plan
from memadmin.store.runs import log_early_loads, open_feedback, recalls_of, save_feedback
from memadmin.store.triage.withdraw import bring_back_displaced
from memadmin.store.write import ahead


@dataclass(frozen=True)
class Decided:
    operation: UUID
    applied: Plan
    notices: list[str] = field(default_factory=list)


def flag_run(actor: Actor, run_id: UUID, note: str = "") -> None:
    """It stays bad, whatever the host reports, until the flag is taken back."""
    limits.check_text("note", note, limits.COMMENT_CHARS)
    text = redact(note.strip(), current_policy().redact).text
    with _run_transaction(actor, run_id, Action.FEEDBACK_FLAG) as (change, run):
        log_early_loads(change.owner, run.name)
        feedback = open_feedback(change, run)
        if feedback.outcome != RunOutcome.BAD:
            feedback.at = change.now
            feedback.reopen()
        feedback.flagged = True
        save_feedback(feedback)
        if text and not run.comments.filter(by_staff=True, text=text).exists():
            FeedbackComment.objects.create(
                owner=change.owner, run=run, by_staff=True, author_id=actor.staff_id, text=text, at=change.now
            )
        change.note(run)


def unflag_run(actor: Actor, run_id: UUID) -> None:
    """The notes stay, since somebody typed them."""
    with _run_transaction(actor, run_id, Action.FEEDBACK_UNFLAG) as (change, run):
        feedback = Feedback.objects.filter(run=run, flagged=True).first()
        if feedback is None:
            raise Conflict("This run is not flagged.")
        if feedback.decided_at and feedback.reported != RunOutcome.BAD:
            raise Conflict("Somebody has looked into this run. Undo that first.")
        feedback.flagged = False
        save_feedback(feedback)
        change.note(run)


def retract_culprit(actor: Actor, run_id: UUID, memory_id: UUID) -> Decided:
    with _blaming(actor, run_id, memory_id, Action.MEMORY_RETRACT) as (change, memory):
        lifecycle.retract(change, memory)
        if memory.accepted_by:
            # No person ever chose it over what it replaced.
            bring_back_displaced(change, memory)
    return Decided(change.operation, change.applied)


@ahead.outside_lock
def correct_culprit(actor: Actor, run_id: UUID, memory_id: UUID, statement: MemoryInput) -> Decided:
    with _blaming(actor, run_id, memory_id, Action.MEMORY_CORRECT) as (change, memory):
        check_correctable(memory, memory.status)
        written = save_statement(change, statement, corrected=memory).written
        if written.memory.pk == memory.pk:
            raise Invalid("It says that already. Write what is true instead.")
    return Decided(change.operation, change.applied, written.notices)


def name_culprit(actor: Actor, run_id: UUID, memory_id: UUID) -> Decided:
    """Changes no memory: it has been put right already, or is a page to edit."""
    with _blaming(actor, run_id, memory_id, Action.FEEDBACK_DECIDE) as (change, _):
        pass
    return Decided(change.operation, change.applied)


def close_run(actor: Actor, run_id: UUID, cause: Cause) -> Decided:
    """For a cause other than a memory. A culprit that was found before the feedback changed still stands."""
    with _run_transaction(actor, run_id, Action.FEEDBACK_DECIDE) as (change, run):
        feedback = _bad_feedback(run)
        if feedback.decided_at:
            raise Conflict(f"{feedback.decided_by or 'An operator'} has already looked into this run.")
        _decide(change, feedback, Cause.MEMORY if run.suspects.culprits().exists() else cause)
    return Decided(change.operation, change.applied)


def undo_decision(actor: Actor, run_id: UUID, operation: UUID) -> None:
    actor.require_reviewer()
    run = get_run_detail(actor, run_id)
    if not (
        run.suspects.filter(operation=operation).exists()
        or Feedback.objects.filter(run=run, operation=operation).exists()
    ):
        raise Conflict("This has already been undone.")
    if Transition.objects.filter(operation=operation).exists():
        undo_operation(actor, [operation])
        return
    if not (actor.is_admin or _was_decided_by(actor, operation)):
        raise Forbidden("Only an admin can undo what a colleague did.")
    with owner_transaction(actor, run.owner, Action.OPERATION_UNDO) as change:
        reopen_feedback(change, operation)
        change.note(run, undone=operation, rows=0)


def _was_decided_by(actor: Actor, operation: UUID) -> bool:
    events = AuditEvent.objects.filter(action=Action.FEEDBACK_DECIDE, operation=operation)
    return events.filter(actor_kind=actor.kind, actor_id=actor.id).exists()


@contextmanager
def _run_transaction(actor: Actor, run_id: UUID, action: Action) -> Iterator[tuple[Change, Run]]:
    actor.require_reviewer()
    with owner_transaction(actor, get_run_detail(actor, run_id).owner, action) as change:
        yield change, get_run_detail(actor, run_id)


@contextmanager
def _blaming(actor: Actor, run_id: UUID, memory_id: UUID, action: Action) -> Iterator[tuple[Change, Memory]]:
    """The memory's fix and the blame are one operation, so one Undo reverses both."""
    with _run_transaction(actor, run_id, action) as (change, run):
        feedback, memory = _bad_feedback(run), change.get(memory_id)
        suspect = run.suspects.filter(memory=memory).first()
        if not (suspect or recalls_of(change.owner.pk, [memory.pk]).filter(run=run).exists()):
            raise NotFound("This run was not given that memory.")
        if suspect and suspect.blamed_at and action is Action.FEEDBACK_DECIDE:
            raise Conflict("This memory is already the culprit.")
        yield change, memory
        suspect = suspect or Suspect(owner=change.owner, run=run, memory=memory)
        suspect.blamed_at, suspect.operation = change.now, change.operation
        suspect.save()
        _decide(change, feedback, Cause.MEMORY)


def _bad_feedback(run: Run) -> Feedback:
    if (feedback := Feedback.objects.bad().filter(run=run).first()) is None:
        raise Conflict("This run is not marked as bad now. Its feedback may have changed.")
    return feedback


def _decide(change: Change, feedback: Feedback, cause: Cause) -> None:
    feedback.cause, feedback.operation = cause, change.operation
    feedback.decided_at, feedback.decided_by_id = change.now, change.actor.staff_id
    feedback.save()
    record(
        change.actor,
        Action.FEEDBACK_DECIDE,
        owner=change.owner,
        target=feedback.run,
        operation=change.operation,
        cause=cause,
    )
