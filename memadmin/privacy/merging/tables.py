"""Moves an owner's rows to another, table by table. It works from the inventory, so no table is left behind."""

from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import Any
from uuid import UUID

from django.db.models import F, UUIDField, Value
from django.db.models.functions import Coalesce

from memadmin.models import ApiKey, Owner, Playbook, PortalLink, PortalSession, UpkeepState
from memadmin.models.base import Filed
from memadmin.privacy import inventory


class Way(Enum):
    """How a table's rows find their way back in a split."""

    # By `filed_under`.
    FILED = auto()
    # With the row that they hang off.
    FOLLOWS = auto()
    # They never leave the row of the id that they were made for.
    STAYS = auto()
    # A merge or a split deletes them.
    ENDS = auto()
    # `merging.playbooks` places them.
    PLACED = auto()


_NAMED: dict[Any, Way] = {
    ApiKey: Way.STAYS,
    PortalLink: Way.ENDS,
    PortalSession: Way.ENDS,
    UpkeepState: Way.ENDS,
    Playbook: Way.PLACED,
}


def owner_models() -> list[Any]:
    """Parents first."""
    return [table.model for table in inventory.ABOUT_AN_OWNER]


def links_of(model: Any) -> list[Any]:
    """Its foreign keys to the owner's other tables."""
    own = owner_models()
    return [field for field in model._meta.concrete_fields if field.related_model in own]


def way_of(model: Any) -> Way:
    if model in _NAMED:
        return _NAMED[model]
    if issubclass(model, Filed):
        return Way.FILED
    if any(not link.null for link in links_of(model)):
        return Way.FOLLOWS
    raise TypeError(
        f"A split could not tell whose a {model.__name__} is. Make it `Filed`, or hang it off a row that is."
    )


def models_that(way: Way) -> list[Any]:
    return [model for model in owner_models() if way_of(model) is way]


def move_all(source: Owner, into: Owner) -> None:
    """Rows that would break a unique constraint must have made room first."""
    filing = Coalesce("filed_under", Value(source.pk, UUIDField()))
    for model in models_that(Way.FILED):
        model.objects.filter(owner=source).update(owner=into, filed_under=filing)
    follow_parents([source.pk], into)


def move_filed(holder: Owner, pks: Collection[UUID], to: Owner) -> None:
    """Give `to` the rows that are filed under these ids, which include its own."""
    for model in models_that(Way.FILED):
        model.objects.filter(owner=holder, filed_under__in=pks).update(owner=to)
        model.objects.filter(owner=to, filed_under=to.pk).update(filed_under=None)


def follow_parents(holders: Collection[UUID], to: Owner) -> None:
    """Give `to` those of the holders' rows whose parent it has."""
    for model in models_that(Way.FOLLOWS):
        parent = next(link for link in links_of(model) if not link.null)
        parents = parent.related_model.objects.filter(owner=to)
        model.objects.filter(owner__in=holders, **{f"{parent.name}__in": parents}).update(owner=to)


def end_rows(pks: Collection[UUID]) -> None:
    for model in models_that(Way.ENDS):
        model.objects.filter(owner__in=pks).delete()


def crossing(model: Any, link: str, one: Owner, other: Owner) -> Any:
    """The rows of either owner that point at a row of the other."""
    both = (one.pk, other.pk)
    rows = model.objects.filter(owner__in=both, **{f"{link}__owner__in": both})
    return rows.exclude(**{f"{link}__owner": F("owner")})


def cut_links(one: Owner, other: Owner) -> None:
    """The last step of a split: whatever still points across loses that link or, if it needs it, goes."""
    for model, link in _all_links():
        rows = crossing(model, link.name, one, other)
        if link.null:
            rows.update(**{link.name: None})
        else:
            rows.delete()


def _all_links() -> Iterator[tuple[Any, Any]]:
    return ((model, link) for model in owner_models() for link in links_of(model))
