"""Finds the memories of two owners that cannot simply stand side by side, and settles them without a loss."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.core import audiences, paths
from memadmin.core.enums import Kind, Mode, Status
from memadmin.core.judge import Level, Reason
from memadmin.core.policy import Policy
from memadmin.models import Memory, MemoryQuerySet, Owner
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import conflicts_of_claim, older_first
from memadmin.store.derived.fields import TEXT_DERIVED_FIELDS, derive_from_text

# The judge reads this many of the smaller owner's facts, newest first. Upkeep finds the conflicts of the rest.
JUDGED_FACTS = 300
_BY_MERGE: dict[str, Any] = {"judge_reason": Reason.MERGED, "judge_level": Level.WORDS}


class Pair(NamedTuple):
    """Two active rows, one of each owner. `yields` gives way to `stays`."""

    yields: Memory
    stays: Memory

    @property
    def ids(self) -> tuple[object, object]:
        return self.yields.pk, self.stays.pk


@dataclass(slots=True)
class Clashes:
    # The same words twice: one becomes a version of the other.
    twins: list[Pair] = field(default_factory=list)
    # Both stay active, and staff are asked.
    facts: list[Pair] = field(default_factory=list)
    # Both stay active, one of them in `folder`, and staff are asked.
    pages: list[Pair] = field(default_factory=list)
    # Both stay active, with no question: working notes, and facts of which one is hidden from the other's readers.
    beside: list[Pair] = field(default_factory=list)
    folder: str = ""

    @property
    def questions(self) -> list[Pair]:
        return [*self.facts, *(pair for pair in self.pages if _may_mark(*pair))]

    @property
    def pairs(self) -> list[Pair]:
        return [*self.twins, *self.facts, *self.pages, *self.beside]


def judged_pairs(one: Owner, other: Owner, policy: Policy, now: datetime) -> list[Pair]:
    """The facts that the judge holds against each other. It takes a while, so call it before locking."""
    smaller, larger = sorted((one, other), key=lambda owner: (owner.active_count, owner.pk))
    facts = _active(smaller, now).filter(kind=Kind.SEMANTIC, path="", key="", restricted=False)
    pairs = []
    for fact in list(facts.order_by("-pk")[:JUDGED_FACTS]):
        arriving = copy(fact)
        arriving.owner, arriving.mode = larger, Mode.AUTO
        pairs += [Pair(*older_first(fact, m.memory)) for m in conflicts_of_claim(arriving, policy, now, [])]
    return pairs


def find_clashes(source: Owner, into: Owner, judged: list[Pair], now: datetime, *, has_key: bool) -> Clashes:
    """`has_key`: a bound key reads the rows of `into` alone, so none of those may be folded away."""
    theirs, ours = _active(source, now), _active(into, now)
    found = Clashes()
    for pair in _twins(theirs, ours):
        if not (has_key and pair.yields.owner_id == into.pk):
            found.twins.append(pair)
        elif _weight(pair.yields) == _weight(pair.stays):
            found.twins.append(Pair(pair.stays, pair.yields))
    folded = {pair.yields.pk for pair in found.twins}
    holders = {row.slot: row for row in _sharing(ours, theirs, "slot") if row.pk not in folded}
    for row in _sharing(theirs, ours, "slot"):
        if row.pk not in folded and not row.is_page and (holder := holders.get(row.slot)):
            pair = Pair(*older_first(row, holder))
            (found.facts if row.kind == Kind.SEMANTIC and _may_mark(*pair) else found.beside).append(pair)
    found.pages = list(_pages_in_the_way(theirs, ours, folded))
    found.folder = _free_folder(source, into) if found.pages else ""
    # A fact can carry one question, and one that is already open stays.
    marked = {pair.yields.pk for pair in found.facts}
    asked = {frozenset(pair.ids) for pair in found.facts}
    standing = (theirs | ours).in_bulk({row.pk for pair in judged for row in pair} - folded)
    for older, newer in ((standing.get(pair.yields.pk), standing.get(pair.stays.pk)) for pair in judged):
        is_free = older and not (older.outdated_by_id or older.pk in marked)
        if older and newer and is_free and _may_mark(older, newer) and {older.pk, newer.pk} not in asked:
            found.facts.append(Pair(older, newer))
            marked.add(older.pk)
    return found


def make_room(clashes: Clashes) -> None:
    """Before the rows move: the database allows an owner one active row in a slot. `settle` gives it back."""
    rivals = [pair for pair in clashes.pairs if pair.yields.slot == pair.stays.slot]
    for pair in (*clashes.twins, *rivals):
        Memory.objects.filter(pk=pair.yields.pk).update(slot="")


def settle(change: Change, clashes: Clashes) -> None:
    for twin, kept in clashes.twins:
        row = change.get(twin.pk)
        change.step(row, status=Status.SUPERSEDED, **_BY_MERGE)
        change.amend(row, slot=twin.slot)
        # It now stands for both, so an undo or a revocation that ends it must know of the twin.
        change.step(change.get(kept.pk))
        for version in change.filter(chain=twin.chain):
            change.step(version, chain=kept.chain)
    for page, holder in clashes.pages:
        row = change.get(page.pk)
        move_page(change, row, clashes.folder + page.path.removeprefix(paths.ROOT))
        change.step(row, **({"outdated_by_id": holder.pk, **_BY_MERGE} if _may_mark(page, holder) else {}))
    for older, newer in clashes.facts:
        beside: dict[str, Any] = {"mode": Mode.ADD} if older.slot and older.slot == newer.slot else {}
        change.step(change.get(older.pk), outdated_by_id=newer.pk, **beside, **_BY_MERGE)
    for older, _ in clashes.beside:
        change.step(change.get(older.pk), mode=Mode.ADD)


def move_page(change: Change, page: Memory, path: str) -> None:
    """In place, so that a split gives back the very same version."""
    page.path = path
    derive_from_text(page)
    change.amend(page, path=path, **{name: getattr(page, name) for name in TEXT_DERIVED_FIELDS})
    change.flush()


def _may_mark(older: Memory, newer: Memory) -> bool:
    """A mark tells the older one's readers of the newer."""
    return audiences.covers(newer, older)


def _active(owner: Owner, now: datetime) -> MemoryQuerySet:
    return Memory.objects.filter(owner=owner).with_status(Status.ACTIVE, now).order_by("pk")


def _sharing(rows: MemoryQuerySet, others: MemoryQuerySet, column: str) -> MemoryQuerySet:
    return rows.filter(**{f"{column}__in": others.order_by().values(column)}).exclude(**{column: ""})


def _twins(theirs: MemoryQuerySet, ours: MemoryQuerySet) -> Iterator[Pair]:
    """Only rows that are alike in who reads them and for how long, so that folding one changes nothing."""

    def likeness(row: Memory) -> tuple[object, ...]:
        task, readers = row.task if row.kind == Kind.WORKING else "", sorted(row.audience or ())
        return row.digest, row.kind, task, row.fixed_expiry, row.internal, row.recall_only, *readers

    theirs, ours = (rows.filter(restricted=False).exclude(kind=Kind.EPISODIC) for rows in (theirs, ours))
    held = {likeness(row): row for row in _sharing(ours, theirs, "digest")}
    for row in _sharing(theirs, ours, "digest"):
        if twin := held.pop(likeness(row), None):
            yield Pair(*sorted((row, twin), key=_standing))


def _standing(row: Memory) -> tuple[object, ...]:
    return *_weight(row), row.expires_at or row.written_at, row.last_observed_at, row.pk


def _weight(row: Memory) -> tuple[bool, ...]:
    return row.pinned, not row.accepted_by, row.person_backed, row.expires_at is None


def _pages_in_the_way(theirs: MemoryQuerySet, ours: MemoryQuerySet, folded: set[UUID]) -> Iterator[Pair]:
    """At the same path, or where the other has a folder, or beneath one of the other's pages."""
    files: dict[str, UUID] = {}
    folders: dict[str, UUID] = {}
    for pk, path in ours.exclude(path="").values_list("pk", "path"):
        if pk not in folded:
            files[path] = pk
            folders |= dict.fromkeys(paths.folders_above(path), pk)
    for pk, path in theirs.exclude(path="").values_list("pk", "path"):
        above = (files.get(folder) for folder in paths.folders_above(path))
        if pk not in folded and (
            holder := files.get(path) or folders.get(path) or next(filter(None, above), None)
        ):
            yield Pair(theirs.get(pk=pk), ours.get(pk=holder))


def _free_folder(*owners: Owner) -> str:
    used = Memory.objects.filter(owner__in=owners, path__startswith=paths.MERGED_PREFIX)
    taken = {"/".join(path.split("/")[:3]) for path in used.values_list("path", flat=True)}
    return next(folder for number in count(1) if (folder := f"{paths.MERGED_PREFIX}{number}") not in taken)
