"""Undoing a staff operation, which may span owners."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Conflict, Forbidden, NotFound, Problem
from memadmin.models import Owner, Transition
from memadmin.models.base import new_id
from memadmin.review.claims.decide import after_undo
from memadmin.store import undo as store
from memadmin.store.change import owner_transaction
from memadmin.store.delete import reopen_findings


@dataclass
class UndoResult:
    owners: int = 0
    # Why it could not be undone for each of the other owners.
    refusals: list[Problem] = field(default_factory=list)


def undo_operation(actor: Actor, operations: Sequence[UUID]) -> UndoResult:
    """Each owner is undone whole or not at all. If none could be, the first refusal is raised."""
    actor.require_reviewer()
    for operation in operations:
        _check_allowed(actor, operation)
    undone, reversal = UndoResult(), new_id()
    for operation in sorted(operations, reverse=True):
        steps = Transition.objects.filter(operation=operation, cancelled=False)
        for owner in Owner.objects.filter(pk__in=steps.values("owner")).order_by("pk"):
            try:
                with owner_transaction(actor, owner, Action.OPERATION_UNDO, operation=reversal) as change:
                    store.undo_transitions(change, operation)
                    reopen_findings(change, operation)
                undone.owners += 1
            except (Conflict, NotFound) as refusal:
                undone.refusals.append(refusal)
        after_undo(operation)
    if not undone.owners:
        raise undone.refusals[0] if undone.refusals else Conflict("This has already been undone.")
    return undone


def _check_allowed(actor: Actor, operation: UUID) -> None:
    step = Transition.objects.filter(operation=operation).first()
    if step is None:
        raise NotFound("There is nothing to undo: what this changed has been erased or purged.")
    if step.actor_kind != ActorKind.STAFF or step.action.endswith(".erase"):
        raise Forbidden("Only what staff did can be undone, and never an erasure.")
    if step.actor_id != actor.id and not actor.is_admin:
        raise Forbidden("Only an admin can undo what a colleague did.")
