"""Finds events in the log, and the names behind their ids."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden
from memadmin.core.vocabulary import ActorKind, Role
from memadmin.models.agents import ApiKey
from memadmin.models.audit import AuditEvent
from memadmin.models.owners import Owner
from memadmin.models.staff import Staff

_BATCH = 900


@dataclass(frozen=True)
class Criteria:
    action: str = ""
    # "system", "staff" for all of them, "staff:ID" or "agent:ID".
    who: str = ""
    # The host's id for an owner, or ours, which still finds the events of one who was erased.
    owner: str = ""
    since: date | None = None
    until: date | None = None


def require_log_reader(actor: Actor) -> None:
    if not (actor.is_admin or actor.role is Role.AUDITOR):
        raise Forbidden("Only an admin or an auditor can read the audit log.")


def find_events(actor: Actor, criteria: Criteria) -> QuerySet[AuditEvent]:
    require_log_reader(actor)
    events = AuditEvent.objects.all()
    if criteria.action:
        events = events.filter(action=criteria.action)
    if criteria.who:
        events = events.filter(actor_id__in=_actor_ids(criteria.who))
    if criteria.owner:
        events = events.filter(owner_id__in=_owner_ids(criteria.owner))
    if criteria.since:
        events = events.filter(at__gte=datetime.combine(criteria.since, time.min, UTC))
    if criteria.until:
        events = events.filter(at__lte=datetime.combine(criteria.until, time.max, UTC))
    return events


def _actor_ids(who: str) -> list[str]:
    """Staff ids are numbers, keys' are UUIDs and the system's is empty, so an id alone tells who."""
    kind, _, which = who.partition(":")
    if kind == ActorKind.AGENT:
        return [str(pk) for pk in ApiKey.objects.filter(agent_id=int(which)).values_list("pk", flat=True)]
    if kind == ActorKind.STAFF and not which:
        return [str(pk) for pk in Staff.objects.values_list("pk", flat=True)]
    return [which]


def _owner_ids(owner: str) -> list[UUID]:
    ids = list(Owner.objects.filter(external_id=owner).values_list("pk", flat=True))
    with suppress(ValueError):
        ids.append(UUID(owner))
    return ids


def recorded_actions() -> list[str]:
    """One step along the index for each action. DISTINCT would read the whole log."""
    table = AuditEvent._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH RECURSIVE found(name) AS (
                SELECT min(action) FROM {table}
                UNION ALL
                SELECT (SELECT min(action) FROM {table} WHERE action > name) FROM found WHERE name IS NOT NULL
            ) SELECT name FROM found WHERE name IS NOT NULL"""
        )
        return [name for (name,) in cursor.fetchall()]


def in_batches(events: QuerySet[AuditEvent]) -> Iterator[list[AuditEvent]]:
    """Oldest first. No query stays open, since a long reader would hold up an erasure on SQLite."""
    ordered = rest = events.order_by("at", "pk")
    while batch := list(rest[:_BATCH]):
        yield batch
        last = batch[-1]
        rest = ordered.filter(Q(at__gt=last.at) | Q(pk__gt=last.pk), at__gte=last.at)


def actor_names(events: Sequence[AuditEvent]) -> dict[str, str]:
    """By actor id. Owners are left out: an export outlives their erasure."""
    staff = {event.actor_id for event in events if event.actor_kind == ActorKind.STAFF}
    keys = {event.actor_id for event in events if event.actor_kind == ActorKind.AGENT}
    names = [
        *Staff.objects.filter(pk__in=staff).values_list("pk", "email"),
        *ApiKey.objects.filter(pk__in=keys).values_list("pk", "agent__name"),
    ]
    return {str(pk): name for pk, name in names}
