"""Owners, and what is remembered about one, as staff look them up."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from memadmin.access.lookups import get_owner
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.models import AuditEvent, Memory, MemoryQuerySet, Owner

# Views of one owner within this time are audited once, since paging and sorting make dozens.
VIEW_WINDOW = timedelta(minutes=15)

OWNER_GROUPS = {
    "waiting": Q(queued_count__gt=0),
    "over": Q(load__gt=1),
    "hidden": Q(paused_at__isnull=False) | Q(held_at__isnull=False),
}


def find_owners(actor: Actor, words: str = "", group: str = "") -> QuerySet[Owner]:
    """If nobody matches every word, some of the words may still be a name."""
    everyone = Owner.objects.visible_to(actor)
    found = everyone.matching(words)
    if len(words.split()) > 1 and not found.exists():
        found = everyone.named_in(words)
    owners = found.filter(OWNER_GROUPS.get(group, Q()))
    if group != "waiting":
        return owners
    # The counter still includes claims that have expired since the owner's last write.
    waiting = Memory.objects.filter(owner=OuterRef("pk"), queued=True).unexpired(actor.now())
    return owners.filter(Q(next_expiry_at__gt=actor.now()) | Exists(waiting))


def view_owner(actor: Actor, owner_id: UUID) -> Owner:
    owner = get_owner(actor, owner_id)
    record_owner_view(actor, owner)
    return owner


def record_owner_view(actor: Actor, owner: Owner) -> None:
    """Log that a member of staff looked at an owner's memories."""
    actor.require_staff()
    views = AuditEvent.objects.filter(action=Action.OWNER_OPEN, actor_kind=actor.kind, actor_id=actor.id)
    if not views.filter(owner_id=owner.pk, at__gt=actor.now() - VIEW_WINDOW).exists():
        record(actor, Action.OWNER_OPEN, owner=owner)


def memories_of(actor: Actor, owner: Owner) -> MemoryQuerySet:
    return Memory.objects.visible_to(actor).filter(owner=owner)


def status_counts(owners: Collection[Owner], now: datetime) -> dict[UUID, dict[str, int]]:
    """Each owner's stored counts, corrected for what has expired since their last write."""
    counts = {owner.pk: {s.value: getattr(owner, f"{s}_count") for s in Status} for owner in owners}
    due = [owner for owner in owners if owner.has_overdue(now)]
    if not due:
        return counts
    overdue = Memory.objects.filter(owner__in=due).overdue(now)
    for owner_id, status, count in overdue.values_list("owner", "status").annotate(Count("pk")).order_by():
        counts[owner_id][status] -= count
        counts[owner_id][Status.EXPIRED] += count
    return counts
