"""What an operation does to memories, as a value: a screen renders it, and the action applies the same one."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Conflict
from memadmin.models import Memory, sql

_BATCH = 2_000


class Effect(StrEnum):
    CREATED = "created"
    ACTIVATED = "activated"
    # An active row is superseded.
    REPLACED = "replaced"
    # Rejected, retracted or expired; or a claim that is superseded without a decision.
    CLOSED = "closed"
    RESTORED = "restored"
    # An active row becomes a claim again.
    REOPENED = "reopened"
    ERASED = "erased"
    # It keeps its status: a pin, a renewal, the end of a dispute.
    CHANGED = "changed"


@dataclass(frozen=True, slots=True)
class Step:
    effect: Effect
    # For CREATED, a preview holds a row that is not saved.
    memory: Memory
    # Empty for ERASED.
    to_status: str = ""

    @classmethod
    def between(cls, memory: Memory, from_status: str, to_status: str) -> "Step":
        """`from_status` is empty for a new row."""
        return cls(_effect(from_status, to_status), memory, to_status)

    @property
    def key(self) -> str:
        # A new row has no id until it is written, so it is known by what it says.
        memory = self.memory
        name = (memory.subject, memory.path, memory.text) if self.effect is Effect.CREATED else memory.pk
        return f"{self.effect} {self.to_status} {name!r}"


@dataclass(frozen=True, slots=True)
class Plan:
    steps: tuple[Step, ...] = ()
    # Whatever else the person relied on, such as the rows that were shown beside the steps.
    context: tuple[object, ...] = ()

    @classmethod
    def of(cls, steps: Iterable[Step], *context: object) -> "Plan":
        return cls(tuple(steps), context)

    def rows(self, *effects: Effect) -> list[Memory]:
        return [step.memory for step in self.steps if step.effect in effects]

    def count(self, *effects: Effect) -> int:
        return len(self.rows(*effects))

    @property
    def stamp(self) -> str:
        """A form sends this back, which binds the action to the plan that was shown."""
        parts = [*sorted(step.key for step in self.steps), *map(str, self.context)]
        return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]

    def require_seen(self, stamp: str) -> None:
        if stamp != self.stamp:
            raise PlanChanged(self)

    def same_effect(self, other: "Plan") -> bool:
        """Whether both give the same rows the same statuses."""
        return self._status_changes() == other._status_changes()

    def _status_changes(self) -> list[str]:
        return sorted(step.key for step in self.steps if step.effect is not Effect.CHANGED)


class PlanChanged(Conflict):
    """Nothing was done. The view shows `plan`, which is what would happen now."""

    def __init__(self, plan: Plan, detail: str = "") -> None:
        super().__init__(detail or "What this would do has changed since you looked. Look again.")
        self.plan = plan


def rows_to_change(ids: Collection[UUID]) -> dict[UUID, Memory]:
    """Facts in plain SQL, since the ORM would take half of a large revocation's time. Pages without their text."""
    listed, rows = list(ids), dict[UUID, Memory]()
    for start in range(0, len(listed), _BATCH):
        among, values = sql.one_of("id", listed[start : start + _BATCH])
        rows |= {row.pk: row for row in sql.select(Memory, f"WHERE {among} AND path = ''", values)}
    pages = [pk for pk in listed if pk not in rows]
    return rows | Memory.objects.with_excerpts().in_bulk(pages) if pages else rows


def _effect(from_status: str, to_status: str) -> Effect:
    if not from_status:
        return Effect.CREATED
    if from_status == to_status:
        return Effect.CHANGED
    if to_status not in LIVE_STATUSES:
        replaced = (from_status, to_status) == (Status.ACTIVE, Status.SUPERSEDED)
        return Effect.REPLACED if replaced else Effect.CLOSED
    if from_status not in LIVE_STATUSES:
        return Effect.RESTORED
    return Effect.ACTIVATED if to_status == Status.ACTIVE else Effect.REOPENED
