"""Waiting claims that have the same text, or the same sender, across many customers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple
from uuid import UUID

from django.db.models import IntegerField, OuterRef, Q, Subquery

from memadmin.core.actors import Actor
from memadmin.core.risk import Risk
from memadmin.database.snapshots import snapshot
from memadmin.models import Memory, MemoryQuerySet, Reservation
from memadmin.review.claims.bulk import BULK_ROWS, why_review_alone
from memadmin.review.sources.blocks import from_blocked
from memadmin.store.claim_impact import ClaimImpact, get_claim_impacts
from memadmin.store.triage.exposure import is_outside

FEWEST_CUSTOMERS = 3
COUNTED = 1_000


class Alike(StrEnum):
    SENDER = "sender"
    TEXT = "text"

    @property
    def column(self) -> str:
        return "source_address" if self is Alike.SENDER else "digest"


class Group(NamedTuple):
    by: Alike
    value: str

    @property
    def condition(self) -> Q:
        return Q(**{self.by.column: self.value})


@dataclass(frozen=True)
class Member:
    impact: ClaimImpact
    # Why approving the group leaves it waiting, if it does.
    why_alone: str


def groups_of(actor: Actor, claims: Iterable[Memory]) -> dict[UUID, Group]:
    """The group of each claim that has one, in one query. A sender comes before a text."""
    rows = {row.pk: row for row in claims if row.queued and not row.restricted}
    if not rows:
        return {}
    # Finding the third customer takes a few steps in an index, however large the group is.
    probes = {
        f"same_{by}": Subquery(
            _candidates(actor, by)
            .filter(**{by.column: OuterRef(by.column)})
            .order_by("owner_id")
            .values("owner_id")
            .distinct()[FEWEST_CUSTOMERS - 1 : FEWEST_CUSTOMERS]
        )
        for by in Alike
    }
    found = {}
    for pk, *thirds in Memory.objects.filter(pk__in=rows).annotate(**probes).values_list("pk", *probes):
        if by := next((by for by, third in zip(Alike, thirds, strict=True) if third), None):
            found[pk] = Group(by, getattr(rows[pk], by.column))
    return found


def groups_to_decide(actor: Actor, claims: Iterable[Memory]) -> dict[UUID, Group]:
    """Leaves out an agent's own claim that must be weighed against its customer's other memories.

    Many customers move to one town. A group could only reject those claims, so they belong on cards.
    """
    found = groups_of(actor, claims)
    if not (same_text := [pk for pk, group in found.items() if group.by is Alike.TEXT]):
        return found
    own = [
        row
        for row in Memory.objects.filter(pk__in=same_text).with_excerpts()
        if not is_outside(row) and Risk.GIVES_ORDERS not in Risk(row.risk)
    ]
    for pk, impact in get_claim_impacts(own, actor.now()).items():
        if impact.replaced or impact.rivals:
            del found[pk]
    return found


def next_customer(actor: Actor, group: Group, after: UUID | None = None) -> UUID | None:
    """For going through a group a card at a time."""
    rows = claims_in(actor, group).filter(**{"owner_id__gt": after} if after else {})
    return rows.order_by("owner_id").values_list("owner_id", flat=True).first()


def claims_in(actor: Actor, group: Group) -> MemoryQuerySet:
    return _candidates(actor, group.by).filter(group.condition)


def count_claims(actor: Actor, group: Group | None) -> int:
    return claims_in(actor, group).values("pk")[:COUNTED].count() if group else 0


class _Count(Subquery):
    template = "(SELECT count(*) FROM (%(subquery)s) AS counted)"


def count_groups(actor: Actor, groups: Mapping[UUID, Group]) -> dict[UUID, int]:
    """`count_claims` for the group of each of these claims, in one query for each way of being alike."""
    counts: dict[UUID, int] = {}
    for by in {group.by for group in groups.values()}:
        alike = _candidates(actor, by).filter(**{by.column: OuterRef(by.column)}).values("pk")[:COUNTED]
        rows = Memory.objects.filter(pk__in=[pk for pk, group in groups.items() if group.by is by])
        counts.update(rows.values_list("pk", _Count(alike, output_field=IntegerField())))
    return counts


@snapshot()
def preview_group(actor: Actor, group: Group) -> list[Member]:
    """As many claims as one bulk decision takes. Those that were handed to a colleague are theirs to decide."""
    handed = Reservation.objects.filter(until__gt=actor.now()).exclude(handed_by=None)
    rows = claims_in(actor, group).exclude(
        pk__in=handed.exclude(staff_id=actor.staff_id or 0).values("memory")
    )
    claims = list(rows.select_related("owner").with_excerpts().order_by("owner_id")[:BULK_ROWS])
    blocked = from_blocked(claims)
    return [
        Member(impact, why_review_alone(impact, impact.claim.excerpt, is_blocked=pk in blocked))  # type: ignore[attr-defined]
        for pk, impact in get_claim_impacts(claims, actor.now()).items()
    ]


def _candidates(actor: Actor, by: Alike) -> MemoryQuerySet:
    rows = Memory.objects.visible_to(actor).filter(queued=True, restricted=False).unexpired(actor.now())
    return rows.exclude(source_address="") if by is Alike.SENDER else rows
