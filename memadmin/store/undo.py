"""Reverses one operation on one owner, unless something has been built on it since."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Field, QuerySet

from memadmin.audit.actions import LABELS
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import Memory, ReviewNote, Transition
from memadmin.store.change import Change
from memadmin.store.conflicts.revert import refold
from memadmin.store.lifecycle import sync_rejection
from memadmin.store.page_paths import check_room_for_page
from memadmin.store.plan import Plan, Step
from memadmin.store.revocations import cancel_if_undone
from memadmin.store.supersede import RIVAL_FIELDS, actives, find_rivals, live_rivals

NOTHING_TO_UNDO = "There is nothing to undo: what this changed has been erased or purged."
ALREADY_UNDONE = "This has already been undone."
_TAKEN = "This cannot be undone: another memory has since become active in its place."
# One operation can touch more rows than a statement can take parameters.
_BATCH = 2_000


def plan_undo(steps: QuerySet[Transition], now: datetime) -> dict[UUID, Plan | Conflict]:
    """For each owner among one operation's `steps`: what undoing them would do, or why it cannot."""
    history: dict[UUID, list[Transition]] = defaultdict(list)
    for step in steps.order_by("id"):
        history[step.memory_id].append(step)
    rows = Memory.objects.filter(pk__in=steps.values("memory")).select_related("owner").with_excerpts()
    planned: dict[UUID, list[Step]] = defaultdict(list)
    for row in rows.order_by("pk"):
        if row.pk in history:
            to_status = _status_after_undo(row, history[row.pk], now)
            planned[row.owner_id].append(Step.between(row, row.status, to_status))
    every = [step for of_owner in planned.values() for step in of_owner]
    refusals: dict[UUID, Conflict] = {}
    for owner_id, refusal in (*_built_on(steps, history), *_out_of_date(every, history, now)):
        refusals.setdefault(owner_id, refusal)
    return {owner_id: refusals.get(owner_id) or Plan.of(planned[owner_id]) for owner_id in sorted(planned)}


def undo_transitions(change: Change, operation: UUID, seen: str | None = None) -> None:
    """Put every row back as it was. A row that the operation wrote is retracted, since history is kept.

    A refusal is a Conflict whose `extra` has the `memory_id` and, if there is one, the `transition` in the way.
    """
    change.flush()
    steps = Transition.objects.filter(operation=operation, owner=change.owner)
    if steps.filter(cancelled=True).exists():
        raise Conflict(ALREADY_UNDONE)
    plan = plan_undo(steps, change.now).get(change.owner.pk)
    if not isinstance(plan, Plan):
        raise plan or NotFound(NOTHING_TO_UNDO)
    if seen is not None:
        plan.require_seen(seen)
    rows = {row.pk: row for row in change.filter(pk__in=steps.values("memory"))}
    newest_first = list(steps.order_by("-id"))
    first_status = {step.memory_id: step.from_status for step in newest_first}
    for step in newest_first:
        _reverse(change, rows[step.memory_id], step, first_status[step.memory_id])
    for row in rows.values():
        if row.status_as_of(change.now) != row.status:
            change.step(row, status=Status.EXPIRED)
    refold(change, operation)
    steps.update(cancelled=True)
    cancel_if_undone(operation)
    ReviewNote.objects.filter(owner=change.owner, operation=operation).delete()
    change.note(undone=operation, rows=len(rows))


def _status_after_undo(row: Memory, steps: list[Transition], now: datetime) -> str:
    status, expires_at = row.status, row.expires_at
    for step in reversed(steps):
        status = _status_before(step, status)
        expires_at = _fields_before(step).get("expires_at", expires_at)
    is_overdue = status in LIVE_STATUSES and expires_at is not None and expires_at <= now
    return Status.EXPIRED if is_overdue else status


def _status_before(step: Transition, status: str) -> str:
    return step.from_status or (Status.RETRACTED if status in LIVE_STATUSES else status)


def _fields_before(step: Transition) -> dict[str, Any]:
    columns: dict[str, Field[object, object]] = {f.attname: f for f in Memory._meta.concrete_fields}
    return {name: columns[name].to_python(value) for name, value in step.before.items()}


def _built_on(
    steps: QuerySet[Transition], history: dict[UUID, list[Transition]]
) -> Iterator[tuple[UUID, Conflict]]:
    others = Transition.objects.filter(memory__in=steps.values("memory"), cancelled=False)
    for later in others.exclude(pk__in=steps.values("pk")).order_by("id"):
        if later.memory_id in history and later.pk > history[later.memory_id][0].pk:
            what = later.to_status if later.to_status != later.from_status else "changed again"
            how = f" (“{LABELS[later.action]}”)" if later.action in LABELS else ""
            detail = f"This cannot be undone: a memory that it touched has since been {what}{how}."
            yield later.owner_id, Conflict(detail, memory_id=later.memory_id, transition=later)


def _out_of_date(
    steps: list[Step], history: dict[UUID, list[Transition]], now: datetime
) -> Iterator[tuple[UUID, Conflict]]:
    """Rows that have expired by the clock, and rows whose place another has taken."""
    for row in (step.memory for step in steps if step.memory.status_as_of(now) != step.memory.status):
        detail = "This cannot be undone: a memory that it touched has since expired."
        yield row.owner_id, Conflict(detail, memory_id=row.pk)
    returning = [step.memory for step in steps if history[step.memory.pk][0].from_status == Status.ACTIVE]
    returning = [row for row in returning if row.status != Status.ACTIVE]
    rows = Memory.objects.unexpired(now).only(*RIVAL_FIELDS)
    for start in range(0, len(returning), _BATCH):
        for rivals in find_rivals(returning[start : start + _BATCH], rows).values():
            for other in actives(rivals):
                if other.pk not in history:
                    yield other.owner_id, Conflict(_TAKEN, memory_id=other.pk)


def _reverse(change: Change, memory: Memory, step: Transition, first_status: str) -> None:
    status = _status_before(step, memory.status)
    if status == Status.ACTIVE and first_status == Status.CLAIMED:
        # A card can approve a claim and then replace it. It needs no place on its way back to the queue.
        status = memory.status
    if status == Status.ACTIVE and memory.status != status:
        _refuse_if_taken(change, memory)
    change.step(memory, status=status, **_fields_before(step)).cancelled = True
    if status == Status.ACTIVE and memory.slot and "mode" in step.before:
        holders = Memory.objects.filter(owner=change.owner, slot=memory.slot, status=Status.ACTIVE)
        if holder := holders.exclude(pk=memory.pk).first():
            raise Conflict(_TAKEN, memory_id=holder.pk)
    change.flush()
    if Status.REJECTED in (step.from_status, step.to_status):
        sync_rejection(change, memory)


def _refuse_if_taken(change: Change, memory: Memory) -> None:
    """Checked again at each step, as the steps before it may have parted chains and freed paths."""
    for other in actives(live_rivals(change, memory)):
        raise Conflict(_TAKEN, memory_id=other.pk)
    if memory.is_page:
        try:
            check_room_for_page(change, memory.path, leaving=[])
        except Invalid as problem:
            raise Conflict(f"This cannot be undone: {problem.detail}", memory_id=memory.pk) from None
