"""An import's options, the records that every format is read into, and the report of what was done."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from memadmin.core import limits
from memadmin.core.enums import Kind, Mode, Status
from memadmin.core.errors import Invalid
from memadmin.privacy import export, inventory
from memadmin.store.plan import Effect, Step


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
    strict: bool = False
    # Counted from 0, or from the end if negative.
    owner_segment: int = -1
    date_order: str = ""
    encoding: str = ""


@dataclass(slots=True, kw_only=True)
class Record:
    """A fact, a rule or, with a `path`, a page."""

    # Where to find it again: "line 12", or a file's name.
    place: str = ""
    owner: str = ""
    text: str
    subject: str = ""
    path: str = ""
    kind: str = Kind.SEMANTIC
    task: str = ""
    evidence: str = ""
    run: str = ""
    observed_at: datetime | None = None
    expires_at: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # Its status where it came from. A claim stays one, even in a trusted import.
    status: Status = Status.ACTIVE
    original_id: str = ""
    replaced_by: str = ""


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


def list_names() -> list[str]:
    return [table.category for table in inventory.exported_tables()]


def check_version(head: dict[str, Any]) -> dict[str, Any]:
    """Returns the export's owner."""
    if head.get("format") != export.FORMAT:
        raise Invalid("This is not a memadmin export.")
    if head.get("version") != export.VERSION:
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
    # The plan is hashed as it goes by, since an import can be larger than memory.
    _plan: "hashlib._Hash" = field(default_factory=hashlib.sha256, compare=False, repr=False)

    @property
    def stamp(self) -> str:
        """Equal for a dry run and an import that give each row the same outcome, and change the same memories."""
        return self._plan.hexdigest()[:16]

    def note_step(self, step: Step) -> None:
        """For a memory that was here before the import."""
        self.replaced += step.effect is Effect.REPLACED
        self.closed += step.effect is Effect.CLOSED
        self._plan.update(step.key.encode())

    def count(self, owner: str, outcome: RowOutcome) -> None:
        self._plan.update(outcome.encode())
        self.counts[outcome] += 1
        self.owners[owner][outcome] += 1

    def leave_out(self, row: LeftOut, owner: str = "") -> None:
        self._plan.update(f"{row.outcome} {row.code}".encode())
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
            "owners": {owner: dict(counts) for owner, counts in self.owners.items()},
            "redacted": dict(self.redacted),
            "left_out": [
                {"place": row.place, "outcome": row.outcome, "code": row.code or None, "cause": row.cause}
                for row in self.left_out
            ],
            "warnings": self.warnings,
        }
