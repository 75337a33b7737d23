"""Opens a backup, and says clearly when a file is not one or is damaged."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.core.exceptions import FieldDoesNotExist

from memadmin.core.errors import Invalid
from memadmin.privacy.backups.format import FORMAT, MANIFEST, VERSION, member_for, reader_for

NEWER = "This backup was made by a newer version of memadmin. Upgrade this one first."
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, FieldDoesNotExist)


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
        readers = [reader_for(field) for field in self.fields_of(model)]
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
