"""Finding an owner or a memory, and locking an owner. A row that the actor may not see is not found."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from functools import wraps
from typing import ParamSpec, TypeVar
from uuid import UUID

from django.core.signals import request_finished
from django.db import connection
from django.db.models import Q
from django.db.models.functions import Collate, Upper
from django.db.models.lookups import Contains
from django.dispatch import receiver

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, NotFound, Unavailable
from memadmin.models import Memory, Owner, sql

P = ParamSpec("P")
T = TypeVar("T")
NO_SUCH_MEMORY = "There is no such memory. It may have been erased, or belong to another owner."
MAX_WORDS = 20
_MOST_LOOKUPS = 5
_of_request: ContextVar[Owner | None] = ContextVar("owner", default=None)


class OwnerMoved(Unavailable):
    def __init__(self) -> None:
        super().__init__("This owner's ids are being merged or split. Try again.")


def parse_id(raw: UUID | str, missing: str) -> UUID:
    """Ids are opaque, so a malformed one is simply not found."""
    try:
        return raw if isinstance(raw, UUID) else UUID(raw)
    except ValueError:
        raise NotFound(missing) from None


def get_owner(actor: Actor, owner_id: UUID | str) -> Owner:
    missing = "There is no such owner. They may have been erased."
    everyone, pk = Owner.objects.visible_to(actor), parse_id(owner_id, missing)
    owner = everyone.filter(pk=pk).first()
    owner = owner or everyone.filter(pk__in=Owner.with_merged.filter(pk=pk).values("merged_into")).first()
    if owner is None:
        raise NotFound(missing)
    return owner


def get_memory(actor: Actor, memory_id: UUID | str) -> Memory:
    rows = Memory.objects.visible_to(actor).select_related(
        "owner", "agent", "run", "written_by", "confirmed_by"
    )
    memory = rows.filter(pk=parse_id(memory_id, NO_SUCH_MEMORY)).first()
    if memory is None:
        raise NotFound(NO_SUCH_MEMORY)
    return memory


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
    """By any of their ids."""
    return _person("external_id", external_id, "")


def owner_by_own_id(external_id: str) -> sql.Read:
    return sql.one(Owner, "WHERE external_id = %s AND merged_into_id IS NULL", [external_id])


@receiver(request_finished)
def keep_owner_for_request(owner: Owner | None = None, **_signal: object) -> None:
    _of_request.set(owner)


def owner_of_request(external_id: str) -> Owner | None:
    """As `find_owner`, for a call that only reads. It may have been read already, with the key."""
    kept = _of_request.get()
    return kept if kept and kept.external_id == external_id else find_owner(external_id)


def reload_owner(owner: Owner) -> Owner | None:
    """As `lock_owner`, without the lock."""
    return _person("id", owner.reached_by or owner.pk, "")


def owner_after_read(actor: Actor, owner: Owner) -> Owner | None:
    """As they are now. None if they were erased, or if a bound key was accepted just before a merge."""
    current = reload_owner(owner)
    if current is None or not actor.may_open(current.external_ids):
        return None
    if current.pk != owner.pk or not set(owner.pks) <= set(current.pks):
        raise OwnerMoved  # What was read lacks their rows, or has another person's.
    return current


def again_if_moved(read: Callable[P, T]) -> Callable[P, T]:
    """For a call that changes nothing, and may have met a merge or a split."""

    @wraps(read)
    def reading(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return read(*args, **kwargs)
        except OwnerMoved:
            keep_owner_for_request(None)
            return read(*args, **kwargs)

    return reading


def lock_owner(owner: Owner | str) -> Owner | None:
    """Reload the owner and lock their row until the transaction ends. SQLite locks the whole database.

    It follows the id by which they were found, so after a merge or a split it may give another row.
    """
    lock = " FOR UPDATE" if sql.database().vendor == "postgresql" else ""
    if isinstance(owner, str):
        return _person("external_id", owner, lock)
    return _person("id", owner.reached_by or owner.pk, lock)


def _person(column: str, value: UUID | str, lock: str) -> Owner | None:
    holder = f"SELECT coalesce(merged_into_id, id) FROM memadmin_owner WHERE {column} = %s"
    # A second time if a merge or a split committed while this waited for the lock.
    for _ in range(_MOST_LOOKUPS):
        owner = sql.first(Owner, f"WHERE id = ({holder}){lock}", [value])
        if owner is None or (owner.merged_into_id is None and getattr(owner, column) == value):
            return owner
        if linked := [pk for name, pk in owner.linked_ids.items() if value in (name, UUID(pk))]:
            owner.reached_by = UUID(linked[0])
            return owner
    raise OwnerMoved


def lock_or_create_owner(external_id: str, now: datetime) -> Owner:
    # A loop, since another request may create the owner first, and an erasure may then delete them again.
    while (owner := lock_owner(external_id)) is None:
        fresh = Owner(external_id=external_id, created_at=now, changed_at=now)
        Owner._meta.get_field("search_text").pre_save(fresh, True)
        sql.insert_unless_there(fresh)
    return owner


def containing(words: str, *fields: str) -> Q:
    """Match rows in which every word is in one of the fields, ignoring case."""
    condition = Q()
    # After MAX_WORDS the rest is matched as one phrase, which keeps the statement small.
    for word in words.split(maxsplit=MAX_WORDS):
        condition &= Q(*(_contains(field, word) for field in fields), _connector=Q.OR)
    return condition


def _contains(field: str, word: str) -> Q:
    if word.isascii() and connection.vendor == "postgresql":
        # Folding ASCII alone takes half the time, and a scan of every owner is mostly folding.
        return Q(Contains(Upper(Collate(field, "C")), word.upper()))
    # SQLite folds the case of ASCII only, so the usual spellings of other letters are tried too.
    spellings = {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
    return Q(*((f"{field}__icontains", spelling) for spelling in spellings), _connector=Q.OR)
