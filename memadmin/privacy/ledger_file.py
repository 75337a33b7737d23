"""The ledger's bytes: an append-only file of ASCII lines. Writers hold the lock on `LedgerPlace`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from memadmin.core.errors import Unavailable
from memadmin.privacy.files import open_private, sync_folder

NAME = "erasures.jsonl"


def path() -> Path:
    return Path(settings.LEDGER_DIR, NAME)


@contextmanager
def _reported(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"The erasure ledger could not be {doing}: {error.strerror}. "
            "Check that MEMADMIN_LEDGER_DIR is mounted, writable and not full."
        ) from error


def size() -> int:
    with _reported("read"):
        try:
            return path().stat().st_size
        except FileNotFoundError:
            return 0


def line_at(offset: int) -> str | None:
    """The line that starts here, or None at the end. A line that a crash cut short counts as the end."""
    with _reported("read"), path().open("rb") as file:
        file.seek(offset)
        raw = file.readline()
    return raw[:-1].decode("ascii", errors="replace") if raw.endswith(b"\n") else None


def append(line: str) -> None:
    """Returns once the line is on the disk."""
    with _reported("written"):
        is_new = not path().exists()
        path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path(), "ab", buffering=0, opener=open_private) as file:
            start, rest = file.tell(), f"{line}\n".encode("ascii")
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(start)
                raise
        if is_new:
            sync_folder(path().parent)


def cut_at(offset: int) -> None:
    with _reported("written"):
        os.truncate(path(), offset)


def replace(lines: Iterable[str], *, keep_old_as: str) -> None:
    fresh = path().with_suffix(".new")
    with _reported("written"):
        path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(fresh, "wb", opener=open_private) as file:
            file.writelines(f"{line}\n".encode("ascii") for line in lines)
            file.flush()
            os.fsync(file.fileno())
        if size():
            path().replace(path().with_name(keep_old_as))
        fresh.replace(path())
        sync_folder(path().parent)
