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

_KINDS = {
    "fact_days": Q(kind=Kind.SEMANTIC, path=""),
    "page_days": Q(kind=Kind.SEMANTIC) & ~Q(path=""),
    "episode_days": Q(kind=Kind.EPISODIC),
    "note_days": Q(kind=Kind.WORKING),
}
# The rows that each of the policy's lifetimes governs.
GOVERNED = {
    "fact_days": _KINDS["fact_days"] & Q(status=Status.ACTIVE),
    "page_days": _KINDS["page_days"] & Q(status=Status.ACTIVE),
    "episode_days": _KINDS["episode_days"] & Q(status__in=LIVE_STATUSES),
    "note_days": _KINDS["note_days"] & Q(status__in=LIVE_STATUSES),
    "claim_days": Q(kind=Kind.SEMANTIC, status=Status.CLAIMED),
}
# Revoking, undoing or restoring makes these active again with the date that they have.
_MAY_RETURN = Q(status__in=(Status.SUPERSEDED, Status.RETRACTED), confirmed_at__isnull=False)
# A pinned row never expires, and a date that the writer named stands in for the policy's, except on a claim.
_FOLLOWS_POLICY = Q(pinned=False) & (Q(fixed_expiry=None) | Q(status=Status.CLAIMED))


def past_lifetime(lifetime: str, days: int, now: datetime) -> Q:
    """The rows that a lifetime of so many days would end at once."""
    since = now - timedelta(days=days)
    began = Q(status=Status.ACTIVE, confirmed_at__lte=since) | Q(status=Status.CLAIMED, status_at__lte=since)
    return GOVERNED[lifetime] & _FOLLOWS_POLICY & began


def update_expiry_dates(change: Change, lifetimes: Collection[str]) -> int:
    """Returns how many live rows were given a date. The owner's counters are recomputed in any case."""
    change.flush()
    own = Memory.objects.filter(_FOLLOWS_POLICY, owner=change.owner)
    count = sum(
        own.filter(GOVERNED[name]).update(expires_at=_expiry(change.policy, name, change.now))
        for name in lifetimes
    )
    for name in _KINDS.keys() & lifetimes:
        waiting = own.filter(_MAY_RETURN, _KINDS[name]).exclude(expires_at__lte=change.now)
        waiting.update(expires_at=_expiry(change.policy, name, change.now))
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
    began = Case(When(status=Status.CLAIMED, then=F("status_at")), default=F("confirmed_at"))
    # Never in the past: history is purged by its age, and these rows must stay restorable for the full term.
    due = Greatest(began + timedelta(days=days), Value(now), output_field=DateTimeField())
    return Least(due, Coalesce("fixed_expiry", due), output_field=DateTimeField())
