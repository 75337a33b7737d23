"""Lets an import go on after a restart. Each transaction saves what it adds to the report and to `Carried`."""

from collections import UserDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db import transaction

from memadmin.core.enums import Status
from memadmin.core.errors import Conflict
from memadmin.jobs import files
from memadmin.jobs.runner import JobRun
from memadmin.models import Import
from memadmin.models.base import new_id
from memadmin.transfer.records import Record, Report

K = TypeVar("K")
V = TypeVar("V")
Owners = Iterable[tuple[str, Iterator[list[Record]]]]
_JOURNAL = "journal"
_ENTRIES_READ_AT_ONCE = 200


class Tracked(UserDict[K, V]):
    """Knows what has been set since it was last asked."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: dict[K, V] = {}

    def __setitem__(self, key: K, value: V) -> None:
        self.data[key] = self._recent[key] = value

    def take_recent(self) -> dict[K, V]:
        recent, self._recent = self._recent, {}
        return recent


@dataclass
class Carried:
    """What one of an owner's batches hands on to the next."""

    owner: str = ""
    rows: int = 0
    batches: int = 0
    has_ended_dropped: bool = False
    # Each version's row, and the version that replaced it, by original id.
    versions: Tracked[str, tuple[UUID, str]] = field(default_factory=Tracked)
    # The front matter of each page that was refused as erased, by path.
    erased_pages: Tracked[str, str] = field(default_factory=Tracked)
    # The rows that this import has written, and the paths of its pages.
    written: Tracked[UUID, None] = field(default_factory=Tracked)
    paths: Tracked[str, None] = field(default_factory=Tracked)
    # The place in the file of each current row, by its memory's id and by its slot.
    places: Tracked[UUID | str, str] = field(default_factory=Tracked)
    # The memories that end once all of the owner's rows are written.
    endings: Tracked[UUID, Status] = field(default_factory=Tracked)

    def take_recent(self) -> dict[str, Any]:
        own = vars(self).items()
        return {name: value.take_recent() if isinstance(value, Tracked) else value for name, value in own}

    def add(self, recent: dict[str, Any]) -> None:
        for name, value in recent.items():
            if isinstance(value, dict):
                getattr(self, name).data.update(value)
            else:
                setattr(self, name, value)


class Journal:
    def __init__(self, run: JobRun, now: datetime) -> None:
        self._run, self._state, self.job = run, run.state, run.job
        # The rows' order depends on which have ended, so the file is always read as of one moment.
        self.read_at = datetime.fromisoformat(self._state.setdefault("read_at", now.isoformat()))
        self.ending = UUID(self._state.setdefault("ending", str(new_id())))
        # The owner at hand.
        self.carried = Carried()
        # How many of the report's rows are saved: those left out, and those redacted by kind.
        self._left_out, self._redacted = 0, dict[str, int]()

    @property
    def entry(self) -> Import | None:
        return Import.objects.filter(pk=self._state["import"]).first() if "import" in self._state else None

    def note_start(self, entry: Import) -> None:
        """Inside the transaction that makes the entry."""
        self._state |= {"import": str(entry.pk), "ref": entry.ref, "added": 0, "retracted": 0}
        self._run.checkpoint()

    def resume(self, report: Report, owners: Owners) -> Iterator[tuple[Carried, Iterator[list[Record]]]]:
        """Bring the report up to the last step, and yield each owner with the rows that are left."""
        if report.source_ref != self._state["ref"]:
            raise Conflict(
                "This version of memadmin reads the file differently from the one that began the import."
            )
        last = self._replay(report)
        for owner, batches in owners:
            if last is None:
                self.carried = Carried(owner)
            elif owner == last.owner:
                self.carried, last = last, None
                self._run.advance(self.carried.rows)
            else:
                self._run.advance(report.owners[owner].total())
                continue
            yield self.carried, _without_first(batches, self.carried.rows)

    @contextmanager
    def step(self, report: Report) -> Iterator[None]:
        """One transaction of the owner at hand."""
        with transaction.atomic():
            yield
            owner = self.carried.owner
            added = replace(
                report,
                owners={owner: report.owners[owner]} if owner in report.owners else {},
                left_out=report.left_out[self._left_out :],
                redacted={kind: at[self._redacted.get(kind, 0) :] for kind, at in report.redacted.items()},
            )
            self._state |= {"added": report.added, "retracted": report.retracted}
            self._run.checkpoint()
            files.seal(self._run.job.pk, _JOURNAL, (added, self.carried.take_recent())).save()
        self._mark_saved(report)

    def _replay(self, report: Report) -> Carried | None:
        carried = None
        for added, recent in files.read_all(self._run.job.pk, _JOURNAL, _ENTRIES_READ_AT_ONCE):
            if carried is None or carried.owner != recent["owner"]:
                carried = Carried()
            carried.add(recent)
            report.owners |= added.owners
            report.left_out += added.left_out
            for kind, places in added.redacted.items():
                report.redacted[kind] += places
            for name in Report.__slots__:
                if name not in ("owners", "left_out", "redacted"):
                    setattr(report, name, getattr(added, name))
        self._mark_saved(report)
        return carried

    def _mark_saved(self, report: Report) -> None:
        self._left_out = len(report.left_out)
        self._redacted = {kind: len(places) for kind, places in report.redacted.items()}


def _without_first(batches: Iterator[list[Record]], count: int) -> Iterator[list[Record]]:
    for batch in batches:
        if rest := batch[count:]:
            yield rest
        count = max(0, count - len(batch))
