"""What an import did, or would do. It names places and causes, and quotes no memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from memadmin.transfer.records import Fate, LeftOut


@dataclass(slots=True)
class Report:
    format: str
    dry_run: bool
    # The reference of the one source that everything was written under.
    source_ref: str = ""
    warnings: list[str] = field(default_factory=list)
    # As --encoding takes it. The pages of a folder can have several, or none.
    encoding: str = ""
    counts: Counter[Fate] = field(default_factory=Counter)
    owners: dict[str, Counter[Fate]] = field(default_factory=lambda: defaultdict(Counter))
    left_out: list[LeftOut] = field(default_factory=list)
    # For each kind of secret, the places that it was taken out of.
    redacted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def count(self, owner: str, fate: Fate) -> None:
        self.counts[fate] += 1
        self.owners[owner][fate] += 1

    def leave_out(self, row: LeftOut, owner: str = "") -> None:
        self.left_out.append(row)
        self.counts[row.fate] += 1
        if owner:
            self.owners[owner][row.fate] += 1

    @property
    def added(self) -> int:
        return sum(self.counts[fate] for fate in (Fate.STORED, Fate.CLAIMED, Fate.HISTORY, Fate.PROPOSED))

    def by_cause(self) -> list[tuple[Fate, str, list[str]]]:
        """The places that were left out, for each cause. What needs mending comes first."""
        places: dict[tuple[Fate, str], list[str]] = defaultdict(list)
        for row in self.left_out:
            places[row.fate, row.cause].append(row.place)
        urgency = [Fate.UNREADABLE, Fate.REFUSED, Fate.SKIPPED]
        groups = sorted(places.items(), key=lambda group: urgency.index(group[0][0]))
        return [(fate, cause, found) for (fate, cause), found in groups]

    def as_json(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "encoding": self.encoding,
            "dry_run": self.dry_run,
            "source_ref": self.source_ref,
            "counts": {fate.value: self.counts[fate] for fate in Fate},
            "owners": {owner: dict(counts) for owner, counts in self.owners.items()},
            "redacted": dict(self.redacted),
            "left_out": [
                {"place": row.place, "outcome": row.fate, "code": row.code or None, "cause": row.cause}
                for row in self.left_out
            ],
            "warnings": self.warnings,
        }
