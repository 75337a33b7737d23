"""The files that one run sees: the active pages, with its own drafts in their place."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.core import paths
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.vocabulary import Status
from memadmin.models.agents import Run
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.pages.rows import Bytes, active_pages, drafts_of


class File(NamedTuple):
    id: UUID
    path: str
    size: int
    is_draft: bool


class RunFiles:
    def __init__(self, owner: Owner | None, run: Run | None, now: datetime) -> None:
        self._restricted = self._readable = Memory.objects.none()
        if owner is None or owner.hidden_from_agents:
            return
        active = active_pages(owner, now)
        self._restricted = active.filter(restricted=True)
        self._readable = active.filter(restricted=False)
        if run and run.drafting:
            # A draft repeats the page that it was made from, so it is hidden when that is.
            drafts = drafts_of(owner, now).filter(run=run, restricted=False)
            self._readable |= drafts.exclude(chain__in=self._restricted.values("chain"))

    def versions(self, path: str) -> list[Memory]:
        """The run's draft, then the active page, of those that exist."""
        return sorted(self._readable.filter(path=path), key=lambda row: not row.is_draft)

    def page(self, path: str) -> Memory | None:
        return next(iter(self.versions(path)), None)

    def within(self, location: str) -> list[File]:
        """Everything at or beneath a location, in path order. A draft comes after the page that it covers."""
        rows = _within(self._readable, location).values_list("pk", "path", Bytes("text"), "status")
        found = (File(pk, path, size, status == Status.CLAIMED) for pk, path, size, status in rows)
        inside = (file for file in found if _lies_within(file.path, location))
        return sorted(inside, key=lambda file: (file.path, file.is_draft))

    def exists(self, location: str) -> bool:
        return location == paths.ROOT or _any_within(self._readable, location)

    def refuse_unless_usable(self, path: str) -> None:
        """No page may lie above a path, and no disputed one at it: the run would displace it unseen."""
        for above in self._readable.filter(path__in=paths.folders_above(path)).values_list("path", flat=True):
            raise Invalid(f"{above} is a page, so nothing can lie beneath it. Choose another path.")
        if _any_within(self._restricted, path):
            raise Conflict(f"The path {path} is not available while staff review it. Choose another path.")


def _within(rows: QuerySet[Memory], location: str) -> QuerySet[Memory]:
    return rows.filter(Q(path=location) | Q(path__startswith=f"{location}/"))


def _any_within(rows: QuerySet[Memory], location: str) -> bool:
    found = _within(rows, location).values_list("path", flat=True)
    return any(_lies_within(path, location) for path in found)


def _lies_within(path: str, location: str) -> bool:
    """SQLite's LIKE ignores case, so what it finds is compared again."""
    return path == location or paths.is_beneath(path, location)
