"""Whether a local file holds something that a person has erased or rejected."""

from datetime import datetime

from django.db.models import Q

from memadmin.agent.sync.marks import Base
from memadmin.core import paths, repeats
from memadmin.core.vocabulary import Status
from memadmin.models.memories import Memory
from memadmin.pages.erased import without_erased_links
from memadmin.pages.rows import pages_of
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.fingerprints import Reason

ERASED, REJECTED = "erased", "rejected"
_REJECTIONS_COMPARED = 50


class Past:
    """What has been decided about one path."""

    def __init__(self, change: Change, path: str) -> None:
        self._path, self._owner = path, change.owner
        self._owner_id, self._pages = change.owner.external_id, pages_of(change.owner)
        wanted = fingerprints.of_path(self._owner_id, path), fingerprints.of_owner(self._owner_id)
        found = fingerprints.look_up(wanted)
        self._path_erased, self._owner_erased = (found.get(digest) for digest in wanted)

    def row(self, base: Base | None) -> Memory | None:
        return self._pages.filter(pk=base.memory_id, path=self._path).first() if base else None

    def row_with_text(self, text: str) -> Memory | None:
        return self._pages.filter(digest=repeats.digest(text, path=self._path)).order_by("-id").first()

    def verdict_on_text(self, text: str) -> str | None:
        return _verdict(fingerprints.of_text(self._owner_id, repeats.digest(text, path=self._path)))

    def verdict_on_base(self, base: Base, row: Memory | None) -> str | None:
        """Whether the version that the file descends from has since been erased or rejected."""
        erased_since = any(mark and mark.at >= base.at for mark in (self._path_erased, self._owner_erased))
        if row is None:
            return ERASED if erased_since else _verdict(base.text_print)
        was_active = row.confirmed_at is not None
        if row.status == Status.REJECTED or (row.status == Status.RETRACTED and not was_active):
            return REJECTED
        # The file is a copy from before the latest draft or version, which is the one that was decided.
        later = Q(chain=row.chain, confirmed_at__isnull=False)
        if row.status == Status.SUPERSEDED and not was_active:
            if erased_since:
                return ERASED
            later |= Q(path=self._path, run=row.run_id)
        rejected = self._pages.filter(later, status=Status.REJECTED, status_at__gte=base.at)
        return REJECTED if rejected.exists() else None

    def was_cut(self, base: Base, row: Memory) -> bool:
        """An erasure elsewhere took something out of this version."""
        return fingerprints.of_text(self._owner_id, row.digest) != base.text_print

    def doubt_about_new_file(self, modified_at: datetime | None) -> str | None:
        if self._path_erased:
            return "A page at this path was erased, and this may be a copy of it."
        if self._owner_erased and (modified_at is None or modified_at < self._owner_erased.at):
            return "This file is older than the owner's erasure."
        return None

    def doubt_about_change(self, base: Base | None, text: str, accepted: str) -> str | None:
        if base and self._path_erased and self._path_erased.at >= base.at:
            return "Text at this path has been erased since the file was last synced, and may be in it."
        return (
            "It repeats lines that a person rejected."
            if self._repeats_rejected_lines(text, accepted)
            else None
        )

    def _repeats_rejected_lines(self, text: str, accepted: str) -> bool:
        """Whether a text has every line that some rejected version would have added."""
        rejected = self._pages.filter(path=self._path, status=Status.REJECTED).order_by("-id")
        lines, known = _lines(text), _lines(accepted)
        for version, replaced in rejected.values_list("text", "replaces__text")[:_REJECTIONS_COMPARED]:
            added = _lines(version) - _lines(replaced or "") - known
            if added and added <= lines:
                return True
        return False

    def without_erased_links(self, text: str) -> str:
        """An erasure takes a page's lines out of MEMORY.md, so a local copy loses them too."""
        return without_erased_links(self._owner, text) if self._path == paths.INDEX_PATH else text


def _verdict(text_print: str) -> str | None:
    mark = fingerprints.look_up([text_print]).get(text_print)
    return None if mark is None else REJECTED if mark.reason == Reason.REJECTED else ERASED


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}
