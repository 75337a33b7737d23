"""The work in order of likely harm, and the part of it that fits in the team's day.

An item is one decision: a customer's card, a group, or a draft or dispute on its own.
"""

import heapq
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import count, islice
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Invalid
from memadmin.models import (
    AuditEvent,
    Feedback,
    Memory,
    MemoryQuerySet,
    QueueSettings,
    Reservation,
    SpotCheck,
    Transition,
)
from memadmin.review.claims.groups import Alike, Group, groups_to_decide
from memadmin.review.claims.harm import WAITS, harm_of
from memadmin.review.claims.queue import QueueFilter, QueueTab, filter_queue, reserve_all
from memadmin.review.nav_counts import get_nav_counts
from memadmin.review.triage import spot_checks
from memadmin.store.conflicts.resolve import Answer, of_newer, open_questions

MOST_CAPACITY = 100_000
# One place in this many goes to the risky claim or the question that has waited longest, past OVERDUE.
OVERDUE_EVERY, OVERDUE = 5, timedelta(days=2)
SPOT_CHECK_SHARE = 0.25
# Bad runs also get the places that nothing else can fill.
BAD_RUN_SHARE = 0.5
DECISIONS = (
    *(Action.CARD_DECIDE, Action.CLAIM_APPROVE, Action.CLAIM_REJECT, Action.CLAIM_ASK),
    *(answer.action for answer in Answer),
)
_CHUNK = 50
_FIELDS = (
    *("owner", "risk", "queued", "restricted", "outdated_by", "subject", "path", "digest", "written_at"),
    *("status_at", "source_address", "source_type", "source_trusted"),
)


class ItemKind(StrEnum):
    CARD = "card"
    GROUP = "group"
    ALONE = "alone"


class Why(StrEnum):
    DISPUTED = "disputed"
    HANDED = "handed"
    OVERDUE = "overdue"
    HARM = "harm"


@dataclass(frozen=True)
class Item:
    # The claim or question that earned the item its place, with only the fields that rank it.
    memory: Memory
    why: Why
    group: Group | None = None
    harm: float = 0

    @property
    def kind(self) -> ItemKind:
        if self.group:
            return ItemKind.GROUP
        is_alone = self.memory.queued and (self.memory.restricted or self.memory.is_page)
        return ItemKind.ALONE if is_alone else ItemKind.CARD

    @property
    def id(self) -> UUID:
        return self.memory.owner_id if self.kind is ItemKind.CARD else self.memory.pk


@dataclass(frozen=True)
class Today:
    # None if the team has set none.
    capacity: int | None
    made: int = 0
    # Places that are kept for each kind of work that is not ranked, and has a screen of its own.
    kept: dict[str, int] = field(default_factory=dict)

    @property
    def left(self) -> int:
        return max(0, (self.capacity or 0) - self.made)

    @property
    def places(self) -> int | None:
        """How many items of the ranking belong to today."""
        return None if self.capacity is None else self.left - sum(self.kept.values())


def get_today(actor: Actor) -> Today:
    actor.require_staff()
    settings, checks = QueueSettings.objects.first(), spot_checks.waiting(actor).count()
    bad_runs = Feedback.objects.waiting().count()
    if settings is None or (capacity := settings.daily_capacity) is None:
        return Today(None, kept=_kept(checks, bad_runs))
    local = actor.now().astimezone(ZoneInfo(settings.time_zone))
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    checked = SpotCheck.objects.filter(answered_at__gte=midnight).count()
    looked_into = Feedback.objects.filter(decided_at__gte=midnight).count()
    made = _count_decisions(midnight) + checked + looked_into
    left = max(0, capacity - made)
    checks = max(0, min(checks, math.ceil(capacity * SPOT_CHECK_SHARE) - checked))
    if bad_runs > (share := max(0, math.ceil(capacity * BAD_RUN_SHARE) - looked_into)):
        counts = get_nav_counts(actor)
        bad_runs = min(bad_runs, max(share, left - checks - counts.claims - counts.questions))
    bad_runs = min(bad_runs, left)
    return Today(capacity, made, _kept(min(checks, left - bad_runs), bad_runs))


def _kept(checks: int, bad_runs: int) -> dict[str, int]:
    return {"spot_checks": checks} | ({"bad_runs": bad_runs} if bad_runs else {})


@transaction.atomic
def set_capacity(actor: Actor, capacity: int | None, time_zone: str = "UTC") -> None:
    """None turns Today off. The day starts at midnight in `time_zone`."""
    actor.require_admin()
    if capacity is not None and not 1 <= capacity <= MOST_CAPACITY:
        raise Invalid(f"The daily capacity must be from 1 to {MOST_CAPACITY:,} decisions.")
    values = {"daily_capacity": capacity, "time_zone": ZoneInfo(time_zone).key}
    QueueSettings.objects.update_or_create(pk=1, defaults=values)
    record(actor, Action.QUEUE_SET_CAPACITY, capacity=capacity)


def todays_items(actor: Actor, today: Today) -> Iterator[Item]:
    """Read lazily. A dispute hides a memory until it is decided, so it is included even when the day is full."""
    ranking, taken = _Ranking(actor), 0
    for item in ranking.disputes():
        taken += 1
        yield item
    places = None if today.places is None else max(0, today.places - taken)
    yield from islice(ranking.others(today.made + taken), places)


def reserve_next_item(actor: Actor, today: Today, passed: Collection[UUID] = ()) -> Item | None:
    """The first of today's items that no colleague has open, and that is not among the ids in `passed`."""
    for item in todays_items(actor, today):
        if item.id not in passed and (not actor.can_review or reserve_all(actor, [item.memory]) is None):
            return item
    return None


def _count_decisions(since: datetime) -> int:
    events = AuditEvent.objects.filter(action__in=DECISIONS, at__gte=since, actor_kind=ActorKind.STAFF)
    undone = Transition.objects.filter(operation=OuterRef("operation"), cancelled=True)
    return events.exclude(Exists(undone)).values("operation").distinct().count()


class _Ranking:
    """Merges lists that each have an index in their order, so its cost follows the number of items read."""

    def __init__(self, actor: Actor) -> None:
        self.actor, self.now = actor, actor.now()
        self.taken: set[Group | UUID] = set()
        handed = Reservation.objects.filter(memory=OuterRef("pk"), until__gt=self.now).exclude(handed_by=None)
        self.colleagues = Exists(handed.exclude(staff_id=actor.staff_id or 0))

    def disputes(self) -> Iterator[Item]:
        rows = filter_queue(self.actor, QueueFilter(QueueTab.DISPUTED)).order_by("written_at", "pk")
        return filter(self._take, self._read(rows, Why.DISPUTED))

    def others(self, position: int) -> Iterator[Item]:
        """`position` counts from the start of the day, so the overdue get their turn as the top is worked off."""
        rows = Memory.objects.visible_to(self.actor).unexpired(self.now)
        claims, before = rows.filter(queued=True), self.now - OVERDUE
        questions = open_questions(rows, self.now).select_related(None).order_by("pk")
        recalled = rows.filter(WAITS, recall_score__harm__gt=0).annotate(harm=F("recall_score__harm"))
        recalled = recalled.exclude(outdated_by__expires_at__lte=self.now)
        by_harm = (recalled.order_by("-harm"), claims.order_by("-risk", "written_at", "pk"), questions)
        by_age = (
            claims.filter(risk__gt=0, written_at__lt=before).order_by("written_at", "pk"),
            questions.alias(asked=of_newer("status_at")).filter(written_at__lt=before, asked__lt=before),
        )
        harmful = heapq.merge(*(self._read(each, Why.HARM) for each in by_harm), key=lambda item: -item.harm)
        overdue = heapq.merge(
            *(self._read(each, Why.OVERDUE) for each in by_age), key=lambda item: item.memory.written_at
        )
        handed = filter_queue(self.actor, QueueFilter(QueueTab.MINE)).order_by("written_at", "pk")
        # A triage rule can hand over any number, so its claims take their turn by harm.
        yield from filter(self._take, self._read(handed.filter(reservation__by_rule=False), Why.HANDED))
        for place in count(position + 1):
            item = next(filter(self._take, overdue), None) if place % OVERDUE_EVERY == 0 else None
            if not (item := item or next(filter(self._take, harmful), None)):
                return
            yield item

    def _read(self, rows: MemoryQuerySet, why: Why) -> Iterator[Item]:
        """Chunks double in size, and leave out the groups that have been taken: one sender may have thousands."""
        rows = rows.exclude(self.colleagues).only(*_FIELDS)
        read: set[UUID] = set()
        while True:
            unread = rows.exclude(pk__in=read) if read else rows
            chunk = list(unread.exclude(self._in_taken_group())[: _CHUNK + len(read)])
            groups = groups_to_decide(self.actor, chunk) if why is not Why.HANDED else {}
            for row in chunk:
                yield Item(row, why, groups.get(row.pk), getattr(row, "harm", harm_of(row)))
            if len(chunk) < _CHUNK + len(read):
                return
            read.update(row.pk for row in chunk)

    def _in_taken_group(self) -> Q:
        if not (groups := [key for key in self.taken if isinstance(key, Group)]):
            return Q()
        alike = (Q(**{f"{by.column}__in": [each.value for each in groups if each.by is by]}) for by in Alike)
        return Q(*alike, _connector=Q.OR) & Q(queued=True, restricted=False)

    def _take(self, item: Item) -> bool:
        """Whether no earlier item covers this one."""
        key = item.group or item.id
        if key in self.taken:
            return False
        self.taken.add(key)
        return True
