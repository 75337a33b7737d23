"""Reads the record of which runs were given which memories."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.models.history import Recall

_IDS_IN_ONE_FILTER = 200


def ids_in(stored: str) -> list[UUID]:
    return [UUID(part) for part in stored.split()]


def recalls_of(owner_id: UUID, memory_ids: Collection[UUID]) -> QuerySet[Recall]:
    """The recalls and context loads that gave any of these memories, newest first."""
    recalls = Recall.objects.filter(owner_id=owner_id).order_by("-at", "-id")
    wanted = {memory_id.hex for memory_id in memory_ids}
    if len(wanted) > _IDS_IN_ONE_FILTER:
        rows = recalls.values_list("pk", "memory_ids").iterator()
        return recalls.filter(pk__in=[pk for pk, stored in rows if not wanted.isdisjoint(stored.split())])
    if not wanted:
        return recalls.none()
    return recalls.filter(Q(*(("memory_ids__contains", part) for part in wanted), _connector=Q.OR))


def last_used(owner_id: UUID) -> dict[UUID, datetime]:
    """When each of an owner's memories was last given to a run."""
    latest: dict[str, datetime] = {}
    for at, stored in (
        Recall.objects.filter(owner_id=owner_id).order_by("at").values_list("at", "memory_ids").iterator()
    ):
        latest.update(dict.fromkeys(stored.split(), at))
    return {UUID(part): at for part, at in latest.items()}
