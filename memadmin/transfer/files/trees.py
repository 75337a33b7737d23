"""A folder or a zip archive as one list of files. No symbolic link is followed, and nothing is unpacked."""

import os
import re
import stat
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from memadmin.core import limits
from memadmin.core.errors import Invalid, TooLarge
from memadmin.transfer.files.text import Opener

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
ARCHIVE_FILES = 100_000

_LEAVES = re.compile(r"^/|^[A-Za-z]:|(?:^|/)\.\.(?:/|$)")
_LINK = "A symbolic link, which is never followed."
_HIDDEN = "Hidden."
_ENCRYPTED, _NAMES_IN_UTF8 = 0x1, 0x800


@dataclass(frozen=True, slots=True)
class Entry:
    parts: tuple[str, ...]
    opener: Opener
    # Why it is not to be opened, if it is not.
    objection: str = ""

    @property
    def name(self) -> str:
        return "/".join(self.parts)


def folder_entries(root: Path, above: tuple[str, ...] = (), *, shown: Container[str] = ()) -> Iterator[Entry]:
    """`shown` has the names that do not count as hidden, though they start with a dot."""
    for path in sorted(root.iterdir()):
        entry = Entry((*above, path.name), partial(_open_without_following, path))
        if path.is_symlink():
            yield replace(entry, objection=_LINK)
        elif is_hidden([path.name], shown):
            yield replace(entry, objection=_HIDDEN)
        elif not path.is_dir():
            yield entry if path.is_file() else replace(entry, objection="Not a regular file.")
        elif len(above) > 2 * limits.PATH_SEGMENTS or not os.access(path, os.R_OK | os.X_OK):
            yield replace(entry, objection="A folder that is nested too deeply, or may not be read.")
        else:
            yield from folder_entries(path, entry.parts, shown=shown)


def is_hidden(parts: Iterable[str], shown: Container[str]) -> bool:
    return any(part.startswith(".") and part not in shown for part in parts)


def _open_without_following(path: Path) -> IO[bytes]:
    return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0)), "rb")


def archive_entries(archive: zipfile.ZipFile, *, shown: Container[str] = ()) -> list[Entry]:
    members = archive.infolist()
    if len(members) > ARCHIVE_FILES:
        raise TooLarge(f"The archive has {len(members):,} files; the limit is {ARCHIVE_FILES:,}.")
    # `zipfile` yields no more than a member says it holds, so a false size cannot get past this.
    if (size := sum(member.file_size for member in members)) > limits.UNPACKED_BYTES:
        limit = limits.UNPACKED_BYTES // limits.MIB
        raise TooLarge(f"The archive unpacks to {size:,} bytes; the limit is {limit} MiB. Split it.")
    # `zipfile` would seek there unchecked.
    if any(not 0 <= member.header_offset < archive.start_dir for member in members):
        raise zipfile.BadZipFile
    entries = [entry for member in members if (entry := _entry(archive, member))]
    if any(entry.name in ("[Content_Types].xml", "mimetype") for entry in entries):
        raise Invalid("This is a workbook or a document. Save it as CSV UTF-8.")
    return _unwrapped(sorted(entries, key=lambda entry: entry.parts), shown)


def _entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Entry | None:
    name = _name(member).replace("\\", "/")
    if _LEAVES.search(name):
        raise Invalid(f"The archive has a path that leaves it: {name[:100]!r}. Nothing was read.")
    if member.flag_bits & _ENCRYPTED:
        raise Invalid("The archive is protected by a password. Zip it again without one.")
    # The other methods unpack without a bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Invalid("The archive uses an unusual compression. Zip it again with the usual one, Deflate.")
    parts = tuple(part for part in name.split("/") if part not in ("", "."))
    if name.endswith("/") or not parts or parts[0] == "__MACOSX":
        return None
    entry = Entry(parts, partial(archive.open, member))
    if stat.S_ISLNK(member.external_attr >> 16):
        return replace(entry, objection=_LINK)
    return entry


def _name(member: zipfile.ZipInfo) -> str:
    """Several zip programs write UTF-8 without saying so."""
    if member.flag_bits & _NAMES_IN_UTF8:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _unwrapped(entries: list[Entry], shown: Container[str]) -> list[Entry]:
    """Zipping a folder puts everything under its name."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) == 1 and all(len(entry.parts) > 1 for entry in entries):
        entries = [replace(entry, parts=entry.parts[1:]) for entry in entries]
    return [
        replace(entry, objection=_HIDDEN) if is_hidden(entry.parts, shown) else entry for entry in entries
    ]
