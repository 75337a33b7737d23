"""Reverses one operation on one owner, unless something has been built on it since."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Field, QuerySet

from memadmin.access.policy import current_policy
from memadmin.audit.actions import LABELS, Action
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import Memory, ReviewNote, Transition
from memadmin.store.change import Change
from memadmin.store.conflicts.revert import refold
from memadmin.store.lifecycle import sync_rejection
from memadmin.store.page_paths import check_room_for_page
from memadmin.store.plan import Step
from memadmin.store.revocations import cancel_if_undone
from memadmin.store.supersede import RIVAL_FIELDS, actives, find_rivals, live_rivals

NOTHING_TO_UNDO = "There is nothing to undo: what this changed has been erased or purged."
ALREADY_UNDONE = "This has already been undone."
_TAKEN = "This cannot be undone: another memory has since become active in its place."
_TOO_OLD = (
    "This cannot be undone: it is older than the history that is kept, so what it replaced may be gone."
)
_ENDED = (Status.SUPERSEDED, Status.RETRACTED)
# One operation can touch more rows than a statement can take parameters.
_BATCH = 2_000
# What planning reads of a memory.
PLANNED_FIELDS = (*RIVAL_FIELDS, "expires_at")
_COLUMNS: dict[str, "Field[object, object]"] = {f.attname: f for f in Memory._meta.concrete_fields}
# Changing one of these can change which rows are its rivals.
_PLACING = frozenset(("chain", "kind", "mode"))


class Taken(NamedTuple):
    """What undo needs of a transition. An operation can have tens of thousands."""

    pk: UUID
    memory_id: UUID
    action: str
    from_status: str
    to_status: str
    before: dict[str, Any]
    at: datetime


# Each memory's transitions in one operation, oldest first.
History = dict[UUID, list[Taken]]
# An owner, their row that cannot go back, and why.
_Obstacle = tuple[UUID, UUID, Conflict]


@dataclass
class Reversal:
    """What undoing one owner's steps would do, if nothing were in the way."""

    steps: list[Step] = field(default_factory=list)
    # The first obstacle, and the rows that have one.
    refusal: Conflict | None = None
    blocked: set[UUID] = field(default_factory=set)

    def block(self, memory_id: UUID, refusal: Conflict) -> None:
        self.refusal = self.refusal or refusal
        self.blocked.add(memory_id)


def history_of(*steps: QuerySet[Transition]) -> History:
    history: History = defaultdict(list)
    found = (Taken._make(row) for some in steps for row in some.values_list(*Taken._fields))
    for step in sorted(found, key=lambda step: step.pk.int):
        history[step.memory_id].append(step)
    return dict(history)


def plan_undo(history: History, rows: Iterable[Memory], now: datetime) -> dict[UUID, Reversal]:
    """For each owner of `rows`, of their steps in `history`."""
    planned: dict[UUID, Reversal] = defaultdict(Reversal)
    for row in sorted((row for row in rows if row.pk in history), key=lambda row: row.pk.int):
        to_status = _status_after_undo(row, history[row.pk], now)
        planned[row.owner_id].steps.append(Step.between(row, row.status, to_status))
    every = [step for of_owner in planned.values() for step in of_owner.steps]
    obstacles = chain(_built_on(history), _out_of_date(every, history, now), _too_old(every, history, now))
    for owner_id, memory_id, refusal in obstacles:
        planned[owner_id].block(memory_id, refusal)
    return {owner_id: planned[owner_id] for owner_id in sorted(planned)}


def links(row: Memory, steps: list[Taken], *, any_order: bool = True) -> list[object]:
    """Rows of one owner that share none of these can be undone apart."""
    is_placed_anew = any(not _PLACING.isdisjoint(step.before) for step in steps)
    if not is_placed_anew and all(Status.ACTIVE not in (step.from_status, step.to_status) for step in steps):
        return []
    chains = [step.before["chain"] for step in steps if "chain" in step.before]
    # Any page may take the room that another needs.
    pages = any_order and row.path and "pages"
    return [key for key in (str(row.chain), *chains, row.slot, row.shared_slot, pages) if key]


def undo_transitions(change: Change, operation: UUID) -> None:
    """Put every row back as it was. A row that the operation wrote is retracted, since history is kept.

    A refusal is a Conflict whose `extra` has the `memory_id` and, if there is one, the `transition` in the way.
    """
    change.flush()
    steps = Transition.objects.filter(operation=operation, owner=change.owner)
    if steps.filter(cancelled=True).exists():
        raise Conflict(ALREADY_UNDONE)
    history, rows = history_of(steps), change.filter(pk__in=steps.values("memory"))
    if (plan := plan_undo(history, rows, change.now).get(change.owner.pk)) is None:
        raise NotFound(NOTHING_TO_UNDO)
    if plan.refusal:
        raise plan.refusal
    reverse_rows(change, operation, rows, history)
    cancel_if_undone(operation)
    ReviewNote.objects.filter(owner=change.owner, operation=operation).delete()


def reverse_rows(change: Change, operation: UUID, rows: Sequence[Memory], history: History) -> None:
    """The rows must have been planned under the owner's lock."""
    by_id = {row.pk: row for row in change.adopt(rows)}
    sharing: dict[object, list[Memory]] = defaultdict(list)
    for row in rows:
        for key in links(row, history[row.pk]):
            sharing[key].append(row)
    moved = {row.pk for row in rows if any(not _PLACING.isdisjoint(step.before) for step in history[row.pk])}
    unsettled = {key for key, found in sharing.items() if any(row.pk in moved for row in found)}

    def is_clear(row: Memory) -> bool:
        """The plan has looked for its rivals among the other rows, and none of the plan's own is in its way."""
        keys = links(row, history[row.pk])
        if row.is_page or len(history[row.pk]) > 1 or not unsettled.isdisjoint(keys):
            return False
        return row.status == Status.ACTIVE or not any(actives(sharing[key]) for key in keys)

    steps = [step for pk in by_id for step in history[pk]]
    for step in sorted(steps, key=lambda step: step.pk.int, reverse=True):
        row = by_id[step.memory_id]
        _reverse(change, row, step, history[row.pk][0].from_status, is_clear=is_clear(row))
    for row in by_id.values():
        if row.status_as_of(change.now) != row.status:
            change.step(row, status=Status.EXPIRED)
    if any(step.action == Action.MEMORY_UNFOLD for step in steps):
        refold(change, operation)
    for start in range(0, len(steps), _BATCH):
        Transition.objects.filter(pk__in=[step.pk for step in steps[start : start + _BATCH]]).update(
            cancelled=True
        )
    change.note(undone=operation, rows=len(rows))


def _status_after_undo(row: Memory, steps: list[Taken], now: datetime) -> str:
    status, expires_at = row.status, row.expires_at
    for step in reversed(steps):
        status = _status_before(step, status)
        expires_at = _fields_before(step).get("expires_at", expires_at)
    is_overdue = status in LIVE_STATUSES and expires_at is not None and expires_at <= now
    return Status.EXPIRED if is_overdue else status


def _status_before(step: Taken, status: str) -> str:
    return step.from_status or (Status.RETRACTED if status in LIVE_STATUSES else status)


def _fields_before(step: Taken) -> dict[str, Any]:
    return {name: _COLUMNS[name].to_python(value) for name, value in step.before.items()}


def _built_on(history: History) -> Iterator[_Obstacle]:
    ids, own = list(history), {step.pk for steps in history.values() for step in steps}
    in_the_way: list[tuple[UUID, UUID, UUID]] = []
    for start in range(0, len(ids), _BATCH):
        # The step that wrote a row is its first.
        others = Transition.objects.filter(memory__in=ids[start : start + _BATCH], cancelled=False)
        found = others.exclude(from_status="").values_list("pk", "memory", "owner")
        in_the_way += [
            (pk, memory, owner) for pk, memory, owner in found if pk not in own and pk > history[memory][0].pk
        ]
    firsts, refusals = {owner: pk for pk, _, owner in sorted(in_the_way, reverse=True)}, {}
    for later in Transition.objects.in_bulk(firsts.values()).values():
        what = later.to_status if later.to_status != later.from_status else "changed again"
        what = "made active" if what == Status.ACTIVE else what
        how = f" (“{LABELS[later.action]}”)" if later.action in LABELS else ""
        detail = f"This cannot be undone: a memory that it touched has since been {what}{how}."
        refusals[later.owner_id] = Conflict(detail, memory_id=later.memory_id, transition=later)
    return ((owner, memory, refusals[owner]) for _, memory, owner in in_the_way)


def _out_of_date(steps: list[Step], history: History, now: datetime) -> Iterator[_Obstacle]:
    """Rows that have expired by the clock, and rows whose place another has taken."""
    for row in (step.memory for step in steps if step.memory.status_as_of(now) != step.memory.status):
        detail = "This cannot be undone: a memory that it touched has since expired."
        yield row.owner_id, row.pk, Conflict(detail, memory_id=row.pk)
    returning = [step.memory for step in steps if history[step.memory.pk][0].from_status == Status.ACTIVE]
    returning = [row for row in returning if row.status != Status.ACTIVE]
    rows = Memory.objects.unexpired(now).only(*RIVAL_FIELDS)
    for start in range(0, len(returning), _BATCH):
        for memory_id, rivals in find_rivals(returning[start : start + _BATCH], rows).items():
            for other in actives(rivals):
                if other.pk not in history:
                    yield other.owner_id, memory_id, Conflict(_TAKEN, memory_id=other.pk)


def _too_old(steps: list[Step], history: History, now: datetime) -> Iterator[_Obstacle]:
    """An active row must not give way to one that a purge has taken, and a purge leaves no trace of it."""
    ending = [
        step.memory for step in steps if step.memory.status == Status.ACTIVE and step.to_status in _ENDED
    ]
    kept_since = now - timedelta(days=current_policy().history_days) if ending else now
    for row in (row for row in ending if history[row.pk][0].at < kept_since):
        yield row.owner_id, row.pk, Conflict(_TOO_OLD, memory_id=row.pk)


def _reverse(change: Change, memory: Memory, step: Taken, first_status: str, *, is_clear: bool) -> None:
    if not is_clear:
        change.flush()
    status = _status_before(step, memory.status)
    if status == Status.ACTIVE and first_status == Status.CLAIMED:
        # A card can approve a claim and then replace it. It needs no place on its way back to the queue.
        status = memory.status
    if status == Status.ACTIVE and memory.status != status and not is_clear:
        _refuse_if_taken(change, memory)
    change.step(memory, status=status, **_fields_before(step)).cancelled = True
    if status == Status.ACTIVE and memory.slot and "mode" in step.before:
        holders = Memory.objects.filter(owner=change.owner, slot=memory.slot, status=Status.ACTIVE)
        if holder := holders.exclude(pk=memory.pk).first():
            raise Conflict(_TAKEN, memory_id=holder.pk)
    is_rejection = Status.REJECTED in (step.from_status, step.to_status)
    if is_rejection or not is_clear:
        change.flush()
    if is_rejection:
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
