"""Moves stored expiry dates to where a new policy puts them."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, DateTimeField, F, Q, Value, When
from django.db.models.functions import Coalesce, Greatest, Least

from memadmin.core.enums import LIVE_STATUSES, Kind, Status
from memadmin.core.policy import Policy
from memadmin.models import Memory
from memadmin.recall.cache import versions
from memadmin.store.change import Change
from memadmin.store.derived import owner_counters

_ACTIVE_SEMANTIC = Q(kind=Kind.SEMANTIC, status=Status.ACTIVE)
# The rows that each of the policy's lifetimes governs.
GOVERNED = {
    "fact_days": _ACTIVE_SEMANTIC & Q(path=""),
    "page_days": _ACTIVE_SEMANTIC & ~Q(path=""),
    "episode_days": Q(kind=Kind.EPISODIC, status__in=LIVE_STATUSES),
    "note_days": Q(kind=Kind.WORKING, status__in=LIVE_STATUSES),
    "claim_days": Q(kind=Kind.SEMANTIC, status=Status.CLAIMED),
}
# A pinned row never expires, and a date that the writer named stands in for the policy's, except on a claim.
_FOLLOWS_POLICY = Q(pinned=False) & (Q(fixed_expiry=None) | Q(status=Status.CLAIMED))


def past_lifetime(lifetime: str, days: int, now: datetime) -> Q:
    """The rows that a lifetime of so many days would end at once."""
    since = now - timedelta(days=days)
    began = Q(status=Status.ACTIVE, confirmed_at__lte=since) | Q(status=Status.CLAIMED, status_at__lte=since)
    return GOVERNED[lifetime] & _FOLLOWS_POLICY & began


def update_expiry_dates(change: Change, lifetimes: Collection[str]) -> int:
    """Returns how many rows were given a date. The owner's counters are recomputed in any case."""
    change.flush()
    own = Memory.objects.filter(_FOLLOWS_POLICY, owner=change.owner)
    count = sum(
        own.filter(GOVERNED[name]).update(expires_at=_expiry(change.policy, name, change.now))
        for name in lifetimes
    )
    # Not `change.recount()`, which would show every owner as changed just now.
    owner_counters.recount(change.owner)
    owner_counters.remeasure(change.owner, change.policy, change.now)
    change.owner.recent_changes = versions.new_token()
    change.owner.save(update_fields=[*owner_counters.COUNTER_FIELDS, *versions.VERSION_FIELDS])
    return count


def _expiry(policy: Policy, lifetime: str, now: datetime) -> Any:
    days = getattr(policy, lifetime)
    if days is None:
        return F("fixed_expiry")
    began = Case(When(status=Status.ACTIVE, then=F("confirmed_at")), default=F("status_at"))
    # Never in the past: history is purged by its age, and these rows must stay restorable for the full term.
    due = Greatest(began + timedelta(days=days), Value(now), output_field=DateTimeField())
    return Least(due, Coalesce("fixed_expiry", due), output_field=DateTimeField())
