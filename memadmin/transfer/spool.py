"""Reads a whole file before anything is written, and hands its records back by owner.

They wait in a scratch database that has no name on disk, so memory stays flat and nothing is left behind.
"""

import hashlib
import pickle
import re
import sqlite3
from collections.abc import Callable, Iterator
from itertools import groupby
from math import inf
from operator import itemgetter

from memadmin.core import hashes, limits
from memadmin.core.enums import LIVE_STATUSES
from memadmin.core.errors import Invalid
from memadmin.core.paths import INDEX_PATH
from memadmin.transfer.files.dates import ORDERS, Dates
from memadmin.transfer.files.text import BAD_BYTES, Opener
from memadmin.transfer.files.trees import Entry
from memadmin.transfer.formats import detect
from memadmin.transfer.formats.fields import ReadContext, keyword
from memadmin.transfer.records import LeftOut, Options, Record, RowOutcome, Unreadable

_BATCH_ROWS = 500
_BATCH_BYTES = 4 * limits.MIB
_ODD_OWNERS_SHOWN = 5
_FORMATTED_NUMBER = re.compile(r"\d+[.,]0+|\d{1,3}(?:[,.\s]\d{3})+")
_NO_OWNER = "It names no owner. Give one (--owner) for the rows that lack one."
# Oldest first, so that the newest ends up first in the index. Rivals and repeats stay together.
# MEMORY.md follows the pages that it links to.
_IN_ORDER = """
    SELECT owner, (SELECT record FROM records WHERE records.rowid = position) FROM (
        SELECT rowid AS position, owner, group_key, is_index, retired, at,
            max(at) OVER same AS latest, min(rowid) OVER same AS first
        FROM records WINDOW same AS (PARTITION BY owner, group_key)
    ) ORDER BY owner, is_index, latest, first, retired, at, position
"""


class RecordSpool:
    def __init__(self, content: list[Entry] | Opener, options: Options, advance: Callable[[], None]) -> None:
        self._scratch = sqlite3.connect("")
        try:
            self._fill(content, options, options.date_order, advance)
            if self.context.dates.ambiguous:
                order = self.context.dates.settled_order(self._first_ambiguous)
                self._fill(content, options, order, advance)
                self.context.warn(f"Dates were read with the {ORDERS[order]}, as some of them must be.")
            self._check_whole(options)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._scratch.close()

    @property
    def digest(self) -> str:
        """The same for the same memories, however the file was saved."""
        return self._hash.hexdigest()

    def rows_by_owner(self) -> dict[str, int]:
        return dict(self._scratch.execute("SELECT owner, count(*) FROM records GROUP BY owner"))

    def by_owner(self) -> Iterator[tuple[str, Iterator[list[Record]]]]:
        for owner, rows in groupby(self._scratch.execute(_IN_ORDER), key=itemgetter(0)):
            yield owner, _batches(rows)

    def _fill(
        self, content: list[Entry] | Opener, options: Options, date_order: str, advance: Callable[[], None]
    ) -> None:
        self._scratch.executescript(
            "DROP TABLE IF EXISTS records; CREATE TABLE records (owner, group_key, is_index, retired, at, record)"
        )
        self.context = ReadContext(options, Dates(date_order))
        self.left_out: list[LeftOut] = []
        self.count = 0
        # The original ids of the records that replace others.
        self.replacements: set[str] = set()
        self._hash = hashlib.sha256()
        self._first_ambiguous, self._used_default_owner = "", False
        for item in detect.read(content, self.context):
            if self.context.dates.ambiguous and not self._first_ambiguous:
                self._first_ambiguous = item.place
            if isinstance(item, LeftOut):
                self.left_out.append(item)
            else:
                try:
                    self._add(item, options)
                except (Unreadable, Invalid) as problem:
                    self.left_out.append(LeftOut(item.place, RowOutcome.UNREADABLE, str(problem)))
            advance()

    def _add(self, record: Record, options: Options) -> None:
        if not record.owner.strip():
            record.owner, self._used_default_owner = options.owner, True
        if not record.owner:
            raise Unreadable(_NO_OWNER)
        identity = "\x00".join((record.owner, record.path, record.subject, record.task, record.text, ""))
        if BAD_BYTES.search(identity):
            raise Unreadable("It has bytes that are not valid in the file's encoding. Save it as UTF-8.")
        limits.check_text("owner", record.owner, limits.NAME_CHARS)
        try:
            packed = pickle.dumps(record)
        except RecursionError:
            raise Unreadable("It is nested too deeply.") from None
        slot = hashes.slot(record.kind, subject=record.subject, path=record.path, task=record.task)
        group_key = slot or hashes.digest(record.text, subject=record.subject, path=record.path)
        at = record.observed_at.timestamp() if record.observed_at else inf
        row = (
            record.owner,
            group_key,
            record.path == INDEX_PATH,
            record.status not in LIVE_STATUSES,
            at,
            packed,
        )
        self._scratch.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
        self._hash.update(identity.encode())
        self.count += 1
        if record.replaced_by:
            self.replacements.add(record.replaced_by)

    def _check_whole(self, options: Options) -> None:
        unreadable = [row for row in self.left_out if row.outcome is RowOutcome.UNREADABLE]
        if not self.count and any(row.cause == _NO_OWNER for row in unreadable):
            raise Invalid("Nothing in this names an owner. Say whose memories they are (--owner ID).")
        if unreadable and (options.strict or not self.count):
            first, others = unreadable[0], len(unreadable) - 1
            more = f" {others:,} more cannot be read." if others else ""
            raise Invalid(f"Nothing was imported. Cannot read {first.place}: {first.cause}{more}")
        if not self.count and not self.left_out and self.context.format != "memadmin":
            raise Invalid("There is nothing to import: it has no rows or files.")
        if self.count and options.owner and not self._used_default_owner:
            self.context.warn("Every row names its own owner, so the one that you gave was not used.")
        self._warn_of_odd_owners()
        if self.context.dates.assumed_utc:
            self.context.warn("Times without a time zone were read as UTC.")

    def _warn_of_odd_owners(self) -> None:
        """Ids are matched exactly, so a slip of the hand or a spreadsheet's formatting makes a new owner."""
        spellings: dict[str, str] = {}
        odd = []
        for (owner,) in self._scratch.execute("SELECT DISTINCT owner FROM records"):
            if (other := spellings.setdefault(keyword(owner), owner)) != owner:
                odd.append(f"{other!r} and {owner!r} are two owners, since ids are matched exactly.")
            elif owner != owner.strip() or _FORMATTED_NUMBER.fullmatch(owner):
                odd.append(f"The owner {owner!r} is taken exactly as written. Check that it is the id.")
        self.context.warnings += odd[:_ODD_OWNERS_SHOWN]
        if len(odd) > _ODD_OWNERS_SHOWN:
            self.context.warn(f"{len(odd) - _ODD_OWNERS_SHOWN:,} more owner ids look odd in the same ways.")


def _batches(rows: Iterator[tuple[str, bytes]]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for _owner, packed in rows:
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(pickle.loads(packed))
        size += len(packed)
    yield batch
