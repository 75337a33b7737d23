"""Naming, finding and locking an owner."""

from datetime import datetime

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.models import sql
from memadmin.models.owners import Owner


def owner_id_for(actor: Actor, named: str | None) -> str:
    """The host's id of the owner that a call is about. A bound key may leave it out."""
    if named is None:
        if actor.bound_owner is None:
            raise Invalid("'owner' is missing. Name the owner that this call is about.")
        return actor.bound_owner
    limits.check_text("owner", named, limits.NAME_CHARS, required=True)
    actor.require_owner(named)
    return named


def find_owner(external_id: str) -> Owner | None:
    return sql.first(Owner, "WHERE external_id = %s", [external_id])


def lock_owner(owner: Owner | str) -> Owner | None:
    """Read the owner afresh and hold them until the transaction ends. SQLite's write lock already does."""
    column, value = ("external_id", owner) if isinstance(owner, str) else ("id", owner.pk)
    lock = " FOR UPDATE" if sql.database().vendor == "postgresql" else ""
    return sql.first(Owner, f"WHERE {column} = %s{lock}", [value])


def lock_or_create_owner(external_id: str, now: datetime) -> Owner:
    # A loop, since a rival may create the owner first, and an erasure may then remove them again.
    while (owner := lock_owner(external_id)) is None:
        fresh = Owner(external_id=external_id, created_at=now, changed_at=now)
        Owner.objects.bulk_create([fresh], ignore_conflicts=True)
    return owner
