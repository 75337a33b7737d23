"""The queue of claims and disputed memories: its filters, its order, and reviewers' reservations."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from memadmin.access.lookups import lock_owner
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.risk import Risk
from memadmin.models import Memory, MemoryQuerySet, Owner, Reservation
from memadmin.models.owners import owner_known_as
from memadmin.review.sources.queries import GroupBy

RESERVED_FOR = timedelta(minutes=5)
_CANDIDATES = 10
_RISK_VALUES = range(2 * max(Risk))


class QueueTab(StrEnum):
    WAITING = "waiting"
    MINE = "mine"
    DISPUTED = "disputed"
    ASKED = "asked"


RISK_FILTERS = {
    "high": Q(risk__gt=0) | Q(restricted=True),
    "low": Q(risk=0, restricted=False),
    # A list of values rather than a bit test, which no index could serve.
    **{str(flag.name).lower(): Q(risk__in=[n for n in _RISK_VALUES if n & flag]) for flag in Risk},
}


@dataclass(frozen=True, slots=True)
class QueueFilter:
    show: str = QueueTab.WAITING
    # A source's type, sender, domain or reference.
    source: str = ""
    agent: int | None = None
    # An owner's id (ours or the host's), e-mail or name.
    owner: str = ""
    risk: str = ""
    by_age: bool = False

    @property
    def order(self) -> tuple[str, ...]:
        return ("written_at", "pk") if self.by_age else ("-risk", "written_at", "pk")

    @property
    def is_everything(self) -> bool:
        return self == QueueFilter(by_age=self.by_age)


def filter_queue(actor: Actor, selection: QueueFilter) -> MemoryQuerySet:
    actor.require_staff()
    rows = Memory.objects.visible_to(actor).unexpired(actor.now()).filter(_in_tab(actor, selection.show))
    if selection.source:
        rows = rows.filter(_source_named(selection.source))
    if selection.agent is not None:
        rows = rows.filter(agent_id=selection.agent)
    if selection.owner.strip():
        rows = rows.filter(owner__in=_owners_named(actor, selection.owner))
    return rows.filter(RISK_FILTERS.get(selection.risk, Q()))


def count_assigned_and_disputed(actor: Actor) -> tuple[int, int]:
    """The counts for the queue's tabs of assigned claims and of disputes."""
    handed, disputed = (filter_queue(actor, QueueFilter(tab)) for tab in (QueueTab.MINE, QueueTab.DISPUTED))
    return handed.count(), disputed.count()


def reserved_by_others(actor: Actor, ids: Collection[UUID]) -> dict[UUID, str]:
    """Who has reserved each of these claims, leaving out what the actor reserved for themselves."""
    actor.require_staff()
    held = Reservation.objects.filter(memory__in=ids, until__gt=actor.now())
    others = held.exclude(staff_id=actor.staff_id or 0, handed_by=None)
    return {
        pk: name or email for pk, name, email in others.values_list("memory", "staff__name", "staff__email")
    }


def reserve_next(actor: Actor, selection: QueueFilter, after: Memory | None = None) -> UUID | None:
    """Reserve the next claim that no colleague has reserved. Past the end it starts again from the top."""
    held = Reservation.objects.filter(memory=OuterRef("pk"), until__gt=actor.now())
    free = filter_queue(actor, selection).exclude(Exists(held.exclude(staff_id=actor.staff_id or 0)))
    free = free.order_by(*selection.order).only("pk", "owner")
    if after is None:
        querysets = [free.filter(_in_tab(actor, QueueTab.MINE)), free]
    else:
        querysets = [free.filter(sorted_after(after, selection)), free.exclude(pk=after.pk)]
    for rows in querysets:
        tried: list[UUID] = []
        while candidates := list(rows.exclude(pk__in=tried)[:_CANDIDATES]):
            for claim in candidates:
                if not actor.can_review or _is_mine(actor, reserve(actor, claim)):
                    return claim.pk
                tried.append(claim.pk)
    return None


@transaction.atomic
def reserve(actor: Actor, claim: Memory) -> Reservation | None:
    """Reserve a waiting claim or question, unless a colleague has. Returns the current reservation.

    It steers `reserve_next` and never blocks a decision.
    """
    actor.require_reviewer()
    now, rows = actor.now(), Reservation.objects.select_related("staff", "handed_by")
    if actor.staff_id is None or lock_owner(claim.owner) is None:
        return None
    current = rows.filter(memory=claim, until__gt=now).first()
    if current and (current.handed_by_id or not _is_mine(actor, current)):
        return current
    if not Memory.objects.filter(Q(queued=True) | Q(outdated_by__isnull=False), pk=claim.pk).exists():
        return None
    rows.filter(Q(memory=claim) | Q(staff_id=actor.staff_id, handed_by=None)).delete()
    return rows.create(
        memory=claim, owner_id=claim.owner_id, staff_id=actor.staff_id, until=now + RESERVED_FOR
    )


@transaction.atomic
def reserve_all(actor: Actor, rows: Sequence[Memory]) -> Reservation | None:
    """Reserve one customer's card. If a colleague has any of it open, returns their reservation instead."""
    actor.require_reviewer()
    if actor.staff_id is None or not rows or lock_owner(rows[0].owner) is None:
        return None
    now, own = actor.now(), Q(staff_id=actor.staff_id, handed_by=None)
    of_owner = Reservation.objects.filter(owner=rows[0].owner_id)
    if held := of_owner.filter(until__gt=now, handed_by=None).exclude(own).select_related("staff").first():
        return held
    Reservation.objects.filter(own).delete()
    of_owner.filter(until__lte=now).delete()
    free = Memory.objects.filter(pk__in=[row.pk for row in rows], reservation=None).values_list("pk", "owner")
    Reservation.objects.bulk_create(
        Reservation(memory_id=pk, owner_id=owner_id, staff_id=actor.staff_id, until=now + RESERVED_FOR)
        for pk, owner_id in free
    )
    return None


def _is_mine(actor: Actor, reservation: Reservation | None) -> bool:
    return reservation is not None and reservation.staff_id == actor.staff_id


def _in_tab(actor: Actor, show: str) -> Q:
    if show == QueueTab.ASKED:
        return Q(status=Status.CLAIMED, asked_at__isnull=False)
    if show == QueueTab.MINE:
        handed = Reservation.objects.filter(staff_id=actor.staff_id or 0, until__gt=actor.now()).exclude(
            handed_by=None
        )
        return Q(queued=True, pk__in=handed.values("memory"))
    if show == QueueTab.DISPUTED:
        # SQLite cannot tell which partial index is the small one, but prefers one that it can search by value.
        return Q(queued=True, restricted=True, restricted__in=[True])
    return Q(queued=True)


def _source_named(name: str) -> Q:
    tests = [by.is_named(name) for by in (GroupBy.REF, GroupBy.SENDER, GroupBy.DOMAIN)]
    # Types have no index, so that test is left out where the name cannot be one.
    return Q(*tests, *([Q(source_type=name)] if name.isidentifier() else []), _connector=Q.OR)


def _owners_named(actor: Actor, name: str) -> QuerySet[Owner]:
    """An exact id or address means that owner alone."""
    named, name = Q(pk=owner_known_as(name)), name.strip()
    named |= (
        Q(external_id__iexact=name) | Q(email__iexact=name) if "@" in name else Q(pk=owner_known_as(name))
    )
    with suppress(ValueError):
        named |= Q(pk=UUID(name))
    everyone = Owner.objects.visible_to(actor)
    exact = everyone.filter(named)
    return exact if exact.exists() else everyone.named_in(name)


def sorted_after(claim: Memory, selection: QueueFilter) -> Q:
    later = Q(written_at__gte=claim.written_at) & (Q(written_at__gt=claim.written_at) | Q(pk__gt=claim.pk))
    if selection.by_age:
        return later
    return Q(risk__lte=claim.risk) & (Q(risk__lt=claim.risk) | later)
