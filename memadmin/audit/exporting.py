"""The log as JSON Lines, or as CSV that a spreadsheet will not run. Either streams in bounded memory."""

import csv
import json
import re
from collections.abc import Iterator
from io import StringIO
from typing import Any

from django.db.models import QuerySet

from memadmin.audit.log import record
from memadmin.audit.reading import Criteria, actor_names, find_events, in_batches
from memadmin.core.actors import Actor
from memadmin.models.audit import AuditEvent

COLUMNS = (
    *("id", "at", "action", "actor_kind", "actor_id", "actor_name"),
    *("owner_id", "target_type", "target_id", "operation", "detail"),
)
# Also after a semicolon, a tab or a line break: in some locales a spreadsheet starts a new cell there.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")

Rows = Iterator[list[dict[str, Any]]]


def export_events(actor: Actor, criteria: Criteria, format_name: str) -> Iterator[str]:
    events = find_events(actor, criteria)
    # The export ends where it began, however fast the log grows.
    mark = record(actor, "audit.export", format=format_name, filtered=criteria != Criteria())
    rows = _rows(events.filter(pk__lt=mark.pk))
    return _as_csv(rows) if format_name == "csv" else _as_json_lines(rows)


def _rows(events: QuerySet[AuditEvent]) -> Rows:
    for batch in in_batches(events):
        names = actor_names(batch)
        yield [_row(event, names.get(event.actor_id, "")) for event in batch]


def _row(event: AuditEvent, actor_name: str) -> dict[str, Any]:
    values = vars(event) | {"at": timestamp(event), "actor_name": actor_name}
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
