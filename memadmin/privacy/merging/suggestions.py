"""Owners who share an e-mail address. They may be one person, or a family: only staff or the host can tell."""

from django.db.models import QuerySet, UUIDField
from django.db.models.functions import Coalesce

from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models import Owner

_NAMED = 10


def same_address(owner: Owner) -> QuerySet[Owner]:
    """The other owners who have one of this person's addresses."""
    own = {owner.email}
    if owner.linked_ids:
        own.update(Owner.with_merged.filter(pk__in=owner.pks).values_list("email", flat=True))
    return _with_address(own).exclude(pk=owner.pk) if any(own) else Owner.objects.none()


def refuse_address_as_id(actor: Actor, unknown_id: str) -> None:
    """Or a receipt would say that all is deleted, and an export that nothing is held, while all of it is."""
    if "@" not in unknown_id or actor.bound_owner is not None:
        return
    address = unknown_id.strip().lower().removeprefix("mailto:").rpartition("<")[2].removesuffix(">")
    if ids := list(_with_address({address}).values_list("external_id", flat=True)[:_NAMED]):
        raise Conflict(
            "No owner has this id, but it is a known owner's e-mail address, so nothing was done. "
            f"Give their id as the owner instead: {', '.join(map(repr, ids))}.",
            owners=ids,
        )


def _with_address(addresses: set[str]) -> QuerySet[Owner]:
    # The exclusion lets the database use its partial index.
    rows = Owner.with_merged.filter(email__in=addresses - {""}).exclude(email="")
    people = rows.values(person=Coalesce("merged_into", "pk", output_field=UUIDField()))
    return Owner.objects.filter(pk__in=people).order_by("pk")
