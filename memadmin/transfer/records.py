"""What every format is read into."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from memadmin.core.vocabulary import Kind, Status


class Fate(StrEnum):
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
    fate: Fate
    cause: str
    # The API's error code, for a row that the write policy refused.
    code: str = ""


class Unreadable(Exception):
    """One row or file cannot be read. The message is the cause, and the others are still read."""

    fate = Fate.UNREADABLE

    def at(self, place: str) -> LeftOut:
        return LeftOut(place, self.fate, str(self))


class Skip(Unreadable):
    """It can be read, and is not a memory to import."""

    fate = Fate.SKIPPED
