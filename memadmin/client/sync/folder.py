"""A folder's files, reached only through open descriptors, so that no symlink inside it is ever followed."""

import os
import secrets
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from memadmin.client.sync.names import set_aside

MOST_BYTES = 1024 * 1024


class SyncError(Exception):
    """Something about the folder that a person has to put right."""


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    # What could not be looked into, and why.
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Content:
    data: bytes
    modified_at: float


class Folder:
    """Names are relative, with '/' between segments. A folder that does not exist reads as empty."""

    def __init__(self, root: int | None) -> None:
        self._root = root

    def listing(self) -> Listing:
        found = Listing()
        if self._root is not None:
            _walk(self._root, "", found)
        return found

    def read(self, name: str, most_bytes: int = MOST_BYTES) -> Content | None:
        try:
            with self._parent(name) as (parent, leaf):
                # Not blocking, in case it is a named pipe.
                descriptor = os.open(leaf, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except FileNotFoundError:
            return None
        try:
            facts = os.fstat(descriptor)
            if not stat.S_ISREG(facts.st_mode):
                raise SyncError("It is not a regular file.")
            if facts.st_size > most_bytes:
                raise SyncError(f"It has {facts.st_size:,} bytes; the limit is {most_bytes:,}.")
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                return Content(file.read(), facts.st_mtime)
        finally:
            os.close(descriptor)

    def place_for(self, name: str) -> str:
        """Where a new file can go without landing on one whose name differs only in case."""
        placed: list[str] = []
        for segment in name.split("/"):
            placed.append(set_aside(segment) if self._is_taken("/".join([*placed, segment])) else segment)
        return "/".join(placed)

    def _is_taken(self, name: str) -> bool:
        try:
            with self._parent(name) as (parent, leaf):
                os.stat(leaf, dir_fd=parent, follow_symlinks=False)
                spelt = {unicodedata.normalize("NFC", entry) for entry in os.listdir(parent)}  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return False
        return name.rpartition("/")[2] not in spelt

    def write(self, name: str, data: bytes) -> None:
        """All or nothing. A new file is private to its user; an old one keeps its mode."""
        with self._parent(name, create=True) as (parent, leaf):
            draft = f".memadmin-{secrets.token_hex(8)}.tmp"
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    with suppress(FileNotFoundError):
                        earlier = os.stat(leaf, dir_fd=parent, follow_symlinks=False)
                        os.fchmod(descriptor, stat.S_IMODE(earlier.st_mode))
                    file.write(data)
                    file.flush()
                    os.fsync(descriptor)
                os.replace(draft, leaf, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=parent)

    def remove(self, name: str) -> None:
        """The folders that this leaves empty go too, since a folder's name can be personal."""
        with suppress(FileNotFoundError), self._parent(name) as (parent, leaf):
            os.unlink(leaf, dir_fd=parent)
        with suppress(OSError):
            while name := name.rpartition("/")[0]:
                with self._parent(name) as (parent, leaf):
                    os.rmdir(leaf, dir_fd=parent)

    @contextmanager
    def _parent(self, name: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *above, leaf = segments = name.split("/")
        if {"", ".", ".."} & set(segments) or "\x00" in name:
            raise SyncError("Its path leads out of the folder.")
        if self._root is None:
            raise FileNotFoundError(name)
        with ExitStack() as opened:
            parent = self._root
            for segment in above:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(segment, 0o700, dir_fd=parent)
                parent = opened.enter_context(_subfolder(parent, segment))
            yield parent, leaf


@contextmanager
def locked_folder(path: Path, *, create: bool) -> Iterator[Folder]:
    """Waits for any other sync of the same folder."""
    if os.name != "posix":
        raise SyncError("sync needs Linux, macOS or WSL.")
    import fcntl

    if not path.exists():
        if not create:
            yield Folder(None)
            return
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    root = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(root, fcntl.LOCK_EX)
        yield Folder(root)
    finally:
        os.close(root)


@contextmanager
def _subfolder(parent: int, name: str) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _walk(descriptor: int, prefix: str, found: Listing) -> None:
    with os.scandir(descriptor) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in sorted(visible, key=lambda entry: entry.name):
        name = prefix + entry.name
        if entry.is_symlink():
            found.skipped[name] = "It is a symlink."
        elif entry.is_dir(follow_symlinks=False):
            try:
                with _subfolder(descriptor, entry.name) as inner:
                    _walk(inner, f"{name}/", found)
            except OSError as error:
                found.skipped[name] = f"{error.strerror}."
        else:
            found.files.append(name)
