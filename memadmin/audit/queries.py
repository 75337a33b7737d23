"""Finds events in the log, and exports them as JSON Lines or as CSV that a spreadsheet will not run."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from io import StringIO
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils.timezone import get_current_timezone

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.text import days
from memadmin.models import ApiKey, AuditEvent, Owner, Staff

_BATCH = 900
COLUMNS = (
    *("id", "at", "action", "actor_kind", "actor_id", "actor_name"),
    *("owner_id", "target_type", "target_id", "operation", "detail"),
)
# Also after a semicolon, a tab or a line break: in some locales a spreadsheet starts a new cell there.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")
Rows = Iterator[list[dict[str, Any]]]


@dataclass(frozen=True)
class EventFilter:
    action: str = ""
    # "system", "staff" for all of them, "staff:ID" or "agent:ID".
    who: str = ""
    # The host's id for an owner, or ours, which still finds the events of one who was erased.
    owner: str = ""
    # Days in the active time zone.
    since: date | None = None
    until: date | None = None


def target_type(event: AuditEvent) -> str:
    """Release 0.1.0 stored the class of Django's wrapper for the signed-in user. The log cannot be edited."""
    return "staff" if event.target_type == "simplelazyobject" else event.target_type


def find_events(actor: Actor, criteria: EventFilter) -> QuerySet[AuditEvent]:
    actor.require_auditor()
    events = AuditEvent.objects.all()
    if criteria.action:
        events = events.filter(action=criteria.action)
    if criteria.who:
        events = events.filter(actor_id__in=_actor_ids(criteria.who))
    if criteria.owner:
        events = events.filter(owner_id__in=_owner_ids(criteria.owner))
    if criteria.since:
        events = events.filter(at__gte=days.start_of(criteria.since, get_current_timezone()))
    if criteria.until:
        events = events.filter(at__lte=days.end_of(criteria.until, get_current_timezone()))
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
    everyone, pasted = Owner.with_merged.select_related("merged_into"), owner.strip()
    loosely = Q(external_id=pasted)
    if "@" in pasted:
        loosely = Q(external_id__iexact=pasted) | Q(email__iexact=pasted)
    found = everyone.filter(external_id=owner) or everyone.filter(loosely)
    ids = [pk for row in found for pk in (row.merged_into or row).pks]
    with suppress(ValueError):
        ids.append(UUID(pasted))
    return ids


def recorded_actions() -> list[str]:
    """A loose index scan, which the ORM cannot express. DISTINCT would read the whole log."""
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


def export_events(actor: Actor, criteria: EventFilter, format_name: str) -> Iterator[str]:
    events = find_events(actor, criteria)
    # Stop at the export's own event, however fast the log grows.
    mark = record(actor, Action.AUDIT_EXPORT, format=format_name, filtered=criteria != EventFilter())
    rows = _rows(events.filter(pk__lt=mark.pk))
    return _as_csv(rows) if format_name == "csv" else _as_json_lines(rows)


def _rows(events: QuerySet[AuditEvent]) -> Rows:
    for batch in in_batches(events):
        names = actor_names(batch)
        yield [_row(event, names.get(event.actor_id, "")) for event in batch]


def _row(event: AuditEvent, actor_name: str) -> dict[str, Any]:
    values = vars(event) | {
        "at": timestamp(event),
        "actor_name": actor_name,
        "target_type": target_type(event),
    }
    return {column: values[column] for column in COLUMNS}


def timestamp(event: AuditEvent) -> str:
    return event.at.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _as_json_lines(batches: Rows) -> Iterator[str]:
    for rows in batches:
        yield "".join(json.dumps(row, default=str) + "\n" for row in rows)


def _as_csv(batches: Rows) -> Iterator[str]:
    # The byte order mark is what makes Excel read UTF-8.
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    for rows in batches:
        text = StringIO()
        csv.writer(text).writerows([_cell(value) for value in row.values()] for row in rows)
        yield text.getvalue()


def _cell(value: object) -> str:
    text = "" if value is None else json.dumps(value) if isinstance(value, dict) else str(value)
    return _FORMULA.sub(r"\1'", text)
