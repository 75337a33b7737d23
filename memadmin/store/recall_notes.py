"""Notes that tell every process of a read which the log does not have yet. They hold ids, and no text.

Leaving one waits for no lock. On PostgreSQL it is a row without foreign keys. SQLite has one lock for all rows,
but its processes share the data folder, so there it is a file.
"""

import json
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings

from memadmin.models import RecallNote, sql

FOLDER = "recall-notes"
_WRITTEN_WITHIN_SECONDS = 60


def leave(note: RecallNote) -> None:
    if not (folder := _folder()):
        sql.insert([note])
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    path = _path(folder, note)
    partial = path.with_suffix(".partial")
    try:
        partial.write_text(json.dumps([note.run_digest, note.entry]), "ascii")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def find(owner_ids: Collection[UUID] | None = None) -> list[RecallNote]:
    """Those of these owners, or of all."""
    if not (folder := _folder()):
        among, values = ("true", []) if owner_ids is None else sql.one_of("owner_id", owner_ids)
        return sql.select(RecallNote, f"WHERE {among}", values)
    found = []
    for prefix in ["*"] if owner_ids is None else [pk.hex for pk in owner_ids]:
        for path in folder.glob(f"{prefix}-*.json"):
            if note := _read(path):
                found.append(note)
    return found


def remove_damaged() -> None:
    """Files that a crash or a power cut left unreadable. Their names would outlast their owner's erasure."""
    for path in folder.glob("*-*.*") if (folder := _folder()) else ():
        with suppress(FileNotFoundError):
            is_old = time.time() - path.stat().st_mtime > _WRITTEN_WITHIN_SECONDS
            if is_old and (path.suffix == ".partial" or not _read(path)):
                path.unlink()


def remove(notes: Collection[RecallNote]) -> None:
    if folder := _folder():
        for note in notes:
            _path(folder, note).unlink(missing_ok=True)
    else:
        RecallNote.objects.filter(pk__in=[note.pk for note in notes]).delete()


def _folder() -> Path | None:
    return settings.DATA_DIR / FOLDER if sql.database().vendor == "sqlite" else None


def _path(folder: Path, note: RecallNote) -> Path:
    return folder / f"{note.owner_id.hex}-{note.pk.hex}.json"


def _read(path: Path) -> RecallNote | None:
    """None if it has just been logged, or a power cut has left it empty or full of zeros."""
    try:
        run_digest, entry = json.loads(path.read_bytes())
        owner_id, pk = map(UUID, path.stem.split("-"))
    except (FileNotFoundError, ValueError):
        return None
    return RecallNote(id=pk, owner_id=owner_id, run_digest=run_digest, entry=entry)
