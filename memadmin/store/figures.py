"""An owner's stored counts and index load."""

from datetime import datetime

from django.db.models import Count, Min, Q

from memadmin.core.policy import Policy
from memadmin.core.vocabulary import STANDING, Status
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.recall.index import measure_index

FIGURE_FIELDS = (
    *(f"{status}_count" for status in Status),
    "queued_count",
    "page_count",
    "lines_total",
    "lines_loaded",
    "size_total",
    "size_loaded",
    "load",
    "next_expiry_at",
    "changed_at",
)


def count(owner: Owner, memory: Memory, sign: int) -> None:
    """Add a row to its owner's figures, or with -1 take it out."""
    name = f"{memory.status}_count"
    setattr(owner, name, getattr(owner, name) + sign)
    owner.queued_count += sign * memory.queued
    owner.page_count += sign * (memory.is_page and memory.status == Status.ACTIVE)
    if sign > 0 and memory.status in STANDING and memory.expires_at:
        owner.next_expiry_at = min(memory.expires_at, owner.next_expiry_at or memory.expires_at)


def recount(owner: Owner) -> None:
    figures = Memory.objects.filter(owner=owner).aggregate(
        **{f"{status}_count": Count("id", filter=Q(status=status)) for status in Status},
        queued_count=Count("id", filter=Q(queued=True)),
        page_count=Count("id", filter=Q(status=Status.ACTIVE) & ~Q(path="")),
        next_expiry_at=Min("expires_at", filter=Q(status__in=STANDING)),
    )
    for name, value in figures.items():
        setattr(owner, name, value)


def remeasure(owner: Owner, policy: Policy, now: datetime) -> None:
    load = measure_index(owner, policy, now)
    owner.lines_total, owner.lines_loaded = load.lines_total, load.lines_loaded
    owner.size_total, owner.size_loaded = load.size_total, load.size_loaded
    owner.load = load.share(policy.budget)
