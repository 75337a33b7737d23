"""The sources that have written lately, worst record first."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from heapq import nlargest
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast

from memadmin.access.lookups import containing
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.sources import bare_address
from memadmin.models import Memory, Proposal, Refusal, Repeat, Run, Suspect
from memadmin.models.memories import status_as_of
from memadmin.review.sources.queries import GroupBy

# Grouping every memory would take seconds on a large store, so the list is drawn from the latest writes.
WINDOW = 5_000
SHOWN = 100
_REFUSED, _PROPOSED, _REPEATED, _BLAMED = "refused", "proposed", "repeated", "blamed"


class _Row(NamedTuple):
    """Ids and times stay text, since parsing them for every row would take most of the page's time."""

    id: str
    value: str
    owner_id: str
    at: str
    source_type: str
    source_trusted: bool
    status: str


@dataclass
class SourceCounts:
    name: str
    example: UUID
    source_type: str
    source_trusted: bool
    last_at: datetime
    statuses: Counter[str]
    refused: int
    proposed: int
    repeated: int
    # Its memories that caused a bad run.
    blamed: int
    owners: int
    run: Run | None = None

    @property
    def writes(self) -> int:
        return self.statuses.total()


@dataclass(frozen=True)
class SourceList:
    sources: list[SourceCounts]
    total: int
    is_windowed: bool


# What one row adds to its source's place in each order. Ties go to the source that wrote last.
WEIGHTS: dict[str, dict[str, float]] = {
    "trouble": {Status.REJECTED: 1, _REFUSED: 1, _BLAMED: 2, Status.CLAIMED: 1 / WINDOW},
    "writes": dict.fromkeys(Status, 1),
    "latest": {},
}


def list_sources(actor: Actor, by: GroupBy, words: str = "", order: str = "trouble") -> SourceList:
    culprits = Suspect.objects.culprits().values("memory")
    kinds = (
        _latest(Memory.objects.visible_to(actor), by, words, "written_at", status_as_of(actor.now())),
        _latest(Refusal.objects.all(), by, words, "at", Value(_REFUSED)),
        _latest(Proposal.objects.all(), by, words, "created_at", Value(_PROPOSED)),
        _latest(Repeat.objects.all(), by, words, "at", Value(_REPEATED)),
        _latest(Memory.objects.filter(pk__in=culprits), by, words, "written_at", Value(_BLAMED)),
    )
    weight = WEIGHTS.get(order, WEIGHTS["trouble"])
    groups: dict[str, list[_Row]] = defaultdict(list)
    scores: dict[str, float] = defaultdict(float)
    for row in sorted(chain(*kinds), key=attrgetter("at"), reverse=True):
        groups[row.value].append(row)
        scores[row.value] += weight.get(row.status, 0)
    shown = [_counts(by, name, groups[name]) for name in nlargest(SHOWN, scores, key=scores.__getitem__)]
    if by is GroupBy.RUN:
        runs = Run.objects.select_related("owner").in_bulk([counts.example for counts in shown])
        shown = [
            replace(t, run=runs[t.example], name=runs[t.example].name) for t in shown if t.example in runs
        ]
    return SourceList(shown, len(groups), is_windowed=WINDOW in map(len, kinds))


def _counts(by: GroupBy, name: str, rows: list[_Row]) -> SourceCounts:
    statuses = Counter(row.status for row in rows)
    least_trusted = min(rows, key=attrgetter("source_trusted"))
    return SourceCounts(
        name=name,
        example=UUID(name if by is GroupBy.RUN else rows[0].id),
        source_type=least_trusted.source_type,
        source_trusted=least_trusted.source_trusted,
        last_at=datetime.fromisoformat(rows[0].at).replace(tzinfo=UTC),
        refused=statuses.pop(_REFUSED, 0),
        proposed=statuses.pop(_PROPOSED, 0),
        repeated=statuses.pop(_REPEATED, 0),
        blamed=statuses.pop(_BLAMED, 0),
        statuses=statuses,
        owners=len({row.owner_id for row in rows if row.owner_id}),
    )


def _latest(rows: QuerySet[Any], by: GroupBy, words: str, at: str, status: Combinable) -> list[_Row]:
    rows = rows.filter(by.is_set)
    if by is GroupBy.RUN and words:
        rows = rows.filter(run__in=Run.objects.filter(containing(words, "name")))
    elif words:
        words = words if by is GroupBy.REF else bare_address(words)
        words = words.rpartition("@")[2] if by is GroupBy.DOMAIN else words
        rows = rows.filter(containing(words, by.column, *(["source_sender"] if by is GroupBy.SENDER else [])))
    as_text = (Cast(column, TextField()) for column in ("pk", by.column, "owner_id", at))
    latest = rows.order_by("-pk").values_list(*as_text, "source_type", "source_trusted", status)
    return list(map(_Row._make, latest[:WINDOW]))
