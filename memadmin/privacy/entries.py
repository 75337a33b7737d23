"""One line of the erasure ledger: enough to erase the same thing again, and none of its text."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

_TIMES = ("requested_at", "at")


@dataclass(frozen=True)
class Entry:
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

    def to_line(self, previous: str) -> str:
        """Each line names the one before it, so that a missing or altered line shows."""
        values = vars(self) | {name: getattr(self, name).isoformat() for name in _TIMES}
        return json.dumps({"previous": link_to(previous), **values}, separators=(",", ":"))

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
