"""Keeps the database's place in the erasure ledger.

An erasure is written to the ledger before it commits. So a ledger that is ahead of the database holds
erasures still to be carried out (after a crash or a restore), and one that is behind has lost some.
"""

from memadmin.core.errors import Unavailable
from memadmin.models.privacy import LedgerLine, LedgerPlace
from memadmin.privacy import ledger_file
from memadmin.privacy.entries import Entry
from memadmin.privacy.keyed import key_check

ANOTHER_KEY = (
    "This database was made with another fingerprint key, so erased text could come back. Set "
    "MEMADMIN_FINGERPRINT_KEY to the original key, or put the original data folder's secrets back. "
    "If that key is lost for good, run 'memadmin ledger accept-key --yes'."
)
_CURE = (
    "Put the newest copy of erasures.jsonl in MEMADMIN_LEDGER_DIR. "
    "If there is none, run 'memadmin ledger rebuild --yes'."
)
SHORT = f"The erasure ledger is shorter than this database remembers it. {_CURE}"
FOREIGN = f"The erasure ledger is not the one that this database wrote. {_CURE}"


def lock_place() -> LedgerPlace:
    """Wait for the turn to erase, and hold it until the transaction ends. Take it before an owner's lock."""
    while (place := LedgerPlace.objects.select_for_update().first()) is None:
        LedgerPlace.objects.bulk_create([LedgerPlace(key_check=key_check())], ignore_conflicts=True)
    return place


def verify(place: LedgerPlace) -> None:
    if place.key_check != key_check():
        raise Unavailable(ANOTHER_KEY)
    if ledger_file.size() < place.size:
        raise Unavailable(SHORT)
    if not file_agrees(place):
        raise Unavailable(FOREIGN)


def file_agrees(place: LedgerPlace) -> bool:
    """The file has the database's last line where the database left it."""
    last = _last_line(place)
    if not last:
        return True
    return ledger_file.size() >= place.size and ledger_file.line_at(place.size - len(last) - 1) == last


def take_next(place: LedgerPlace) -> Entry | None:
    """Move past the next entry that the database lacks. The caller carries it out in this transaction."""
    if ledger_file.size() == place.size:
        return None
    line = ledger_file.line_at(place.size)
    if line is None:
        # The crash came while the line was being written, so nobody was told that it had been erased.
        ledger_file.cut_at(place.size)
        return None
    try:
        entry = Entry.from_line(line, _last_line(place))
    except ValueError as cause:
        raise damaged(place.entries + 1, cause) from None
    _advance(place, line)
    return entry


def append(place: LedgerPlace, entry: Entry) -> None:
    """The last step before the commit: from here on the erasure happens, whatever fails."""
    line = entry.to_line(_last_line(place))
    _advance(place, line)
    ledger_file.append(line)


def damaged(number: int, cause: ValueError) -> Unavailable:
    return Unavailable(f"Line {number} of the erasure ledger is damaged: {cause}. {_CURE}")


def _last_line(place: LedgerPlace) -> str:
    return LedgerLine.objects.get(pk=place.entries).line if place.entries else ""


def _advance(place: LedgerPlace, line: str) -> None:
    place.entries += 1
    place.size += len(line) + 1
    place.save(update_fields=["entries", "size"])
    LedgerLine.objects.create(number=place.entries, line=line)
