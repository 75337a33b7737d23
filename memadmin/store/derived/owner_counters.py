"""An owner's stored counts and index load."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q

from memadmin.core.budget import MOST_FACT_LINE_COST, Load
from memadmin.core.enums import LIVE_STATUSES, Kind, Status
from memadmin.core.policy import Policy
from memadmin.models import Memory, Owner
from memadmin.recall.index import loaded_facts, loaded_index

COUNTER_FIELDS = (
    *(f"{status}_count" for status in Status),
    "queued_count",
    "outdated_count",
    "accepted_count",
    "page_count",
    "lines_total",
    "lines_loaded",
    "size_total",
    "size_loaded",
    "load",
    "next_expiry_at",
    "changed_at",
)


def count(owner: Owner, memory: Memory, sign: int) -> None:
    """Add a row to its owner's counters, or with -1 take it out."""
    name = f"{memory.status}_count"
    setattr(owner, name, getattr(owner, name) + sign)
    owner.queued_count += sign * memory.queued
    owner.outdated_count += sign * (memory.outdated_by_id is not None)
    owner.accepted_count += sign * (bool(memory.accepted_by) and memory.status == Status.ACTIVE)
    owner.page_count += sign * (memory.is_page and memory.status == Status.ACTIVE)
    if sign > 0 and memory.status in LIVE_STATUSES and memory.expires_at:
        owner.next_expiry_at = min(memory.expires_at, owner.next_expiry_at or memory.expires_at)


def recount(owner: Owner) -> None:
    figures = Memory.objects.filter(owner=owner).aggregate(
        **{f"{status}_count": Count("id", filter=Q(status=status)) for status in Status},
        queued_count=Count("id", filter=Q(queued=True)),
        outdated_count=Count("outdated_by"),
        accepted_count=Count("id", filter=Q(status=Status.ACTIVE) & ~Q(accepted_by="")),
        page_count=Count("id", filter=Q(status=Status.ACTIVE) & ~Q(path="")),
        next_expiry_at=Min("expires_at", filter=Q(status__in=LIVE_STATUSES)),
    )
    for name, value in figures.items():
        setattr(owner, name, value)


def remeasure(owner: Owner, policy: Policy, now: datetime) -> None:
    _store_load(owner, loaded_index(owner, policy, now).load, policy)


@dataclass(slots=True)
class IndexTally:
    """What an operation did to the index. A change to facts moves the totals, so they need not be counted again."""

    policy: Policy
    now: datetime
    lines: int = 0
    size: int = 0
    # The most that the first lines can have grown by.
    growth: int = 0
    changed: bool = False
    unknown: bool = False

    def count(self, memory: Memory, sign: int) -> None:
        if memory.kind != Kind.SEMANTIC or memory.status != Status.ACTIVE or memory.restricted:
            return
        if memory.recall_only and not memory.pinned:
            return
        self.changed = True
        self.unknown |= memory.is_page or memory.status_as_of(self.now) != Status.ACTIVE
        cost = memory.line_bytes if self.policy.budget.unit == "bytes" else memory.line_utf16
        self.lines += sign
        self.size += sign * cost
        # A line that goes makes room for another, of any length.
        self.growth += cost if sign > 0 else MOST_FACT_LINE_COST

    def apply(self, owner: Owner) -> None:
        if not (self.changed or self.unknown):
            return
        lines, size = owner.lines_total + self.lines, owner.size_total + self.size
        fits = lines <= self.policy.budget.lines and size <= self.policy.budget.size
        if self.unknown or (owner.page_count and not fits):
            remeasure(owner, self.policy, self.now)
            return
        lines_loaded, size_loaded = (lines, size) if fits else self._cut(owner, lines)
        _store_load(owner, Load(lines, lines_loaded, size, size_loaded), self.policy)

    def _cut(self, owner: Owner, lines: int) -> tuple[int, int]:
        """While the first lines cannot have outgrown the budget, as many load as before, and none need be read."""
        allowed, at_most = self.policy.budget, owner.size_loaded + self.growth
        if owner.lines_loaded == allowed.lines <= lines and at_most <= allowed.size:
            return allowed.lines, at_most
        return loaded_facts(owner, self.policy, self.now)


def _store_load(owner: Owner, load: Load, policy: Policy) -> None:
    owner.lines_total, owner.lines_loaded = load.lines_total, load.lines_loaded
    owner.size_total, owner.size_loaded = load.size_total, load.size_loaded
    owner.load = load.share(policy.budget)
