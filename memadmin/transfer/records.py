"""An import's options, the records that every format is read into, and the report of what was done."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from memadmin.core import hashes, limits
from memadmin.core.enums import LIVE_STATUSES, Kind, Mode, Status
from memadmin.core.errors import Invalid
from memadmin.privacy import export, inventory
from memadmin.store import fingerprints
from memadmin.store.plan import Effect, Step

# As a column's name: no column plays this part.
NO_COLUMN = "none"


class RowOutcome(StrEnum):
    """What became of a row. These names are in the JSON report."""

    STORED = "stored"
    CLAIMED = "claimed"
    HISTORY = "history"
    PROPOSED = "proposed"
    REPEATED = "repeated"
    REFUSED = "refused"
    SKIPPED = "skipped"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    owner: str = ""
    format: str = "auto"
    trust: bool = False
    mode: str = Mode.REPLACE
    agent: str = ""
    # The only agents that may read its rows, with commas between, and whether the rows are internal.
    audience: str = ""
    internal: bool = False
    strict: bool = False
    # Counted from 0, or from the end if negative. None is the last, unless the file speaks against that.
    owner_segment: int | None = None
    date_order: str = ""
    encoding: str = ""
    # The name of the store that the file is an export of, and whether to retract what it no longer has.
    store: str = ""
    sync: bool = False
    # The user has checked that the export is all of its store, though its size suggests a cut.
    whole: bool = False
    # Empty leaves it to the columns' names.
    owner_column: str = ""
    text_column: str = ""
    subject_column: str = ""
    date_column: str = ""
    status_column: str = ""
    expiry_column: str = ""
    id_column: str = ""


@dataclass(slots=True, kw_only=True)
class Record:
    """A fact, a rule or, with a `path`, a page."""

    # Where to find it again: "line 12", or a file's name.
    place: str = ""
    owner: str = ""
    text: str
    subject: str = ""
    path: str = ""
    # Its writer's own key for it. Only our own export has one.
    own_key: str = ""
    kind: str = Kind.SEMANTIC
    task: str = ""
    evidence: str = ""
    run: str = ""
    observed_at: datetime | None = None
    expires_at: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # Only our own export has these.
    audience: list[str] | None = None
    internal: bool = False
    # Its status where it came from. A claim stays one, even in a trusted import.
    status: Status = Status.ACTIVE
    original_id: str = ""
    replaced_by: str = ""
    # When its store last changed it.
    changed_at: datetime | None = None
    # Its store has deleted it, so its text is not kept here either.
    deleted: bool = False
    # The values of unused columns that may say whom it is about.
    other_people: dict[str, str] = field(default_factory=dict)
    _digest: str = field(default="", init=False, repr=False)

    def has_ended(self, now: datetime) -> bool:
        return self.status not in LIVE_STATUSES or (self.expires_at is not None and self.expires_at <= now)

    @property
    def digest(self) -> str:
        """Keyed, since the text has not been redacted yet."""
        if not self._digest:
            words = hashes.digest(self.text, subject=self.subject, path=self.path)
            self._digest = fingerprints.keyed("origin", words)
        return self._digest

    @property
    def key(self) -> str:
        """What a later export knows it by: its id, or else its words."""
        return self.original_id or self.digest


@dataclass(frozen=True, slots=True)
class LeftOut:
    place: str
    outcome: RowOutcome
    cause: str
    # The API's error code, for a row that the write policy refused.
    code: str = ""


class Unreadable(Exception):
    """One row or file cannot be read. The message is the cause, and the others are still read."""

    outcome = RowOutcome.UNREADABLE

    def at(self, place: str) -> LeftOut:
        return LeftOut(place, self.outcome, str(self))


class Skip(Unreadable):
    """It can be read, and is not a memory to import."""

    outcome = RowOutcome.SKIPPED


class NeedsChoice(Invalid):
    """The file can be read, but not with these options. `columns` are there to choose from."""

    def __init__(self, detail: str, columns: list[str]) -> None:
        super().__init__(detail)
        self.columns = columns


def list_names() -> list[str]:
    return [table.category for table in inventory.exported_tables()]


def check_version(head: dict[str, Any]) -> dict[str, Any]:
    """Returns the export's owner."""
    if head.get("format") != export.FORMAT:
        raise Invalid("This is not a memadmin export.")
    if str(head.get("version")) != str(export.VERSION):
        raise Invalid(f"This memadmin reads exports of version {export.VERSION} only. Upgrade it.")
    owner = head.get("owner")
    if not isinstance(owner, dict) or not isinstance(owner.get("external_id"), str):
        raise Invalid("The export names no owner.")
    limits.check_text("owner", owner["external_id"], limits.NAME_CHARS, required=True)
    return owner


@dataclass(slots=True)
class Report:
    """What an import did, or would do. It names places and causes, and quotes no memory."""

    format: str
    dry_run: bool
    # The reference of the one source that everything was written under.
    source_ref: str = ""
    warnings: list[str] = field(default_factory=list)
    # As --encoding takes it. The pages of a folder can have several, or none.
    encoding: str = ""
    counts: Counter[RowOutcome] = field(default_factory=Counter)
    owners: dict[str, Counter[RowOutcome]] = field(default_factory=lambda: defaultdict(Counter))
    left_out: list[LeftOut] = field(default_factory=list)
    # For each kind of secret, the places that it was taken out of.
    redacted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Memories that were here before: active ones that it replaces, and claims that it closes.
    replaced: int = 0
    closed: int = 0
    # Every column of the file, and those that were read for each part.
    columns: list[str] = field(default_factory=list)
    mapping: dict[str, list[str]] = field(default_factory=dict)
    store: str = ""
    # Rows that are a new version of one with the same id.
    updated: int = 0
    # Memories that the store has ended or no longer has, the ids of the first, and the operation to undo.
    retracted: int = 0
    first_retracted: list[UUID] = field(default_factory=list)
    ending: UUID | None = None
    # Counts that become warnings: see `updates.warn_of`, and rows that replace another row of the file.
    notes: Counter[str] = field(default_factory=Counter)
    overwrites: int = 0
    first_overwrite: str = ""
    # A sum of hashes, since an import can be larger than memory and its parts are reported apart.
    plan: int = field(default=0, compare=False, repr=False)

    @property
    def stamp(self) -> str:
        """Equal for a dry run and an import that give each row the same outcome, and change the same memories."""
        return f"{self.plan % 2**64:016x}"

    def _plan(self, *what: object) -> None:
        self.plan += int.from_bytes(hashlib.blake2b(ascii(what).encode(), digest_size=8).digest())

    def add(self, later: "Report") -> None:
        """Take in the report of other owners' rows."""
        for name in ("replaced", "closed", "updated", "retracted", "overwrites", "plan"):
            setattr(self, name, getattr(self, name) + getattr(later, name))
        self.counts.update(later.counts)
        self.notes.update(later.notes)
        for owner, counts in later.owners.items():
            self.owners[owner].update(counts)
        for kind, places in later.redacted.items():
            self.redacted[kind] += places
        for message in later.warnings:
            self.warn(message)
        self.left_out += later.left_out
        self.first_retracted = (self.first_retracted + later.first_retracted)[: limits.LIST_ROWS]
        self.first_overwrite = self.first_overwrite or later.first_overwrite
        self.ending = self.ending or later.ending

    def note_step(self, step: Step) -> None:
        """For a memory that was here before the import."""
        self.replaced += step.effect is Effect.REPLACED
        self.closed += step.effect is Effect.CLOSED
        self._plan(step.key)

    def note_retraction(self, step: Step) -> None:
        self.retracted += 1
        if len(self.first_retracted) < limits.LIST_ROWS:
            self.first_retracted.append(step.memory.pk)
        self._plan(step.key)

    def note_reading(self, *how: object) -> None:
        self._plan(*how)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def count(self, owner: str, outcome: RowOutcome) -> None:
        self._plan(owner, self.owners[owner].total(), outcome.value)
        self.counts[outcome] += 1
        self.owners[owner][outcome] += 1

    def leave_out(self, row: LeftOut, owner: str = "") -> None:
        self._plan(row.place, row.outcome.value, row.code)
        self.left_out.append(row)
        self.counts[row.outcome] += 1
        if owner:
            self.owners[owner][row.outcome] += 1

    @property
    def added(self) -> int:
        return sum(
            self.counts[outcome]
            for outcome in (RowOutcome.STORED, RowOutcome.CLAIMED, RowOutcome.HISTORY, RowOutcome.PROPOSED)
        )

    @property
    def changes_anything(self) -> bool:
        return bool(self.added or self.retracted or self.replaced or self.closed or self.updated)

    def by_cause(self) -> list[tuple[RowOutcome, str, list[str]]]:
        """The places that were left out, for each cause. What needs mending comes first."""
        places: dict[tuple[RowOutcome, str], list[str]] = defaultdict(list)
        for row in self.left_out:
            places[row.outcome, row.cause].append(row.place)
        urgency = [RowOutcome.UNREADABLE, RowOutcome.REFUSED, RowOutcome.SKIPPED]
        groups = sorted(places.items(), key=lambda group: urgency.index(group[0][0]))
        return [(outcome, cause, found) for (outcome, cause), found in groups]

    def as_json(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "encoding": self.encoding,
            "dry_run": self.dry_run,
            "source_ref": self.source_ref,
            "counts": {outcome.value: self.counts[outcome] for outcome in RowOutcome},
            "replaced": self.replaced,
            "closed": self.closed,
            "store": self.store,
            "updated": self.updated,
            "retracted": self.retracted,
            "first_retracted": [str(pk) for pk in self.first_retracted],
            "columns": self.columns,
            "mapping": self.mapping,
            "owners": {owner: dict(counts) for owner, counts in self.owners.items()},
            "redacted": dict(self.redacted),
            "left_out": [
                {"place": row.place, "outcome": row.outcome, "code": row.code or None, "cause": row.cause}
                for row in self.left_out
            ],
            "warnings": self.warnings,
        }
