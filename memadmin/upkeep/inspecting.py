"""Runs every check on one owner."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from memadmin import core
from memadmin.core.policy import Policy
from memadmin.models.owners import Owner
from memadmin.models.upkeep import Finding, UpkeepState
from memadmin.upkeep import checks
from memadmin.upkeep.checks import agreement, cold, links, sizes, wording
from memadmin.upkeep.stock import Fault, Row, Stock

_CLOCK_SKEW = timedelta(minutes=5)
_WHOLE_STOCK_CHECKS = (
    sizes.over_budget,
    agreement.conflicts,
    links.dangling_links,
    links.orphan_pages,
    agreement.duplicates,
    sizes.oversized_pages,
    sizes.over_logging,
)


@dataclass(frozen=True, slots=True)
class Inspection:
    faults: list[Fault]
    due_at: datetime | None
    seen_change: datetime
    checked_with: str
    # The rows whose wording has no fault.
    sound: frozenset[Row]


def signature(policy: Policy) -> str:
    """Changes with the policy and with any upgrade of the checks or their patterns, so that all are read afresh."""
    return hashlib.sha256(_source_digest() + repr(policy).encode()).hexdigest()[:16]


@cache
def _source_digest() -> bytes:
    files = sorted(file for package in (core, checks) for file in Path(package.__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def inspect(
    owner: Owner, policy: Policy, now: datetime, *, afresh: bool = False, earlier: Inspection | None = None
) -> Inspection:
    """`earlier` is an inspection that a write overtook, whose slow work need not be repeated."""
    stock, checked_with = Stock(owner, policy, now), signature(policy)
    unread = stock.rows if afresh else _not_known_sound(stock, checked_with)
    if earlier and earlier.checked_with == checked_with:
        unread = [row for row in unread if row not in earlier.sound]
    faults = list(wording.faults_of(stock, unread))
    sound = frozenset(unread).difference(fault.memories[0] for fault in faults)
    faults += [fault for check in _WHOLE_STOCK_CHECKS for fault in check(stock)]
    cold_faults, due_at = cold.cold(stock)
    return Inspection(faults + cold_faults, due_at, owner.changed_at, checked_with, sound)


def _not_known_sound(stock: Stock, checked_with: str) -> list[Row]:
    owner = stock.owner
    state = UpkeepState.objects.filter(owner=owner, checked_with=checked_with).first()
    if state is None or state.seen_change is None or state.seen_change > owner.changed_at:
        return stock.rows
    stepped = owner.transitions.filter(at__gt=state.seen_change - _CLOCK_SKEW).values_list(
        "memory", flat=True
    )
    faulty = Finding.objects.filter(owner=owner, kind__in=wording.KINDS).values_list("memory", flat=True)
    wanted = {*stepped, *faulty}
    return [row for row in stock.rows if row.id in wanted]
