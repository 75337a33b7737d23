"""Reads a whole file before anything is written, and hands its records back by owner.

They wait in a scratch database that has no name on disk, so memory stays flat and nothing is left behind.
"""

import hashlib
import pickle
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from itertools import groupby
from math import inf
from operator import attrgetter, itemgetter

from django.db import connection

from memadmin.core import hashes, limits
from memadmin.core.enums import Status
from memadmin.core.errors import Invalid
from memadmin.core.paths import INDEX_PATH
from memadmin.core.redaction import redact
from memadmin.transfer.files.dates import ORDERS, Dates
from memadmin.transfer.files.text import BAD_BYTES, Opener
from memadmin.transfer.files.trees import Entry
from memadmin.transfer.formats import detect
from memadmin.transfer.formats.columns import Columns, key_of, listed, looks_like_owner, may_be_a_person
from memadmin.transfer.formats.fields import ReadContext, keyword
from memadmin.transfer.records import NO_COLUMN, LeftOut, NeedsChoice, Options, Record, RowOutcome, Unreadable

_BATCH_ROWS = 500
_BATCH_BYTES = limits.MIB
# SQLite has one write lock for everybody, and these hold it for some tens of milliseconds.
_SQLITE_ROWS = 100
_SQLITE_BYTES = 64 * limits.KIB
# Once so many rows are unreadable, and they outnumber the others, the rest of the file is not read.
MOST_UNREADABLE = 10_000
_ODD_OWNERS_SHOWN = 5
_FORMATTED_NUMBER = re.compile(r"\d+[.,]0+|\d{1,3}(?:[,.\s]\d{3})+")
_NO_OWNER = "It names no owner. Give one (--owner) for the rows that lack one."
_ID_CHARS = 500
_OWN_IDS = ("mem0", "openmemory", "langgraph", "anthropic")
UNNAMED_TABLE = "table"
_DEFAULT_STORES = dict.fromkeys(("csv", "tsv", "jsonl"), UNNAMED_TABLE)
_PLAIN_FIELDS = tuple(field.name for field in fields(Record) if field.name not in ("kind", "status"))
_plain_values = attrgetter(*_PLAIN_FIELDS)
_TABLES = """
    DROP TABLE IF EXISTS records; DROP TABLE IF EXISTS people;
    CREATE TABLE records (owner, group_key, is_index, retired, at, key, digest, changed, record);
    CREATE TABLE people (owner, name, value, PRIMARY KEY (name, owner, value)) WITHOUT ROWID;
"""
_SEVERAL_PEOPLE = """
    SELECT name, min(owner) FROM (SELECT name, owner FROM people GROUP BY name, owner HAVING count(*) > 1)
    GROUP BY name
"""
_SHARED_IDS = """
    CREATE INDEX by_key ON records (owner, key, changed, digest);
    CREATE TABLE other_keys (owner, key, PRIMARY KEY (owner, key) ON CONFLICT IGNORE);
    CREATE TABLE shared AS
        WITH dated AS (
            SELECT rowid AS position, owner, key, digest,
                ifnull(changed < max(changed) OVER (PARTITION BY owner, key), 0) AS is_older
            FROM records WHERE key <> digest
        )
        SELECT position, is_older FROM (
            SELECT position, is_older, min(digest) OVER same <> max(digest) OVER same AS differs
            FROM dated WINDOW same AS (PARTITION BY owner, key, is_older)
        ) WHERE is_older OR differs;
"""
_WITH_SHARED_IDS = "SELECT position, record, is_older FROM shared JOIN records ON records.rowid = position"
_CHANGED_AT = """
    SELECT max(at) FROM (
        SELECT ifnull(changed, 9e999) AS at FROM records WHERE owner = :owner AND key = :key
        UNION ALL SELECT 9e999 FROM other_keys WHERE owner = :owner AND key = :key
    )
"""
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
    def __init__(
        self, content: list[Entry] | Opener, options: Options, now: datetime, advance: Callable[[], None]
    ) -> None:
        self._scratch, self._options, self.read_at = sqlite3.connect(""), options, now
        try:
            self._fill(content, Dates(options.date_order), advance)
            if settled := self.context.dates.settle():
                self._fill(content, Dates(settled=settled), advance)
                for order in sorted(set(settled.values())):
                    self.context.warn(f"Dates were read with the {ORDERS[order]}, as some of them must be.")
            self._check_whole(options)
            self._mark_shared_ids()
        except BaseException as error:
            self.close()
            if isinstance(error, Invalid) and (self.context.columns.seen or self.context.format == "folder"):
                raise NeedsChoice(error.detail, list(self.context.columns.seen)) from None
            raise

    def close(self) -> None:
        self._scratch.close()

    @property
    def digest(self) -> str:
        """The same for the same memories, however the file was saved."""
        return self._hash.hexdigest()

    def rows_by_owner(self) -> dict[str, int]:
        return dict(self._scratch.execute("SELECT owner, count(*) FROM records GROUP BY owner"))

    def bytes_by_owner(self) -> dict[str, int]:
        return dict(self._scratch.execute("SELECT owner, sum(length(record)) FROM records GROUP BY owner"))

    @property
    def fits_short_steps(self) -> bool:
        """Whether no owner has more than one batch."""
        rows, size = _batch_limits()
        too_long = "SELECT 1 FROM records GROUP BY owner HAVING count(*) > ? OR sum(length(record)) > ?"
        return not self._scratch.execute(too_long, (rows, size)).fetchone()

    @property
    def store(self) -> str:
        """The name that the rows' ids are kept under."""
        return self._options.store.strip() or self.default_store

    @property
    def default_store(self) -> str:
        return _DEFAULT_STORES.get(self.context.format, self.context.format)

    @property
    def names_its_store(self) -> bool:
        """Two tables can both have a row 1, so their ids update nothing until the user names the store."""
        return bool(self._options.store) or self.context.format in _OWN_IDS

    def changed_at(self, owner: str, key: str) -> float | None:
        """When the row with this key last changed, as a timestamp. Infinite if undated, and None if absent."""
        return self._scratch.execute(_CHANGED_AT, {"owner": owner, "key": key}).fetchone()[0]

    def by_owner(self) -> Iterator[tuple[str, Iterator[list[Record]]]]:
        return ((owner, batches_of(packed)) for owner, packed in self.packed_by_owner())

    def packed_by_owner(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        for owner, rows in groupby(self._scratch.execute(_IN_ORDER), key=itemgetter(0)):
            yield owner, map(itemgetter(1), rows)

    def _fill(self, content: list[Entry] | Opener, dates: Dates, advance: Callable[[], None]) -> None:
        self._scratch.executescript(_TABLES)
        self.context = ReadContext(self._options, dates, Columns(self._options), self.read_at)
        self.left_out: list[LeftOut] = []
        self.count = 0
        # The original ids of the records that replace others.
        self.replacements: set[str] = set()
        self._hash = hashlib.sha256()
        self._used_default_owner = False
        # The columns that look like an owner, in rows that name none.
        self._instead_of_owner: dict[str, None] = {}
        unreadable = 0
        for item in detect.read(content, self.context):
            dates.note_place(item.place)
            if row := item if isinstance(item, LeftOut) else self._try_to_add(item):
                self.left_out.append(row)
                unreadable += row.outcome is RowOutcome.UNREADABLE
            if unreadable > max(MOST_UNREADABLE, self.count):
                self._check_whole(self._options, gave_up=True)
            advance()

    def _try_to_add(self, record: Record) -> LeftOut | None:
        try:
            self._add(record, self._options)
        except (Unreadable, Invalid) as problem:
            return LeftOut(record.place, RowOutcome.UNREADABLE, str(problem))
        return None

    def _add(self, record: Record, options: Options) -> None:
        people = {
            name: value
            for name, value in record.other_people.items()
            if looks_like_owner(name, of_a_page=bool(record.path))
        }
        if not record.owner.strip():
            record.owner, self._used_default_owner = options.owner, True
            others = (name for name, value in people.items() if value != options.owner)
            self._instead_of_owner |= dict.fromkeys(others if not options.owner_column else ())
            # A page's other ids are its store's own.
            people = people if record.path else record.other_people
        if not record.owner:
            raise Unreadable(_NO_OWNER)
        identity = "\x00".join((record.owner, record.path, record.subject, record.task, record.text, ""))
        if BAD_BYTES.search(identity):
            raise Unreadable("It has bytes that are not valid in the file's encoding. Save it as UTF-8.")
        limits.check_text("owner", record.owner, limits.NAME_CHARS)
        self._settle_id(record)
        key, digest = (record.key, record.digest) if self.names_its_store else ("", "")
        record.other_people = {}
        try:
            packed = _pack(record)
        except RecursionError:
            raise Unreadable("It is nested too deeply.") from None
        slot = hashes.slot(record.kind, subject=record.subject, path=record.path, task=record.task)
        group_key = slot or hashes.digest(record.text, subject=record.subject, path=record.path)
        at = record.observed_at.timestamp() if record.observed_at else inf
        row = (
            record.owner,
            group_key,
            int(record.path == INDEX_PATH),
            int(record.has_ended(self.read_at)),
            at,
            key,
            digest,
            record.changed_at.timestamp() if record.changed_at else None,
            packed,
        )
        self._scratch.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        for name, value in people.items():
            if name.isprintable():
                self._scratch.execute(
                    "INSERT OR IGNORE INTO people VALUES (?, ?, ?)", (record.owner, name, ascii(value))
                )
        self._hash.update(identity.encode())
        self.count += 1
        if record.replaced_by:
            self.replacements.add(record.replaced_by)

    def _settle_id(self, record: Record) -> None:
        if record.path and not record.original_id and self.names_its_store:
            record.original_id = record.path
        name = record.original_id
        if name and (len(name) > _ID_CHARS or not name.isprintable() or redact(name).found):
            record.original_id = ""
            self.context.warn(
                "Some ids are too long or look like secrets, so those rows cannot be updated by id."
            )

    def _mark_shared_ids(self) -> None:
        """Of rows with one id the latest is current. If no date tells which, the id identifies none of them."""
        if not self.names_its_store:
            return
        self._scratch.executescript(_SHARED_IDS)
        for position, packed, is_older in self._scratch.execute(_WITH_SHARED_IDS):
            record = _unpack(packed)
            if is_older:
                self.replacements.add(record.original_id)
                record.replaced_by, record.status = record.original_id, Status.SUPERSEDED
                self.context.warn(
                    "Where rows have the same id, the latest is current and the others are history."
                )
            else:
                self.context.warn(
                    "Some rows have the same id, and no date says which is the latest. All are kept."
                )
            record.original_id = ""
            self._scratch.execute(
                "UPDATE records SET record = ?, retired = retired OR ? WHERE rowid = ?",
                (_pack(record), is_older, position),
            )
            # It keeps its place under the id as well, or a sync would take that for gone.
            self._scratch.execute("INSERT INTO other_keys VALUES (?, ?)", (record.owner, record.key))

    def _check_whole(self, options: Options, *, gave_up: bool = False) -> None:
        self.context.columns.check_chosen()
        differing = self._scratch.execute(_SEVERAL_PEOPLE).fetchall()
        if not options.owner_column:
            self._instead_of_owner |= {
                name: None for name, _ in differing if may_be_a_person(name) and not looks_like_owner(name)
            }
        if self._instead_of_owner and (options.owner or not self.count):
            raise Invalid(
                f"Nothing was imported. Rows name no owner, but {listed(self._instead_of_owner)} may say whose "
                "they are. So that no two people are filed as one, choose the owner's column, or none if "
                "they are all one person's (--owner-column NAME, or none)."
            )
        unreadable = [row for row in self.left_out if row.outcome is RowOutcome.UNREADABLE]
        if not self.count and any(row.cause == _NO_OWNER for row in unreadable):
            raise Invalid("Nothing in this names an owner. Say whose memories they are (--owner ID).")
        if unreadable and (options.strict or gave_up or not self.count):
            first, others = unreadable[0], len(unreadable) - 1
            more = f" {others:,} more cannot be read." if others else ""
            more += " That is most rows so far, so the rest was not looked at." if gave_up else ""
            raise Invalid(f"Nothing was imported. Cannot read {first.place}: {first.cause}{more}")
        if not self.count and not self.left_out and self.context.format != "memadmin":
            raise Invalid("There is nothing to import: it has no rows or files.")
        if self.count and options.owner and not self._used_default_owner:
            self.context.warn("Every row names its own owner, so the one that you gave was not used.")
        self._warn_of_odd_owners()
        for name, owner in differing:
            if key_of(name) not in ("name", "list") or options.owner_column == NO_COLUMN:
                flag = "--owner-segment" if name == "namespace" else "--owner-column"
                self.context.warn(
                    f"Rows that differ in {listed([name])} go to one owner, such as {listed([owner])}. "
                    f"If they are about different people, take the owner from there ({flag})."
                )
        for name in self.context.dates.mixed_columns():
            self.context.warn(
                f"{listed([name])} has dates with the day first, and others with the month first."
            )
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


def _pack(record: Record) -> bytes:
    """Plain values pickle several times faster than a class and its enumerations."""
    return pickle.dumps((str(record.kind), str(record.status), _plain_values(record)))


def _unpack(packed: bytes) -> Record:
    kind, status, values = pickle.loads(packed)
    record = Record(text="", kind=kind, status=Status(status))
    for name, value in zip(_PLAIN_FIELDS, values, strict=True):
        setattr(record, name, value)
    return record


def _batch_limits() -> tuple[int, int]:
    if connection.vendor == "sqlite":
        return min(_BATCH_ROWS, _SQLITE_ROWS), _SQLITE_BYTES
    return _BATCH_ROWS, _BATCH_BYTES


def batches_of(rows: Iterable[bytes]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size, (most_rows, most_bytes) = 0, _batch_limits()
    for packed in rows:
        if batch and (len(batch) >= most_rows or size + len(packed) > most_bytes):
            yield batch
            batch, size = [], 0
        batch.append(_unpack(packed))
        size += len(packed)
    yield batch
