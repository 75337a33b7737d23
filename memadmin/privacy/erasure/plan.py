"""Works out what goes when memories are erased, so that a person can see it before they agree."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Min, Q
from django.db.models.functions import Left

from memadmin.core.enums import Status
from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.links import PageSet
from memadmin.core.paths import INDEX_PATH
from memadmin.models import Memory, Owner, Repeat, ReviewNote
from memadmin.privacy.erasure import mentions
from memadmin.privacy.erasure.mentions import Mention, find_mentions

# Enough of a page to hold its front matter.
_HEAD_CHARS = 4_096


@dataclass(frozen=True, slots=True)
class ErasurePlan:
    rows: list[Memory]
    # The chains that go whole.
    chains: set[UUID]
    index_lines: dict[UUID, set[str]]
    phrases: set[str]
    # Where the same text is blanked out, and where it is left.
    blanked: list[Mention]
    left: list[Mention]

    def counts(self) -> dict[str, int]:
        ids = [row.pk for row in self.rows]
        return Counter(mention.table.category for mention in self.blanked) + Counter(
            memories=len(ids),
            evidence=sum(bool(row.evidence) for row in self.rows),
            review_notes=ReviewNote.objects.filter(memory__in=ids).count(),
            repeats=Repeat.objects.filter(memory__in=ids).count(),
            index_lines=sum(map(len, self.index_lines.values())),
        )


def plan_erasure(
    owner: Owner,
    chosen: Collection[Memory],
    *,
    everywhere: bool,
    chains: Iterable[UUID] = (),
    phrases: Iterable[str] = (),
) -> ErasurePlan:
    """With `everywhere`, another fact that holds the same text goes too, and other places are blanked."""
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
    blanked = [mention for mention in found if everywhere or mention.table.disposable]
    left = [] if everywhere else [mention for mention in found if not mention.table.disposable]
    return ErasurePlan(rows, whole, lines, wanted, blanked, left)


def phrases_of(rows: Iterable[Memory]) -> set[str]:
    return {mentions.phrase_of(row.text, is_page=row.is_page) for row in rows} - {""}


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


def linking_lines(owner: Owner, going: Collection[Memory]) -> dict[UUID, set[str]]:
    """For each version of MEMORY.md that stays, the lines that must leave it."""
    pages = [row for row in going if row.is_page and row.path != INDEX_PATH]
    if not pages:
        return {}
    staying = Memory.objects.filter(owner=owner).exclude(path="").exclude(pk__in=[row.pk for row in going])
    # A path that another page uses: its links are that page's, from when it was first written there.
    reused = staying.filter(path__in={page.path for page in pages}, confirmed_at__isnull=False)
    taken_at: dict[str, datetime] = dict(reused.values_list("path").annotate(Min("written_at")))
    written_at = {page.path: page.written_at for page in sorted(pages, key=lambda page: page.written_at)}
    still_active = dict(reused.filter(status=Status.ACTIVE).values_list("path", "written_at"))
    active = staying.filter(status=Status.ACTIVE).values_list("path", Left("text", _HEAD_CHARS))
    names = dict(active)
    views = [
        (path, PageSet(names | {path: head}))
        for path, head in {(page.path, frontmatter.split(page.text)[0]) for page in pages}
        # A mere draft of an active page takes no link with it.
        if not (path in still_active and taken_at[path] <= written_at[path])
    ]
    found: dict[UUID, set[str]] = {}
    for version_id, text, at in staying.filter(path=INDEX_PATH).values_list("pk", "text", "written_at"):
        lines = text.split("\n")
        for path, view in views:
            if path not in still_active or at < taken_at[path]:
                for number in view.lines_linking_to(path, text):
                    found.setdefault(version_id, set()).add(lines[number - 1])
    return found
