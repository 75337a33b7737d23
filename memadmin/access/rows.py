"""The rows that an actor may reach. Permission is a filter: what it leaves out is not found."""

from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.core.vocabulary import STANDING, ActorKind, Kind, Status
from memadmin.models import sql
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner

NO_SUCH_MEMORY = "There is no such memory. It may have been erased, or belong to another owner."


def parse_id(raw: UUID | str, missing: str) -> UUID:
    """Ids are opaque, so a malformed one is simply not found."""
    try:
        return raw if isinstance(raw, UUID) else UUID(raw)
    except ValueError:
        raise NotFound(missing) from None


def unexpired(now: datetime) -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=now)


def with_status(status: str, now: datetime) -> Q:
    """Rows that have a status by the clock, whether or not their expiry has been marked yet."""
    if status in STANDING:
        return Q(status=status) & unexpired(now)
    if status == Status.EXPIRED:
        return Q(status=status) | Q(status__in=STANDING, expires_at__lte=now)
    return Q(status=status)


def readable_by_agents(owner: Owner, now: datetime) -> QuerySet[Memory]:
    """Active rows and claimed facts. Drafts and working notes reach only their own run or task."""
    if owner.hidden_from_agents:
        return Memory.objects.none()
    standing = Q(status=Status.ACTIVE) | Q(status=Status.CLAIMED, path="")
    return Memory.objects.filter(standing, unexpired(now), owner=owner, restricted=False).exclude(
        kind=Kind.WORKING
    )


def owners_for(actor: Actor) -> QuerySet[Owner]:
    """For people: staff see every owner, and an owner sees themselves."""
    if actor.kind is ActorKind.OWNER:
        return Owner.objects.filter(pk=actor.id)
    actor.require_staff()
    return Owner.objects.all()


def memories_for(actor: Actor) -> QuerySet[Memory]:
    if actor.kind is ActorKind.OWNER:
        return Memory.objects.filter(owner_id=UUID(actor.id))
    actor.require_staff()
    return Memory.objects.all()


def get_owner(actor: Actor, owner_id: UUID | str) -> Owner:
    missing = "There is no such owner. They may have been erased."
    if actor.kind is not ActorKind.OWNER:
        actor.require_staff()
    owner = sql.first(Owner, "WHERE id = %s", [parse_id(owner_id, missing)])
    if owner is None or (actor.kind is ActorKind.OWNER and owner.pk != UUID(actor.id)):
        raise NotFound(missing)
    return owner


def get_memory(actor: Actor, memory_id: UUID | str) -> Memory:
    rows = memories_for(actor).select_related("owner", "agent", "run", "written_by", "confirmed_by")
    memory = rows.filter(pk=parse_id(memory_id, NO_SUCH_MEMORY)).first()
    if memory is None:
        raise NotFound(NO_SUCH_MEMORY)
    return memory
