"""One owner's live memories, as the checks read them, and the faults that they report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.enums import Kind, Status
from memadmin.core.fixes import Edit
from memadmin.core.hashes import text_key
from memadmin.core.markdown.links import PageSet
from memadmin.core.paths import INDEX_PATH
from memadmin.core.policy import Policy
from memadmin.models import FindingKind, Memory, Owner, Transition


class Row(NamedTuple):
    """A memory without the cost of a model instance."""

    id: UUID
    chain: UUID
    kind: str
    status: str
    subject: str
    path: str
    key: str
    text: str
    evidence: str
    digest: str
    pinned: bool
    restricted: bool
    person_backed: bool
    last_observed_at: datetime
    confirmed_at: datetime | None
    expires_at: datetime | None
    fixed_expiry: datetime | None
    mode: str
    outdated_by_id: UUID | None
    internal: bool
    # A tuple, since rows go in sets.
    audience: tuple[str, ...] | None


@dataclass(frozen=True, slots=True)
class Fault:
    kind: FindingKind
    # Identifies the fault across runs of upkeep, and across versions of a page.
    identity: tuple[object, ...]
    # The first is the one that it is chiefly about.
    memories: Sequence[Row] = ()
    detail: dict[str, Any] = field(default_factory=dict)
    edits: Sequence[Edit] = ()
    risk: int = 0


def live_rows(owner: Owner, now: datetime, **lookups: Any) -> Iterator[Row]:
    live = Memory.objects.unexpired(now).filter(owner=owner, **lookups).live()
    for *row, audience in live.values_list(*Row._fields).iterator(500):
        yield Row._make((*row, audience and tuple(audience)))


class OwnerSnapshot:
    def __init__(self, owner: Owner, policy: Policy, now: datetime) -> None:
        self.owner, self.policy, self.now = owner, policy, now
        self.rows = sorted(live_rows(owner, now))
        active = [row for row in self.rows if row.status == Status.ACTIVE and row.kind == Kind.SEMANTIC]
        # A disputed memory already waits for staff, and is left alone. Links to it still lead somewhere.
        self.all_pages = {row.path: row for row in active if row.path}
        self.pages = {path: row for path, row in self.all_pages.items() if not row.restricted}
        self.facts = [row for row in active if not row.path and not row.restricted]
        self.index_file = self.pages.get(INDEX_PATH)

    @cached_property
    def unfolded(self) -> set[UUID]:
        """The wordings that staff said were no repeats, and the facts that they had been folded into."""
        steps = Transition.objects.filter(owner=self.owner, action=Action.MEMORY_UNFOLD, cancelled=False)
        return set(steps.values_list("memory", flat=True))

    @cached_property
    def page_set(self) -> PageSet:
        return PageSet({path: row.text for path, row in self.all_pages.items()})

    @cached_property
    def facts_by_text(self) -> dict[str, list[Row]]:
        """Facts that say the same, with the one to keep first. No other can stand in for one with a key."""
        facts = [row for row in self.facts if not row.key]
        return _grouped(facts, [text_key(row.text) for row in facts])

    @cached_property
    def pages_by_text(self) -> dict[str, list[Row]]:
        pages = [row for row in self.pages.values() if row.text.strip() and row is not self.index_file]
        linked = self.page_set.linked_from(self.index_file.text) if self.index_file else set()
        groups = _grouped(pages, [row.text for row in pages])
        return {
            text: sorted(rows, key=lambda row: (not row.pinned, row.path not in linked))
            for text, rows in groups.items()
        }


def keep_first(row: Row) -> tuple[bool, ...]:
    return not row.pinned, not row.person_backed, not row.subject


def _grouped(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for key, row in zip(keys, rows, strict=True):
        groups.setdefault(key, []).append(row)
    for group in groups.values():
        group.sort(key=keep_first)
    return groups
