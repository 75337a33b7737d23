"""The backup format: what a backup holds, how values are encoded, and opening one."""

import base64
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any
from uuid import UUID
from zipfile import BadZipFile, ZipFile

from django.core.exceptions import FieldDoesNotExist
from django.db.migrations.state import ProjectState
from django.db.models import Field

from memadmin.core.errors import Invalid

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
    "memadmin.recallnote",
    "memadmin.scheduledjob",
    "memadmin.job",
    "memadmin.jobowners",
    "memadmin.jobpart",
    "memadmin.uploadpart",
    "memadmin.keptreply",
}
_READERS: dict[str, Callable[[Any], object]] = {
    "BinaryField": base64.b64decode,
    "DateField": date.fromisoformat,
    "DateTimeField": datetime.fromisoformat,
    "UUIDField": UUID,
}
NEWER = "This backup was made by a newer version of memadmin. Upgrade this one first."
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, FieldDoesNotExist)


def models_in(state: ProjectState) -> list[Any]:
    """The tables as they were at those migrations, whatever they are today."""
    models = state.apps.get_models(include_auto_created=True)
    return [
        m for m in models if m._meta.managed and not m._meta.proxy and m._meta.label_lower not in _LEFT_OUT
    ]


def member_for(model: Any) -> str:
    return f"tables/{model._meta.db_table}.jsonl"


def encode_value(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"A backup cannot encode {type(value).__name__}.")


def decoder_for(field: "Field[Any, Any]") -> Callable[[Any], object]:
    stored = getattr(field, "target_field", field)
    read = _READERS.get(stored.get_internal_type())
    return lambda value: value if value is None or read is None else read(value)


@dataclass(frozen=True, slots=True)
class Backup:
    archive: ZipFile
    made_at: datetime
    migrations: frozenset[tuple[str, str]]
    tables: dict[str, Any]
    rows: int

    def fields_of(self, model: Any) -> list[Any]:
        with _damage_in(model):
            return [model._meta.get_field(name) for name in self.tables[model._meta.db_table]["fields"]]

    def rows_of(self, model: Any) -> Iterator[list[object]]:
        readers = [decoder_for(field) for field in self.fields_of(model)]
        count = 0
        with _damage_in(model), self.archive.open(member_for(model)) as member:
            for line in member:
                count += 1
                yield [read(value) for read, value in zip(readers, json.loads(line), strict=True)]
            if count != self.tables[model._meta.db_table]["rows"]:
                raise ValueError


@contextmanager
def _damage_in(model: Any) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        table = model._meta.db_table
        raise Invalid(
            f"The backup is damaged in the table {table}. Nothing was changed. Use another."
        ) from None


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    refusal = Invalid(f"{path} is not a whole memadmin backup. Name a file that 'memadmin backup' made.")
    try:
        archive = ZipFile(path)
    except BadZipFile:
        raise refusal from None
    with archive:
        try:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise refusal
            if manifest["version"] > VERSION:
                raise Invalid(NEWER)
            backup = Backup(
                archive,
                made_at=datetime.fromisoformat(manifest["made_at"]),
                migrations=frozenset((app, name) for app, name in manifest["migrations"]),
                tables=manifest["tables"],
                rows=sum(table["rows"] for table in manifest["tables"].values()),
            )
        except _DAMAGE:
            raise refusal from None
        yield backup
