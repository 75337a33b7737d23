"""Writes an owner's active pages as a memory folder, byte for byte."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Invalid
from memadmin.models import Memory, Owner

_PAGES_IN_MEMORY = 50


@dataclass(frozen=True, slots=True)
class FolderExport:
    pages: int
    bytes: int


def export_folder(actor: Actor, owner: Owner, to: Path) -> FolderExport:
    """Overwrites nothing, and leaves nothing behind if it fails. Only their user can read the files."""
    actor.require_admin()
    pages = (
        Memory.objects.visible_to(actor)
        .with_status(Status.ACTIVE, actor.now())
        .filter(owner=owner)
        .exclude(path="")
    )
    made: list[Path] = []
    sizes: list[int] = []
    try:
        _prepare(to, made)
        for path, text in pages.order_by("path").values_list("path", "text").iterator(_PAGES_IN_MEMORY):
            sizes.append(_write(to, path, text, made))
        record(actor, Action.OWNER_EXPORT, owner=owner, format="folder", pages=len(sizes))
    except BaseException as failure:
        _remove(made)
        if isinstance(failure, OSError):
            raise Invalid(
                f"Cannot write {failure.filename or to}: {failure.strerror}. Nothing was exported. "
                "Choose another folder, or export as JSON."
            ) from None
        raise
    return FolderExport(len(sizes), sum(sizes))


def _prepare(folder: Path, made: list[Path]) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Invalid(f"{folder} exists and is not an empty folder. Choose a new one.")
    _make_folder(folder, made)


def _make_folder(folder: Path, made: list[Path]) -> None:
    for level in (*reversed(folder.parents), folder):
        if not level.is_dir():
            level.mkdir(mode=0o700)
            made.append(level)


def _write(folder: Path, path: str, text: str, made: list[Path]) -> int:
    file = folder / paths.relative_path(path)
    if not file.resolve().is_relative_to(folder.resolve()):
        raise Invalid(f"The page {path} would land outside {folder}. Nothing was exported.")
    _make_folder(file.parent, made)
    # Exclusive, so that two paths which this file system cannot tell apart do not overwrite each other.
    file.touch(mode=0o600, exist_ok=False)
    made.append(file)
    return file.write_bytes(text.encode())


def _remove(made: list[Path]) -> None:
    for entry in reversed(made):
        with suppress(OSError):
            (entry.rmdir if entry.is_dir() else entry.unlink)()
