"""The sources that have written lately, worst record first."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from memadmin.access.rows import memories_for
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import Status
from memadmin.models.agents import Run
from memadmin.models.sources import Refusal
from memadmin.review.sources import By, canonical

# Grouping every memory would take seconds on a large store, so the list is drawn from the latest writes.
WINDOW = 10_000
SHOWN = 100


@dataclass
class Tally:
    name: str
    example: UUID
    source_type: str
    source_trusted: bool
    last_at: datetime
    statuses: Counter[str] = field(default_factory=Counter)
    refused: int = 0
    owner_ids: set[UUID] = field(default_factory=set)
    run: Run | None = None

    @property
    def writes(self) -> int:
        return self.statuses.total()

    @property
    def trouble(self) -> int:
        return self.statuses[Status.REJECTED] + self.refused


@dataclass(frozen=True)
class SourceList:
    tallies: list[Tally]
    total: int
    is_windowed: bool


ORDERS = {
    "trouble": lambda tally: (tally.trouble, tally.statuses[Status.CLAIMED], tally.last_at),
    "writes": lambda tally: (tally.writes, tally.last_at),
    "latest": lambda tally: (tally.last_at,),
}


def list_sources(actor: Actor, by: By, words: str = "", order: str = "trouble") -> SourceList:
    written = _latest(memories_for(actor), by, words, "written_at", "status")
    refused = _latest(Refusal.objects.all(), by, words, "at", "code")
    tallies: dict[Any, Tally] = {}
    for rows in (written, refused):
        for pk, value, owner_id, source_type, trusted, at, outcome in rows:
            key = value if by is By.RUN else canonical(by, value)
            if key not in tallies:
                tallies[key] = Tally(key, value if by is By.RUN else pk, source_type, trusted, at)
            tally = tallies[key]
            tally.last_at = max(tally.last_at, at)
            tally.owner_ids.add(owner_id)
            if rows is refused:
                tally.refused += 1
            else:
                tally.statuses[outcome] += 1
            if tally.source_trusted and not trusted:
                tally.source_type, tally.source_trusted = source_type, False
    shown = sorted(tallies.values(), key=ORDERS.get(order, ORDERS["trouble"]), reverse=True)[:SHOWN]
    if by is By.RUN:
        runs = Run.objects.select_related("owner").in_bulk([tally.example for tally in shown])
        shown = [tally for tally in shown if tally.example in runs]
        for tally in shown:
            tally.run, tally.name = runs[tally.example], runs[tally.example].name
    is_windowed = len(written) == WINDOW or len(refused) == WINDOW
    return SourceList(shown, len(tallies), is_windowed)


def _latest(rows: QuerySet[Any], by: By, words: str, at: str, outcome: str) -> list[tuple[Any, ...]]:
    rows = rows.filter(by.is_set)
    if words:
        rows = rows.filter(**{f"{'run__name' if by is By.RUN else by.column}__icontains": words})
    columns = ("pk", by.column, "owner_id", "source_type", "source_trusted", at, outcome)
    return list(rows.order_by("-pk").values_list(*columns)[:WINDOW])
