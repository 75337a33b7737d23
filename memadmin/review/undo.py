"""Undoing a staff operation, which may span owners."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any
from uuid import UUID

from memadmin.access.actors import acting_at
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Conflict, Forbidden, NotFound, Problem
from memadmin.database.snapshots import snapshot
from memadmin.jobs.groups import connected, packed
from memadmin.jobs.progress import OWNER_COST, ROWS_AT_ONCE, SLICE_ROWS, Progress
from memadmin.jobs.queue import has_scheduler, start_job
from memadmin.models import (
    Feedback,
    Finding,
    Job,
    JobKind,
    Memory,
    Owner,
    ReviewNote,
    SpotCheck,
    Suspect,
    Transition,
)
from memadmin.models.base import new_id
from memadmin.store import undo as store
from memadmin.store.change import Change, owner_transaction
from memadmin.store.delete import reopen_feedback, reopen_findings, reopen_spot_checks
from memadmin.store.fingerprints import keyed
from memadmin.store.plan import Effect, Plan, PlanChanged, Step, rows_to_change
from memadmin.store.revocations import cancel_if_undone

# What the judge's language model does. Any reviewer may undo these.
MODEL_ANSWERS = (Action.CONFLICT_KEEP_BOTH, Action.CONFLICT_KEEP_NEWER)
_BATCH = 2_000
_MOVED = "A customer has just been merged or split, so some of this is left. Undo it again."


@dataclass
class UndoResult:
    """What an undo did or, from `preview_undo`, would do."""

    # Those for whom all of it is undone.
    owners: int = 0
    # A job keeps none.
    steps: list[Step] = field(default_factory=list)
    # Why it cannot be undone for each of the other owners.
    refusals: list[Problem] = field(default_factory=list)
    # How many of those have had a part undone, since a large undo goes in steps.
    partly: int = 0
    is_revocation: bool = False

    @property
    def plan(self) -> Plan:
        return Plan.of(self.steps)


@dataclass(frozen=True, slots=True)
class Slice:
    """Some of an owner's steps, which can be undone without the others."""

    owner_id: UUID
    steps: list[Step]
    transitions: list[UUID]

    def __len__(self) -> int:
        return len(self.transitions) + OWNER_COST


def status_counts(steps: Sequence[Step]) -> Counter[str]:
    return Counter(str(step.to_status) for step in steps if step.effect is not Effect.CHANGED)


@snapshot()
def preview_undo(actor: Actor, operation: UUID) -> UndoResult:
    preview = UndoResult(is_revocation=_check_allowed(actor, operation).action == Action.SOURCE_REVOKE)
    _, plans, begun = _plans(actor, operation)
    for owner_id, plan in plans.items():
        preview.steps += plan.steps
        if plan.refusal:
            preview.refusals.append(plan.refusal)
            preview.partly += owner_id in begun
        else:
            preview.owners += 1
    return preview


def undo_operation(actor: Actor, operations: Sequence[UUID], seen: str | None = None) -> UndoResult:
    """An owner for whom any of it has been built on is left alone. If all are, the first refusal is raised.

    Once a part is undone for an owner, it is too late for that, and only what has been built on is left.
    `seen` is the stamp of a preview, which is of one operation.
    """
    return run_undo(actor, Progress(), operations, seen)


def start_undo(actor: Actor, operations: Sequence[UUID], seen: str | None) -> UndoResult | Job:
    """As `undo_operation`, but a large one is left to a job."""
    steps = Transition.objects.filter(operation__in=operations, cancelled=False)
    key = f"undo {keyed('undo', *sorted(map(str, operations)))}"
    # Little is left of a job that is near its end, and it would count what is done here as refused.
    is_large = (
        steps[: ROWS_AT_ONCE + 1].count() > ROWS_AT_ONCE or Job.objects.unfinished().filter(key=key).exists()
    )
    if not (is_large and has_scheduler()):
        return undo_operation(actor, operations, seen)
    for operation in operations:
        _check_allowed(actor, operation)
    state = {"operation": str(operations[0])}
    return start_job(actor, JobKind.UNDO, key, {"operations": operations, "seen": seen}, state=state)


def run_undo(actor: Actor, progress: Progress, operations: Sequence[UUID], seen: str | None) -> UndoResult:
    """What is undone is marked as cancelled, so a job that is resumed plans what is left."""
    for operation in operations:
        _check_allowed(actor, operation)
    is_resumed, undo = "reversal" in progress.state, _Undo(actor, progress)
    for operation in sorted(set(operations), reverse=True):
        undo.run(operation, None if is_resumed else seen)
    if not progress.state["rows"]:
        if undo.result.refusals:
            raise undo.result.refusals[0]
        has_steps = Transition.objects.filter(operation__in=operations).exists()
        raise Conflict(store.ALREADY_UNDONE) if has_steps else NotFound(store.NOTHING_TO_UNDO)
    return undo.result


class _Undo:
    def __init__(self, actor: Actor, progress: Progress) -> None:
        self.result = UndoResult()
        self._actor, self._progress, self._state = actor, progress, progress.state
        # Owners who were refused before a restart still have their steps, and are judged again.
        self._state |= {"reversal": str(new_id()), "rows": 0, "owners": 0, "counts": {}} | self._state
        self._state |= {"refused": 0, "partly": 0}
        # For the operation at hand: each owner's slices that are still to undo, and those owners for whom
        # some of it is undone, some is refused, and it did more than change memories.
        self._left: Counter[UUID] = Counter()
        self._begun: set[UUID] = set()
        self._refused: set[UUID] = set()
        self._with_more: Collection[UUID] = ()

    def run(self, operation: UUID, seen: str | None) -> None:
        self._progress.begin("checking")
        history, plans, self._begun = _plans(self._actor, operation)
        if seen is not None:
            Plan.of(step for plan in plans.values() for step in plan.steps).require_seen(seen)
        cut = partial(_slices, history=history, is_job=self._progress.is_job)
        slices = [each for owner_id, plan in plans.items() for each in cut(owner_id, plan.steps)]
        self._left, self._refused = Counter(each.owner_id for each in slices), set()
        for owner_id, plan in plans.items():
            self._refuse(owner_id, plan.refusal)
        self._with_more = _owners_with_more(operation, plans)
        done = self._state["rows"]
        self._progress.begin("undoing", done + sum(len(each.steps) for each in slices), done)
        self._progress.in_steps(slices, lambda taken: self._take_step(operation, taken))
        if done and not plans:  # Those who were left have been erased.
            cancel_if_undone(operation)

    def _take_step(self, operation: UUID, slices: Sequence[Slice]) -> None:
        owners = Owner.objects.locked({each.owner_id for each in slices})
        actor = acting_at(self._actor, self._actor.now())
        ids = [pk for each in slices for pk in each.transitions]
        batches = packed(ids, lambda pk: 1, _BATCH)
        history = store.history_of(
            *(Transition.objects.filter(pk__in=each, cancelled=False) for each in batches)
        )
        rows = rows_to_change(history)
        plans = store.plan_undo(history, rows.values(), actor.now())
        for owner_id, group in groupby(slices, key=attrgetter("owner_id")):
            theirs = list(group)
            confirmed = [step for each in theirs for step in each.steps]
            self._left[owner_id] -= len(theirs)
            if any(rows.get(step.memory.pk, step.memory).owner_id != owner_id for step in confirmed):
                self._refuse(owner_id, Conflict(_MOVED))
            # Nothing is left to do for one who has been erased.
            if owner_id in owners and (owner_id in self._begun or owner_id not in self._refused):
                plan = _as_confirmed(plans.get(owner_id), confirmed, has_begun=owner_id in self._begun)
                _keep_possible(plan, history, has_begun=owner_id in self._begun)
                self._refuse(owner_id, plan.refusal)
                self._reverse(actor, owners[owner_id], operation, plan.steps, history)
            self._progress.advance(len(confirmed))
        if not self._left.total():
            cancel_if_undone(operation)

    def _reverse(
        self, actor: Actor, owner: Owner, operation: UUID, steps: list[Step], history: store.History
    ) -> None:
        is_whole = not self._left[owner.pk] and owner.pk not in self._refused
        if not (steps or is_whole):
            return
        try:
            reversal = UUID(self._state["reversal"])
            with owner_transaction(actor, owner, Action.OPERATION_UNDO, operation=reversal) as change:
                store.reverse_rows(change, operation, [step.memory for step in steps], history)
                if is_whole and owner.pk in self._with_more:
                    _reopen(change, operation)
        except (Conflict, NotFound) as refusal:
            self._refuse(owner.pk, refusal)
            return
        self._begun.add(owner.pk)
        self._state["rows"] += len(steps)
        self._state["counts"] = Counter(self._state["counts"]) + status_counts(change.applied.steps)
        if not self._progress.is_job:
            self.result.steps += change.applied.steps
        self.result.owners += is_whole
        self._state["owners"] += is_whole

    def _refuse(self, owner_id: UUID, refusal: Problem | None) -> None:
        if refusal is None or owner_id in self._refused:
            return
        if not self.result.refusals:
            self._state["refusal"] = [refusal.detail, str(refusal.extra.get("memory_id", ""))]
        self._refused.add(owner_id)
        self.result.refusals.append(refusal)
        self.result.partly += owner_id in self._begun
        self._state |= {"refused": len(self.result.refusals), "partly": self.result.partly}


@snapshot()
def _plans(actor: Actor, operation: UUID) -> tuple[store.History, dict[UUID, store.Reversal], set[UUID]]:
    """With only the steps that can be taken, and with the owners for whom a part is undone already."""
    every = Transition.objects.filter(operation=operation)
    steps = every.filter(cancelled=False)
    rows = Memory.objects.filter(pk__in=steps.values("memory")).only(*store.PLANNED_FIELDS)
    history = store.history_of(steps)
    plans = store.plan_undo(history, rows.iterator(_BATCH), actor.now())
    begun = set(every.filter(cancelled=True).values_list("owner", flat=True).distinct())
    for owner_id, plan in plans.items():
        _keep_possible(plan, history, has_begun=owner_id in begun)
    return history, plans, begun


def _keep_possible(plan: store.Reversal, history: store.History, *, has_begun: bool) -> None:
    if plan.refusal is None:
        return
    groups = _groups(plan.steps, history, any_order=False) if has_begun else []
    free = (group for group in groups if plan.blocked.isdisjoint(step.memory.pk for step in group))
    plan.steps = [step for group in free for step in group]
    if has_begun:
        plan.refusal = Conflict(
            plan.refusal.detail.replace("This cannot", "Some of this cannot"), **plan.refusal.extra
        )


def _groups(steps: list[Step], history: store.History, *, any_order: bool = True) -> list[list[Step]]:
    return connected(
        steps, lambda step: store.links(step.memory, history[step.memory.pk], any_order=any_order)
    )


def _slices(owner_id: UUID, planned: list[Step], history: store.History, *, is_job: bool) -> Iterator[Slice]:
    """What is small enough to wait for is undone whole for an owner, or not at all."""
    most = SLICE_ROWS if is_job or len(planned) > ROWS_AT_ONCE else ROWS_AT_ONCE
    for run in packed(_groups(planned, history), len, most):
        steps = [step for group in run for step in group]
        yield Slice(owner_id, steps, [each.pk for step in steps for each in history[step.memory.pk]])


def _as_confirmed(plan: store.Reversal | None, confirmed: list[Step], *, has_begun: bool) -> store.Reversal:
    """`plan` was made under the lock. What has been erased since stops only an undo that has not begun."""
    if plan is None:
        return store.Reversal(refusal=None if has_begun else Conflict(store.ALREADY_UNDONE))
    keys, changed = {step.key for step in confirmed}, PlanChanged(Plan.of(plan.steps))
    for step in plan.steps:
        if step.key not in keys or not (has_begun or len(plan.steps) == len(confirmed)):
            plan.block(step.memory.pk, changed)
    return plan


def _owners_with_more(operation: UUID, owners: Collection[UUID]) -> Collection[UUID]:
    """Those for whom the operation may have done more than change memories."""
    if len(owners) <= 1:
        return owners
    reached = Transition.objects.filter(operation=operation).values("owner")
    models: tuple[Any, ...] = (Finding, SpotCheck, Suspect, Feedback, ReviewNote)
    found = (model.objects.filter(owner__in=reached, operation=operation) for model in models)
    return {owner for rows in found for owner in rows.values_list("owner", flat=True)}


def _reopen(change: Change, operation: UUID) -> None:
    ReviewNote.objects.filter(owner=change.owner, operation=operation).delete()
    reopen_findings(change, operation)
    reopen_spot_checks(change, operation)
    reopen_feedback(change, operation)


def _check_allowed(actor: Actor, operation: UUID) -> Transition:
    """Returns a step of the operation."""
    actor.require_reviewer()
    step = Transition.objects.filter(operation=operation).first()
    if step is None:
        raise NotFound(store.NOTHING_TO_UNDO)
    if (
        step.action == Action.SOURCE_REVOKE
        and Job.objects.unfinished().filter(kind=JobKind.REVOKE, state__operation=str(operation)).exists()
    ):
        raise Conflict(
            "This revocation is still running. Cancel it under Background work, or wait for it to end."
        )
    if step.action == Action.OWNER_MERGE:
        raise Forbidden("To take a merge back, split the id off on the customer's Ids tab.")
    if step.actor_kind == ActorKind.SYSTEM and step.action in MODEL_ANSWERS:
        return step
    if step.action == Action.MEMORY_IMPORT and actor.is_admin:  # Also one from the command line.
        return step
    if step.actor_kind != ActorKind.STAFF or step.action.endswith(".erase"):
        raise Forbidden("Only what staff did can be undone, and never an erasure.")
    if step.actor_id != actor.id and not actor.is_admin:
        raise Forbidden("Only an admin can undo what a colleague did.")
    return step
