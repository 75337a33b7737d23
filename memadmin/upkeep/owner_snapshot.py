"""One owner's live memories, as the checks read them, and the faults that they report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from operator import attrgetter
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

_BATCH = 500
MOST_HELD = 5_000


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


def live_rows(owner: Owner, now: datetime, order: Sequence[str] = ("id",), **lookups: Any) -> Iterator[Row]:
    live = Memory.objects.unexpired(now).filter(owner=owner, **lookups).live().order_by(*order)
    for *row, audience in live.values_list(*Row._fields).iterator(_BATCH):
        yield Row._make((*row, audience and tuple(audience)))


class OwnerSnapshot:
    """A large owner's facts are read again for each check, and never held all at once."""

    def __init__(self, owner: Owner, policy: Policy, now: datetime) -> None:
        self.owner, self.policy, self.now = owner, policy, now
        self._is_large = owner.active_count + owner.claimed_count > MOST_HELD
        rows = live_rows(owner, now, path__gt="") if self._is_large else self.rows
        # A disputed memory already waits for staff, and is left alone. Links to it still lead somewhere.
        self.all_pages = {row.path: row for row in rows if row.path and _is_standing(row)}
        self.pages = {path: row for path, row in self.all_pages.items() if not row.restricted}
        self.index_file = self.pages.get(INDEX_PATH)

    @cached_property
    def rows(self) -> list[Row]:
        return list(live_rows(self.owner, self.now))

    def each_row(self, order: Sequence[str] = ("id",)) -> Iterable[Row]:
        if self._is_large:
            return live_rows(self.owner, self.now, order)
        return sorted(self.rows, key=attrgetter(*order))

    def each_fact(self, order: Sequence[str] = ("id",)) -> Iterator[Row]:
        return filter(_is_fact, self.each_row(order))

    def in_pairs(self, pairs: Iterator[tuple[UUID, UUID]]) -> Iterator[tuple[Row, Row]]:
        while batch := list(islice(pairs, _BATCH if self._is_large else None)):
            ids = {pk for pair in batch for pk in pair}
            rows = live_rows(self.owner, self.now, pk__in=ids) if self._is_large else self.rows
            by_id = {row.id: row for row in rows}
            yield from ((by_id[first], by_id[second]) for first, second in batch)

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
        return _by_text([row for row in self.rows if _is_fact(row) and not row.key])

    def repeated_facts(self) -> dict[str, list[Row]]:
        """The groups of `facts_by_text` that have several."""
        counts = Counter(hash(text_key(row.text)) for row in self.each_fact() if not row.key)
        if not (repeated := {key for key, count in counts.items() if count > 1}):
            return {}
        return _by_text(
            [row for row in self.each_fact() if not row.key and hash(text_key(row.text)) in repeated]
        )

    @cached_property
    def pages_by_text(self) -> dict[str, list[Row]]:
        pages = [row for row in self.pages.values() if row.text.strip() and row is not self.index_file]
        linked = self.page_set.linked_from(self.index_file.text) if self.index_file else set()
        groups = _grouped(pages, [row.text for row in pages])
        return {
            text: sorted(rows, key=lambda row: (not row.pinned, row.path not in linked))
            for text, rows in groups.items()
        }


def _is_standing(row: Row) -> bool:
    return row.status == Status.ACTIVE and row.kind == Kind.SEMANTIC


def _is_fact(row: Row) -> bool:
    return _is_standing(row) and not row.path and not row.restricted


def _by_text(facts: Sequence[Row]) -> dict[str, list[Row]]:
    return _grouped(facts, [text_key(row.text) for row in facts])


def keep_first(row: Row) -> tuple[bool, ...]:
    return not row.pinned, not row.person_backed, not row.subject


def _grouped(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for key, row in zip(keys, rows, strict=True):
        groups.setdefault(key, []).append(row)
    for group in groups.values():
        group.sort(key=keep_first)
    return groups
