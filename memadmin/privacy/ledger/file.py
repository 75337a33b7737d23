"""The erasure ledger's append-only file, and the database's position in it. Writers lock `LedgerPlace`.

An erasure is written to the ledger before it commits. So a ledger that is ahead of the database holds
erasures still to be carried out (after a crash or a restore), and one that is behind has lost some.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from django.conf import settings

from memadmin.core.errors import Unavailable
from memadmin.models import LedgerLine, LedgerPlace
from memadmin.privacy.keyed_hashes import key_check
from memadmin.privacy.private_files import open_private, sync_folder

_TIMES = ("requested_at", "at")
NAME = "erasures.jsonl"
# The scope of a line that erases nothing, and says that another system has deleted its copies.
ACKNOWLEDGEMENT = "acknowledgement"
# The scope of a line that erases nothing, and says that staff split a merged id off.
SPLIT = "split"
ANOTHER_KEY = (
    "This database was made with another fingerprint key, so erased text could come back. Set "
    "MEMADMIN_FINGERPRINT_KEY to the original key, or put the original data folder's secrets back. "
    "If that key is lost for good, run 'memadmin ledger accept-key --yes'."
)
_REMEDY = (
    "Put the newest copy of erasures.jsonl in MEMADMIN_LEDGER_DIR. "
    "If there is none, run 'memadmin ledger rebuild --yes'."
)
SHORT = f"The erasure ledger is shorter than this database remembers it. {_REMEDY}"
FOREIGN = f"The erasure ledger is not the one that this database wrote. {_REMEDY}"


@dataclass(frozen=True)
class Entry:
    """One line: enough to erase the same thing again, and none of its text."""

    erasure: str
    scope: str
    owner: str | None
    requested_at: datetime
    requested_by: list[str]
    at: datetime
    by: list[str]
    counts: dict[str, int]
    # Ids and keyed hashes. Each scope has its own keys.
    target: dict[str, Any]

    @property
    def owner_pks(self) -> list[UUID]:
        """Of every id that the owner had at the time."""
        return [UUID(pk) for pk in self.target.get("ids") or filter(None, [self.owner])]

    def to_line(self, previous: str) -> str:
        """Each line names the one before it, so that a missing or altered line shows."""
        values = vars(self) | {name: getattr(self, name).isoformat() for name in _TIMES}
        # Unlike `json.dumps`, this lets other requests run while it goes through a large owner's fingerprints.
        parts = json.JSONEncoder(separators=(",", ":")).iterencode({"previous": link_to(previous), **values})
        return "".join(parts)

    @classmethod
    def from_line(cls, line: str, previous: str) -> Self:
        """Raises ValueError for a line that is damaged, or that does not follow `previous`."""
        try:
            values = json.loads(line)
            if values.pop("previous") != link_to(previous):
                raise ValueError("it does not follow the line before it")
            return cls(**values | {name: datetime.fromisoformat(values[name]) for name in _TIMES})
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError):
            raise ValueError("it cannot be read") from None


def link_to(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()[:32] if line else ""


def ledger_path() -> Path:
    return Path(settings.LEDGER_DIR, NAME)


@contextmanager
def _file_errors(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"The erasure ledger could not be {verb}: {error.strerror}. "
            "Check that MEMADMIN_LEDGER_DIR is mounted, writable and not full."
        ) from error


def ledger_size() -> int:
    with _file_errors("read"):
        try:
            return ledger_path().stat().st_size
        except FileNotFoundError:
            return 0


def line_at(offset: int) -> str | None:
    """The line that starts here, or None at the end. A line that a crash cut short counts as the end."""
    with _file_errors("read"), ledger_path().open("rb") as file:
        file.seek(offset)
        raw = file.readline()
    return raw[:-1].decode("ascii", errors="replace") if raw.endswith(b"\n") else None


def append_line(line: str) -> None:
    """Returns once the line is on the disk."""
    with _file_errors("written"):
        is_new = not ledger_path().exists()
        ledger_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(ledger_path(), "ab", buffering=0, opener=open_private) as file:
            start, rest = file.tell(), f"{line}\n".encode("ascii")
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(start)
                raise
        if is_new:
            sync_folder(ledger_path().parent)


def truncate_at(offset: int) -> None:
    with _file_errors("written"):
        os.truncate(ledger_path(), offset)


def replace_file(lines: Iterable[str], *, keep_old_as: str) -> None:
    fresh = ledger_path().with_suffix(".new")
    with _file_errors("written"):
        ledger_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(fresh, "wb", opener=open_private) as file:
            file.writelines(f"{line}\n".encode("ascii") for line in lines)
            file.flush()
            os.fsync(file.fileno())
        if ledger_size():
            ledger_path().replace(ledger_path().with_name(keep_old_as))
        fresh.replace(ledger_path())
        sync_folder(ledger_path().parent)


def lock_position() -> LedgerPlace:
    """Lock the ledger row until the transaction ends. Take this lock before an owner's."""
    while (place := LedgerPlace.objects.select_for_update().first()) is None:
        LedgerPlace.objects.bulk_create([LedgerPlace(key_check=key_check())], ignore_conflicts=True)
    return place


def verify_position(place: LedgerPlace) -> None:
    if place.key_check != key_check():
        raise Unavailable(ANOTHER_KEY)
    if ledger_size() < place.size:
        raise Unavailable(SHORT)
    if not file_matches(place):
        raise Unavailable(FOREIGN)


def file_matches(place: LedgerPlace) -> bool:
    """The file has the database's last line where the database left it."""
    last = place.last_line
    if not last:
        return True
    return ledger_size() >= place.size and line_at(place.size - len(last) - 1) == last


def read_next_entry(place: LedgerPlace) -> Entry | None:
    """Advance past the next entry that the database lacks. The caller applies it in this transaction."""
    if ledger_size() == place.size:
        return None
    line = line_at(place.size)
    if line is None:
        # The crash came while the line was being written, so nobody was told that it had been erased.
        truncate_at(place.size)
        return None
    try:
        entry = Entry.from_line(line, place.last_line)
    except ValueError as cause:
        raise damaged_error(place.entries + 1, cause) from None
    _advance(place, line)
    return entry


def append_entry(place: LedgerPlace, entry: Entry) -> None:
    """The last step before the commit: from here on the erasure happens, whatever fails."""
    line = entry.to_line(place.last_line)
    _advance(place, line)
    append_line(line)


def damaged_error(number: int, cause: ValueError) -> Unavailable:
    return Unavailable(f"Line {number} of the erasure ledger is damaged: {cause}. {_REMEDY}")


def _advance(place: LedgerPlace, line: str) -> None:
    place.entries += 1
    place.size += len(line) + 1
    place.last_line = line
    place.save(update_fields=["entries", "size"])
    LedgerLine.objects.create(number=place.entries, line=line)
