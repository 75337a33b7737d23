"""Sums the recall log by agent and week as it grows, so that no screen has to read it and purging loses nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import takewhile
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from memadmin.access.lookups import lock_owner
from memadmin.core.text.days import week_of
from memadmin.models import Memory, MemoryUse, Owner, Recall, UsageWeek
from memadmin.models.feedback import LOG_START

T = TypeVar("T")
# An agent's id, and a week's Monday.
Cell = tuple[int | None, date]
COUNTS = ("recalls", "empty_recalls", "unknown_recalls", "contexts", "context_bytes")
STEP = 2_000
# Until an entry is this old, one with an earlier id may still be uncommitted.
SETTLED_AFTER = timedelta(minutes=2)
_IDS_IN_ONE_QUERY = 500
_NEEDED = ("owner", "agent", "written_at", "use__searched")


@dataclass(slots=True)
class Usage:
    counts: dict[Cell, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # The hex ids of the memories that were given, each with whether a search found it.
    given: dict[str, bool] = field(default_factory=dict)

    def add(self, entries: Iterable[Recall]) -> None:
        for entry in entries:
            counts, ids = self.counts[entry.agent_id, week_of(entry.at)], entry.memory_ids.split()
            if entry.via == "recall":
                counts["recalls"] += 1
                # Erasing a memory takes its id out of the log, but not out of this count.
                counts["empty_recalls"] += not (ids or entry.given_count)
                self.given.update(dict.fromkeys(ids, True))
            else:
                self.given.update(dict.fromkeys(set(ids).difference(self.given), False))
            if entry.prompt_bytes is not None:
                counts["contexts"] += 1
                counts["context_bytes"] += entry.prompt_bytes

    def news(self, among: QuerySet[Memory]) -> Iterator[tuple[Memory, bool | None, bool]]:
        """The memories whose `MemoryUse` lags behind: each with its `searched`, if it has one, and the true value."""
        for ids in _batches(self.given):
            rows = among.filter(pk__in=ids)
            for memory in rows.exclude(use__searched=True).select_related("use").only(*_NEEDED):
                was, searched = False if hasattr(memory, "use") else None, self.given[memory.pk.hex]
                if was is not searched:
                    yield memory, was, searched


def current_usage() -> tuple[Usage, datetime | None]:
    """What is stored and what the job has yet to count. If that is too much to read, also how far this got."""
    usage, stored = Usage(), list(UsageWeek.objects.all())
    for row in stored:
        usage.counts[row.agent_id, row.week].update({name: getattr(row, name) for name in COUNTS})
    entries = _entries_after(_position(stored))
    usage.add(entries)
    return usage, entries[-1].at if len(entries) == STEP else None


def count_step(now: datetime) -> bool:
    """Store the next stretch of the log. False once there is no more."""
    position = _position(UsageWeek.objects.all())
    entries = list(takewhile(lambda entry: abs(now - entry.at) >= SETTLED_AFTER, _entries_after(position)))
    if not entries:
        return False
    usage = Usage()
    usage.add(entries)
    # First, since doing this twice does no harm.
    _mark_used(usage)
    for agent_id, week in usage.counts:
        UsageWeek.objects.open(agent_id, week)
    with transaction.atomic():
        rows = {(row.agent_id, row.week): row for row in UsageWeek.objects.select_for_update().order_by("pk")}
        if _position(rows.values()) != position:
            return False
        for (agent_id, week), counts in usage.counts.items():
            row = rows[agent_id, week]
            for name in COUNTS:
                setattr(row, name, getattr(row, name) + counts[name])
            row.counted_to = entries[-1].pk
            row.save()
    return len(entries) == STEP


def _position(rows: Iterable[UsageWeek]) -> UUID:
    return max((row.counted_to for row in rows), default=LOG_START)


def _entries_after(position: UUID) -> list[Recall]:
    entries = Recall.objects.filter(pk__gt=position)
    return list(entries.order_by("pk").defer("owner", "run", "playbook_version_ids")[:STEP])


def _mark_used(usage: Usage) -> None:
    by_owner: dict[UUID, dict[UUID, bool]] = defaultdict(dict)
    for memory, _, searched in usage.news(Memory.objects.all()):
        by_owner[memory.owner_id][memory.pk] = searched
    for owner_id, owner in Owner.objects.in_bulk(by_owner).items():
        for ids in _batches(by_owner[owner_id]):
            _mark(owner, {pk: by_owner[owner_id][pk] for pk in ids})


@transaction.atomic
def _mark(owner: Owner, searched: dict[UUID, bool]) -> None:
    """Under the owner's lock, so that an erasure cannot come between the read and the write."""
    if (locked := lock_owner(owner)) is None:
        return
    still_held = Memory.objects.filter(owner=locked, pk__in=list(searched)).values_list("pk", flat=True)
    MemoryUse.objects.bulk_create(
        [MemoryUse(memory_id=pk, owner=locked, searched=searched[pk]) for pk in still_held],
        update_conflicts=True,
        unique_fields=["memory"],
        update_fields=["searched"],
    )


def _batches(ids: Iterable[T]) -> Iterator[list[T]]:
    listed = list(ids)
    return (listed[start : start + _IDS_IN_ONE_QUERY] for start in range(0, len(listed), _IDS_IN_ONE_QUERY))
