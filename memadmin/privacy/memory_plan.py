"""Works out what goes when memories are erased, so that a person can see it before they agree."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from memadmin.models.history import Repeat
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.review import ReviewNote
from memadmin.privacy import quotes
from memadmin.privacy.index_links import linking_lines
from memadmin.privacy.mentions import Mention, find_mentions


@dataclass(frozen=True, slots=True)
class Plan:
    rows: list[Memory]
    # The chains that go whole.
    chains: set[UUID]
    index_lines: dict[UUID, set[str]]
    phrases: set[str]
    # Where the same text is blotted out, and where it is left.
    blotted: list[Mention]
    left: list[Mention]

    def counts(self) -> dict[str, int]:
        ids = [row.pk for row in self.rows]
        return Counter(mention.table.category for mention in self.blotted) + Counter(
            memories=len(ids),
            evidence=sum(bool(row.evidence) for row in self.rows),
            review_notes=ReviewNote.objects.filter(memory__in=ids).count(),
            repeats=Repeat.objects.filter(memory__in=ids).count(),
            index_lines=sum(map(len, self.index_lines.values())),
        )


def plan_for(
    owner: Owner,
    chosen: Collection[Memory],
    *,
    everywhere: bool,
    chains: Iterable[UUID] = (),
    phrases: Iterable[str] = (),
) -> Plan:
    """With `everywhere`, another fact that holds the same text goes too, and other places have it blotted."""
    whole = set(chains) | _chains_of(chosen)
    rows = _with_versions(owner, chosen, whole)
    wanted = set(phrases) | phrases_of(rows)
    lines = linking_lines(owner, rows)
    found = find_mentions(owner, wanted, {row.pk for row in rows}, lines)
    if everywhere:
        quoting = [m.row_id for m in found if m.table.model is Memory and "text" in m.fields]
        if facts := list(Memory.objects.filter(pk__in=quoting, path="")):
            whole |= _chains_of(facts)
            rows = _with_versions(owner, [*rows, *facts], whole)
            found = find_mentions(owner, wanted, {row.pk for row in rows}, lines)
    blotted = [mention for mention in found if everywhere or mention.table.disposable]
    left = [] if everywhere else [mention for mention in found if not mention.table.disposable]
    return Plan(rows, whole, lines, wanted, blotted, left)


def phrases_of(rows: Iterable[Memory]) -> set[str]:
    return {quotes.phrase_of(row.text, is_page=row.is_page) for row in rows} - {""}


def _chains_of(rows: Iterable[Memory]) -> set[UUID]:
    """A claim that was never active goes alone: the fact that it rivals is no version of it."""
    return {row.chain for row in rows if row.confirmed_at is not None}


def _with_versions(owner: Owner, chosen: Collection[Memory], chains: set[UUID]) -> list[Memory]:
    wanted = Q(pk__in=[row.pk for row in chosen]) | Q(chain__in=chains)
    # A run's edits of one draft are separate rows, and each holds most of the text.
    for chain, run_id in {(row.chain, row.run_id) for row in chosen if row.is_page and row.run_id}:
        if chain not in chains:
            wanted |= Q(chain=chain, run_id=run_id, confirmed_at=None)
    return list(Memory.objects.filter(wanted, owner=owner).order_by("written_at", "pk"))
