"""Writes a backup from one snapshot of the database, while it goes on serving."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.db import connection
from django.db.migrations.loader import MigrationLoader

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.database.snapshots import snapshot
from memadmin.privacy.backups.format import FORMAT, MANIFEST, VERSION, encode_value, member_for, models_in
from memadmin.privacy.private_files import new_private_file

_BATCH = 200


def write_backup(actor: Actor, to: Path, advance: Callable[[int], None] = lambda rows: None) -> int:
    """Return the number of rows."""
    actor.require_admin()
    with (
        new_private_file(to) as file,
        snapshot(),
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        rows = _write_tables(actor, archive, advance)
    record(actor, Action.BACKUP_WRITE, rows=rows)
    return rows


def _write_tables(actor: Actor, archive: ZipFile, advance: Callable[[int], None]) -> int:
    loader = MigrationLoader(connection)
    applied = sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)
    tables = {
        model._meta.db_table: _write_table(archive, model, advance)
        for model in models_in(loader.project_state(applied))
    }
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "made_at": actor.now().isoformat(),
        "migrations": applied,
        "tables": tables,
    }
    archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
    return sum(table["rows"] for table in tables.values())


def _write_table(archive: ZipFile, model: Any, advance: Callable[[int], None]) -> dict[str, Any]:
    fields = [field.attname for field in model._meta.concrete_fields]
    encode = json.JSONEncoder(default=encode_value, ensure_ascii=False, separators=(",", ":")).encode
    count = 0
    with archive.open(member_for(model), "w", force_zip64=True) as member:
        for count, row in enumerate(model._base_manager.order_by().values_list(*fields).iterator(_BATCH), 1):
            member.write(encode(row).encode() + b"\n")
            if count % _BATCH == 0:
                advance(_BATCH)
    advance(count % _BATCH)
    return {"fields": fields, "rows": count}
