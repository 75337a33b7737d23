"""The private data folder, and the secrets that are generated into it."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

ADDRESS_FILE = "last-address"


@contextlib.contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that already holds other things is not ours to lock; `check --deploy` warns of it.
        if folder.stat().st_mode & 0o077 and not any(folder.iterdir()):
            with contextlib.suppress(PermissionError):
                folder.chmod(0o700)
        yield
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be used ({error.strerror}). "
            "Set MEMADMIN_DATA_DIR to a folder that this user can write."
        ) from None


def private_file(path: Path) -> Path:
    """SQLite gives its WAL file the mode of the database, so the database is created private first."""
    with _using(path.parent):
        # Never opened again: closing any descriptor of a file drops this process's SQLite locks on it.
        if not path.exists():
            path.touch(mode=0o600)
    return path


def generated_secret(path: Path) -> str:
    """Of processes that start together, the first to link its finished file wins, and all read that one."""
    with _using(path.parent):
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".secret-") as draft:
                draft.write(secrets.token_urlsafe(48) + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                with contextlib.suppress(FileExistsError):
                    os.link(draft.name, path)
        secret = path.read_text().strip()
    if not secret:
        raise ImproperlyConfigured(f"{path} is empty. Restore it from your copy of the data folder.")
    return secret


def last_address(folder: Path) -> str:
    """Where the server last listened, so that a link printed by another command has the right port."""
    with contextlib.suppress(OSError):
        if address := (folder / ADDRESS_FILE).read_text().strip():
            return address
    return "http://127.0.0.1:8000"
