"""Reverses one operation on one owner, unless something has been built on it since."""

from uuid import UUID

from django.db.models import Field

from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import Memory, Transition
from memadmin.store.change import Change
from memadmin.store.lifecycle import sync_rejection
from memadmin.store.page_paths import check_room_for_page
from memadmin.store.supersede import actives, live_rivals


def undo_transitions(change: Change, operation: UUID) -> list[Memory]:
    """Put every row back as it was. A row that the operation wrote is retracted, since history is kept.

    A refusal is a Conflict whose `extra` has the `memory_id` and, if there is one, the `transition` in the way.
    """
    change.flush()
    steps = list(Transition.objects.filter(operation=operation, owner=change.owner).order_by("id"))
    if not steps:
        raise NotFound("There is nothing to undo: what this changed has been erased or purged.")
    if any(step.cancelled for step in steps):
        raise Conflict("This has already been undone.")
    _refuse_if_built_on(steps, operation)
    rows = {row.pk: row for row in change.adopt(Memory.objects.filter(pk__in={s.memory_id for s in steps}))}
    for step in reversed(steps):
        _reverse(change, rows[step.memory_id], step)
    Transition.objects.filter(operation=operation, owner=change.owner).update(cancelled=True)
    change.note(undone=operation, rows=len(rows))
    return list(rows.values())


def _refuse_if_built_on(steps: list[Transition], operation: UUID) -> None:
    first_step = {step.memory_id: step for step in reversed(steps)}
    others = Transition.objects.filter(memory_id__in=first_step, cancelled=False, id__gt=steps[0].pk)
    for later in others.exclude(operation=operation).order_by("id"):
        if later.pk > first_step[later.memory_id].pk:
            what = later.to_status if later.to_status != later.from_status else "changed again"
            raise Conflict(
                f"This cannot be undone: a memory that it touched has since been {what} ({later.action}).",
                memory_id=later.memory_id,
                transition=later,
            )


def _reverse(change: Change, memory: Memory, step: Transition) -> None:
    columns: dict[str, Field[object, object]] = {f.attname: f for f in Memory._meta.concrete_fields}
    fields = {name: columns[name].to_python(value) for name, value in step.before.items()}
    status = step.from_status or (Status.RETRACTED if memory.status in LIVE_STATUSES else memory.status)
    if status in LIVE_STATUSES and memory.status != status:
        _refuse_if_taken(change, memory, status)
    change.step(memory, status=status, **fields).cancelled = True
    change.flush()
    if Status.REJECTED in (step.from_status, step.to_status):
        sync_rejection(change, memory)


def _refuse_if_taken(change: Change, memory: Memory, status: str) -> None:
    if status != Status.ACTIVE:
        return
    for other in actives(live_rivals(change, memory)):
        raise Conflict(
            "This cannot be undone: another memory has since become active in its place.", memory_id=other.pk
        )
    if memory.is_page:
        try:
            check_room_for_page(change, memory.path, leaving=[])
        except Invalid as problem:
            raise Conflict(f"This cannot be undone: {problem.detail}", memory_id=memory.pk) from None
