"""The Overview's figures: claims arrived and decided by day, and each reviewer's record."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median
from typing import Any

from django.core.cache import cache
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Kind, Status
from memadmin.core.text.days import start_of
from memadmin.models import Memory, Staff, Transition

DAYS = 30
# Reviewers' figures are taken from this many of the latest decisions.
DECISIONS_READ = 5_000
# Past this many claims in the period, counting is slow enough to be worth caching for a few minutes.
BUSY, CACHE_SECONDS = 1_000, 300
# This approval rate, over at least this many decisions, suggests that claims are approved unread.
MIN_DECISIONS, SUSPICIOUS_RATE = 20, 0.98


@dataclass(frozen=True)
class Day:
    date: date
    arrived: int
    approved: int
    rejected: int
    expired: int

    @property
    def decided(self) -> int:
        return self.approved + self.rejected


@dataclass(frozen=True)
class ReviewerRecord:
    staff: Staff
    decisions: int
    approved: int
    median_seconds: float

    @property
    def approval_percent(self) -> int:
        return round(100 * self.approved / self.decisions)

    @property
    def approves_nearly_all(self) -> bool:
        return self.decisions >= MIN_DECISIONS and self.approved / self.decisions >= SUSPICIOUS_RATE


@dataclass(frozen=True)
class Trend:
    days: list[Day]
    reviewers: list[ReviewerRecord]
    reviewers_capped: bool
    counted_at: datetime

    @property
    def totals(self) -> dict[str, int]:
        names = ("arrived", "approved", "rejected", "expired", "decided")
        return {name: sum(getattr(day, name) for day in self.days) for name in names}

    @property
    def is_busy(self) -> bool:
        return self.totals["arrived"] + self.totals["decided"] > BUSY


def trend(actor: Actor) -> Trend:
    actor.require_staff()
    zone = timezone.get_current_timezone()
    cache_key = f"{__name__}:{zone}"
    if cached := cache.get(cache_key):
        return cached
    now = actor.now()
    first = now.astimezone(zone).date() - timedelta(days=DAYS - 1)
    steps = Transition.objects.filter(at__gte=start_of(first, zone), memory__kind=Kind.SEMANTIC)
    exits = steps.filter(from_status=Status.CLAIMED, cancelled=False)
    counted = Trend(_days(first, steps, exits, now), *_reviewers(exits), counted_at=now)
    if counted.is_busy:
        cache.set(cache_key, counted, CACHE_SECONDS)
    return counted


def _approvals() -> Q:
    """A claim that is reworded on approval is superseded by the new wording. So are its rivals: count one."""
    same_decision = Transition.objects.filter(
        Q(to_status=Status.ACTIVE) | Q(to_status=Status.SUPERSEDED, pk__lt=OuterRef("pk")),
        from_status=Status.CLAIMED,
        operation=OuterRef("operation"),
        memory__chain=OuterRef("memory__chain"),
    )
    reworded = Q(~Exists(same_decision), to_status=Status.SUPERSEDED, action=Action.CLAIM_APPROVE)
    return Q(to_status=Status.ACTIVE) | reworded


def _by_day(rows: QuerySet[Any], field: str = "at") -> Counter[date]:
    days = rows.annotate(day=TruncDate(field)).values_list("day").annotate(Count("pk"))
    return Counter(dict(days.order_by()))


def _days(first: date, steps: QuerySet[Transition], exits: QuerySet[Transition], now: datetime) -> list[Day]:
    arrived = _by_day(steps.filter(from_status="", to_status=Status.CLAIMED))
    approved = _by_day(exits.filter(_approvals()))
    rejected = _by_day(exits.filter(to_status=Status.REJECTED))
    expired = _by_day(exits.filter(to_status=Status.EXPIRED))
    # A claim expires by the clock, but gets its transition only at its owner's next write or upkeep.
    unmarked = Memory.objects.overdue(now).filter(
        Q(queued=True) | Q(asked_at__isnull=False), status=Status.CLAIMED
    )
    expired += _by_day(unmarked, "expires_at")
    dates = (first + timedelta(days=offset) for offset in range(DAYS))
    return [Day(day, arrived[day], approved[day], rejected[day], expired[day]) for day in dates]


def _reviewers(exits: QuerySet[Transition]) -> tuple[list[ReviewerRecord], bool]:
    decisions = exits.filter(_approvals() | Q(to_status=Status.REJECTED), actor_kind=ActorKind.STAFF)
    fields = ("actor_id", "to_status", "at", "memory__written_at")
    latest = list(decisions.order_by("-at").values_list(*fields)[: DECISIONS_READ + 1])
    waits: dict[int, list[float]] = defaultdict(list)
    approvals: Counter[int] = Counter()
    for staff_id, outcome, decided_at, arrived_at in latest[:DECISIONS_READ]:
        waits[int(staff_id)].append((decided_at - arrived_at).total_seconds())
        approvals[int(staff_id)] += outcome != Status.REJECTED
    records = [
        ReviewerRecord(staff, len(waits[staff.pk]), approvals[staff.pk], median(waits[staff.pk]))
        for staff in Staff.objects.filter(pk__in=waits).only("name", "email").order_by("name")
    ]
    return sorted(records, key=lambda each: -each.decisions), len(latest) > DECISIONS_READ
