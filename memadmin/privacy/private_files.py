"""Writes files that hold personal text."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from memadmin.core.errors import Conflict, Invalid


@contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears only once it is whole and on the disk, and only its user can read it."""
    if path.exists():
        raise Conflict(f"{path} already exists. Choose another name, or remove it first.")
    if not path.parent.is_dir():
        raise Invalid(f"The folder {path.parent} does not exist. Create it first.")
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".memadmin-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    sync_folder(path.parent)


def open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
