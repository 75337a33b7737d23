"""Builds the actor for each kind of caller, with the real clock."""

from dataclasses import replace
from datetime import datetime

from django.utils import timezone

from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Role
from memadmin.core.errors import Forbidden
from memadmin.models import ApiKey, Owner, Staff


def staff_actor(staff: Staff) -> Actor:
    return Actor(ActorKind.STAFF, timezone.now, id=str(staff.pk), role=Role(staff.role))


def key_actor(key: ApiKey) -> Actor:
    actor = Actor(
        ActorKind.AGENT,
        timezone.now,
        id=str(key.pk),
        scopes=frozenset(key.scopes),
        agent_id=key.agent_id,
        agent_name=key.agent_name,
        bound_owner=key.owner.external_id if key.owner else None,
        default_source=key.default_source,
    )
    if key.owner and (key.owner.merged_into_id or key.owner.linked_ids):
        return _after_merge(actor, key, key.owner.merged_into or key.owner)
    return actor


def reading_as(agent_name: str) -> Actor:
    """For showing staff what an agent would be given. It has no scope, so it can do nothing."""
    return Actor(ActorKind.AGENT, timezone.now, agent_name=agent_name)


def _after_merge(actor: Actor, key: ApiKey, person: Owner) -> Actor:
    """A bound key gains nothing by a merge. That of the main id keeps what it had, and any other stops."""
    reached = {pk: name for pk, name in zip(person.pks, person.external_ids, strict=True) if key.covers(pk)}
    if person.pk not in reached:
        raise Forbidden(
            "This key's owner has been merged into another, so the key is suspended. An admin or a privacy "
            "officer can let it reach both, on the customer's Ids tab."
        )
    only_filed = None if key.reaches(person) else frozenset({None, *reached})
    return replace(actor, bound_ids=frozenset(reached.values()), only_filed=only_filed)


def owner_actor(owner: Owner) -> Actor:
    return Actor(
        ActorKind.OWNER,
        timezone.now,
        id=str(owner.pk),
        bound_owner=owner.external_id,
        bound_ids=frozenset(owner.external_ids),
    )


def system_actor() -> Actor:
    return Actor(ActorKind.SYSTEM, timezone.now)


def acting_at(actor: Actor, moment: datetime) -> Actor:
    """The same actor with a stopped clock, for sample data and replays."""
    return replace(actor, now=lambda: moment)
