"""Writes an owner's active pages as a memory folder, byte for byte."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.client.sync.names import set_aside
from memadmin.core import paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Invalid
from memadmin.database.snapshots import snapshot
from memadmin.models import Memory, Owner

_PAGES_IN_MEMORY = 50


@dataclass(frozen=True, slots=True)
class FolderExport:
    pages: int
    bytes: int
    notices: tuple[str, ...] = ()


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
    notices: list[str] = []
    folders, seen = {paths.ROOT: to}, set[str]()
    try:
        _prepare(to, made)
        with snapshot():
            for path, text in pages.order_by("path").values_list("path", "text").iterator(_PAGES_IN_MEMORY):
                file = _new_file(path, folders, made)
                sizes.append(file.write_bytes(text.encode()))
                if (name := file.relative_to(to).as_posix()) != paths.relative_path(path):
                    notices.append(f"{path} was written as {name}: this disk does not tell capitals apart.")
                elif path.casefold() in seen:
                    notices.append(
                        f"{path} differs only in case from another page. Most laptops cannot hold both."
                    )
                seen.add(path.casefold())
        record(actor, Action.OWNER_EXPORT, owner=owner, format="folder", pages=len(sizes))
    except BaseException as failure:
        _remove(made)
        if isinstance(failure, OSError):
            raise Invalid(
                f"Cannot write {failure.filename or to}: {failure.strerror}. Nothing was exported. "
                "Choose another folder, or export as JSON."
            ) from None
        raise
    return FolderExport(len(sizes), sum(sizes), tuple(notices))


def _prepare(folder: Path, made: list[Path]) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Invalid(f"{folder} exists and is not an empty folder. Choose a new one.")
    _make_folder(folder, made)


def _make_folder(folder: Path, made: list[Path]) -> None:
    for level in (*reversed(folder.parents), folder):
        if not level.is_dir():
            level.mkdir(mode=0o700)
            made.append(level)


def _new_file(path: str, folders: dict[str, Path], made: list[Path]) -> Path:
    """`folders` says where each folder of pages is on the disk."""
    root = folders[paths.ROOT].resolve()
    if not (root / paths.relative_path(path)).resolve().is_relative_to(root):
        raise Invalid(f"The page {path} would land outside {root}. Nothing was exported.")
    for folder in paths.folders_above(path):
        if folder not in folders:
            folders[folder] = _create(folder, folders, lambda entry: entry.mkdir(mode=0o700))
            made.append(folders[folder])
    made.append(_create(path, folders, lambda entry: entry.touch(mode=0o600, exist_ok=False)))
    return made[-1]


def _create(path: str, folders: dict[str, Path], make: Callable[[Path], None]) -> Path:
    entry = folders[paths.folder_of(path)] / paths.file_name(path)
    try:
        make(entry)
    except FileExistsError:
        make(entry := entry.with_name(set_aside(entry.name)))
    return entry


def _remove(made: list[Path]) -> None:
    for entry in reversed(made):
        with suppress(OSError):
            (entry.rmdir if entry.is_dir() else entry.unlink)()
