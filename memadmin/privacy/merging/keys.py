"""Keys that are bound to one of a merged owner's ids. They gain nothing until staff let them reach all."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from memadmin.access.lookups import lock_owner, parse_id
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.models import ApiKey, Owner
from memadmin.store.plan import Plan

_NO_SUCH_KEY = "This owner has no such key. It may have been revoked."


def bound_keys(pks: Collection[UUID]) -> QuerySet[ApiKey]:
    keys = ApiKey.objects.filter(owner__in=pks, revoked_at=None)
    return keys.select_related("agent", "owner").order_by("pk")


def reach_plan(owner: Owner) -> Plan:
    """Its stamp binds a permission to the ids that staff saw."""
    return Plan.of((), owner.pks)


@transaction.atomic
def extend_key(actor: Actor, owner: Owner, key_id: UUID | str, seen: str) -> None:
    actor.require_request_handler()
    locked = lock_owner(owner)
    key = bound_keys(locked.pks).filter(pk=parse_id(key_id, _NO_SUCH_KEY)).first() if locked else None
    if locked is None or key is None:
        raise NotFound(_NO_SUCH_KEY)
    reach_plan(locked).require_seen(seen)
    reach_all(actor, key, locked)


def reach_all(actor: Actor, key: ApiKey, owner: Owner) -> None:
    key.also_reaches = [str(pk) for pk in owner.pks]
    key.save(update_fields=["also_reaches"])
    record(actor, Action.KEY_EXTEND, owner=owner, target=key, ids=len(owner.pks))


def narrow(owner: Owner) -> None:
    """After a split, so that merging the two again needs a new permission."""
    own = {str(pk) for pk in owner.pks}
    for key in bound_keys(owner.pks):
        key.also_reaches = [pk for pk in key.also_reaches if pk in own]
        key.save(update_fields=["also_reaches"])
