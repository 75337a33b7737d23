"""What a backup holds, and how a value is spelled in it."""

import base64
from collections.abc import Callable
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db.migrations.state import ProjectState
from django.db.models import Field

FORMAT = "memadmin-backup"
VERSION = 1
MANIFEST = "manifest.json"

# A restore must not revive a sign-in that has ended, or a single-use link that has been used.
# The rest is what running processes share.
_LEFT_OUT = {
    "sessions.session",
    "memadmin.portallink",
    "memadmin.portalsession",
    "memadmin.signinlink",
    "memadmin.cacheentry",
    "memadmin.ratewindow",
    "memadmin.scheduledjob",
    "memadmin.uploadpart",
    "memadmin.keptreply",
}

_READERS: dict[str, Callable[[Any], object]] = {
    "BinaryField": base64.b64decode,
    "DateField": date.fromisoformat,
    "DateTimeField": datetime.fromisoformat,
    "UUIDField": UUID,
}


def models_in(state: ProjectState) -> list[Any]:
    """The tables as they were at those migrations, whatever they are today."""
    models = state.apps.get_models(include_auto_created=True)
    return [
        m for m in models if m._meta.managed and not m._meta.proxy and m._meta.label_lower not in _LEFT_OUT
    ]


def member_for(model: Any) -> str:
    return f"tables/{model._meta.db_table}.jsonl"


def spell(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"A backup has no spelling for {type(value).__name__}.")


def reader_for(field: "Field[Any, Any]") -> Callable[[Any], object]:
    stored = getattr(field, "target_field", field)
    read = _READERS.get(stored.get_internal_type())
    return lambda value: value if value is None or read is None else read(value)
