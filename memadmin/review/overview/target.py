"""The team's target for how soon claims are decided, and how the last week measures up to it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, F, Q

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Status
from memadmin.core.errors import Invalid
from memadmin.models import Memory, ReviewTarget
from memadmin.review.overview import steps

PERIOD = timedelta(days=7)
MOST_HOURS = 30 * 24


@dataclass(frozen=True)
class Pace:
    on_time: int
    # Decided after the target's hours, or left to expire.
    late: int
    # Still waiting past them, however old. Leaving the hard ones alone must not improve the figure.
    overdue: int
    target_percent: int

    @property
    def total(self) -> int:
        return self.on_time + self.late + self.overdue

    @property
    def percent(self) -> int:
        """Rounded down, so that a miss never reads as the target."""
        return 100 * self.on_time // self.total if self.total else 100

    @property
    def is_on_target(self) -> bool:
        return self.percent >= self.target_percent


def get_target() -> ReviewTarget:
    return ReviewTarget.objects.first() or ReviewTarget()


@transaction.atomic
def set_target(actor: Actor, *, percent: int, hours: int, risky_only: bool) -> None:
    actor.require_admin()
    if not (1 <= percent <= 100 and 1 <= hours <= MOST_HOURS):
        raise Invalid(f"A target is from 1 to 100% of claims, within 1 to {MOST_HOURS} hours.")
    values = {"percent": percent, "hours": hours, "risky_only": risky_only}
    ReviewTarget.objects.update_or_create(pk=1, defaults=values)
    record(actor, Action.QUEUE_SET_TARGET, percent=percent, hours=hours, risky_only=risky_only)


def pace_against(target: ReviewTarget, now: datetime) -> Pace:
    """Only claims in the staff's queue count. Putting one to the customer is their decision on it."""
    allowed, least_risk = timedelta(hours=target.hours), int(target.risky_only)
    # A step that clears one of these marks keeps it in `before`.
    was_queued = Q(memory__asked_at=None) & ~Q(before__has_any_keys=["asked_at", "set_aside"])
    ended = ~Q(to_status=Status.CLAIMED) & was_queued
    exits = steps.steps_of_claims(now - PERIOD).filter(ended | Q(action=Action.CLAIM_ASK))
    by_staff, in_time = Q(actor_kind=ActorKind.STAFF), Q(at__lte=F("memory__written_at") + allowed)
    lapsed = Q(to_status=Status.EXPIRED)
    counts = exits.filter(by_staff | lapsed, memory__risk__gte=least_risk).aggregate(
        on_time=Count("pk", filter=in_time & ~lapsed), late=Count("pk", filter=~in_time)
    )
    waiting = Memory.objects.filter(queued=True, status=Status.CLAIMED, risk__gte=least_risk)
    # A claim expires by the clock, but gets its transition only at its owner's next write or upkeep.
    unmarked = Q(expires_at__range=(now - PERIOD, now), expires_at__gt=F("written_at") + allowed)
    overdue = waiting.unexpired(now).filter(written_at__lt=now - allowed).count()
    return Pace(counts["on_time"], counts["late"] + waiting.filter(unmarked).count(), overdue, target.percent)
