"""Counts the last 30 days, by day and by reviewer, and keeps the result for a store where that is slow."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median
from typing import Any
from zoneinfo import ZoneInfo

from django.core.cache import cache
from django.db import connection
from django.db.models import Count, IntegerField, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Status
from memadmin.core.text.days import start_of
from memadmin.models import Memory, ReviewTarget, Staff
from memadmin.review.overview import steps
from memadmin.review.overview.settled import Settled, set_aside_by_rules, settled_since
from memadmin.review.overview.target import Pace, get_target, pace_against
from memadmin.review.overview.workload import Workload, workload_since

DAYS = 30
# Reviewers' figures are taken from this many of the latest decisions.
DECISIONS_READ = 5_000
# Past this many arrivals, decisions and overdue claims, the figures are cached, and a job keeps them fresh.
BUSY, CACHE_SECONDS = 2_000, 1_800
# The job counts for the last few time zones in which somebody had to wait.
_ZONES, _MOST_ZONES = f"{__name__}:zones", 4
# This approval rate, over at least this many decisions, suggests that claims are approved unread.
MIN_DECISIONS, SUSPICIOUS_RATE = 20, 0.98


@dataclass(frozen=True)
class Day:
    date: date
    arrived: int
    approved: int
    rejected: int
    expired: int
    by_rules: int

    @property
    def decided(self) -> int:
        return self.approved + self.rejected + self.by_rules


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
    settled: list[Settled]
    workload: Workload
    pace: Pace
    counted_at: datetime

    @property
    def totals(self) -> dict[str, int]:
        names = ("arrived", "approved", "rejected", "expired", "by_rules", "decided")
        return {name: sum(getattr(day, name) for day in self.days) for name in names}

    @property
    def is_busy(self) -> bool:
        return self.totals["arrived"] + self.totals["decided"] + self.pace.overdue > BUSY


def trend(actor: Actor) -> Trend:
    """Days are those of the current time zone."""
    actor.require_staff()
    zone, target, now = timezone.get_current_timezone_name(), get_target(), actor.now()
    if cached := cache.get(_cache_key(zone, target)):
        return cached
    counted = _count(zone, target, now)
    if counted.is_busy:
        cache.set(_ZONES, list(dict.fromkeys([zone, *cache.get(_ZONES, [])]))[:_MOST_ZONES], None)
    return counted


def refresh_trends(actor: Actor) -> None:
    """A scheduled job, so that nobody waits for a big store to be counted."""
    actor.require_admin()
    for zone in cache.get(_ZONES, []):
        _count(zone, get_target(), actor.now())


def _cache_key(zone: str, target: ReviewTarget) -> str:
    return f"{__name__}:{zone}:{target.percent}:{target.hours}:{target.risky_only}"


def _count(zone: str, target: ReviewTarget, now: datetime) -> Trend:
    today = now.astimezone(ZoneInfo(zone)).date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    starts = {day: start_of(day, ZoneInfo(zone)) for day in dates}
    days, since = _days(starts, now), starts[dates[0]]
    counted = Trend(
        days, *_reviewers(since), settled_since(since), workload_since(since), pace_against(target, now), now
    )
    if counted.is_busy:
        cache.set(_cache_key(zone, target), counted, CACHE_SECONDS)
    else:
        cache.delete(_cache_key(zone, target))
    return counted


def _days(starts: dict[date, datetime], now: datetime) -> list[Day]:
    since, *midnights = starts.values()

    def by_day(rows: QuerySet[Any], field: str = "at") -> Counter[int]:
        # Not TruncDate, which SQLite runs in Python: that doubles the time of the whole count.
        column = f'"{rows.model._meta.db_table}"."{field}"'
        tests = " ".join(f"WHEN {column} < %s THEN {place}" for place in range(DAYS - 1))
        bounds = [connection.ops.adapt_datetimefield_value(moment) for moment in midnights]
        place = RawSQL(f"CASE {tests} ELSE {DAYS - 1} END", bounds, IntegerField())
        return Counter(dict(rows.annotate(day=place).values_list("day").annotate(Count("pk")).order_by()))

    exits = steps.steps_of_claims(since)
    by_people = exits.filter(steps.decided()).exclude(steps.BY_RULE)
    # Nobody was to decide a claim that a triage rule had set aside.
    expired = by_day(exits.filter(to_status=Status.EXPIRED).exclude(before__has_key="set_aside"))
    # A claim expires by the clock, but gets its transition only at its owner's next write or upkeep.
    unmarked = Memory.objects.overdue(now).filter(status=Status.CLAIMED, expires_at__gte=since)
    expired += by_day(unmarked.filter(queued=True), "expires_at")
    expired += by_day(unmarked.filter(asked_at__isnull=False, queued=False), "expires_at")
    series = (
        by_day(steps.arrivals(since)),
        by_day(by_people.exclude(steps.REJECTED)),
        by_day(by_people.filter(steps.REJECTED)),
        expired,
        by_day(exits.filter(steps.BY_RULE, to_status=Status.ACTIVE)) + by_day(set_aside_by_rules(since)),
    )
    return [Day(day, *(counts[place] for counts in series)) for place, day in enumerate(starts)]


def _reviewers(since: datetime) -> tuple[list[ReviewerRecord], bool]:
    decisions = (
        steps.steps_of_claims(since)
        .filter(steps.decided(), actor_kind=ActorKind.STAFF)
        .exclude(steps.BY_RULE)
    )
    fields: tuple[Any, ...] = ("actor_id", steps.REJECTED, "at", "memory__written_at")
    latest = list(decisions.order_by("-at").values_list(*fields)[: DECISIONS_READ + 1])
    waits: dict[int, list[float]] = defaultdict(list)
    approvals: Counter[int] = Counter()
    for staff_id, is_rejected, decided_at, arrived_at in latest[:DECISIONS_READ]:
        waits[int(staff_id)].append((decided_at - arrived_at).total_seconds())
        approvals[int(staff_id)] += not is_rejected
    records = [
        ReviewerRecord(staff, len(waits[staff.pk]), approvals[staff.pk], median(waits[staff.pk]))
        for staff in Staff.objects.filter(pk__in=waits).only("name", "email").order_by("name")
    ]
    return sorted(records, key=lambda each: -each.decisions), len(latest) > DECISIONS_READ
