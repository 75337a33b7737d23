"""Works out what goes when memories are erased, so that a person can see it before they agree."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Min, Q
from django.db.models.functions import Left

from memadmin.core import audiences, limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.links import PageSet
from memadmin.core.paths import INDEX_PATH
from memadmin.models import FeedbackComment, Finding, Memory, Owner, Proposal, TranscriptEvent
from memadmin.privacy import inventory
from memadmin.privacy.erasure import mentions
from memadmin.privacy.erasure.mentions import Mention, find_mentions
from memadmin.privacy.withheld import Withheld
from memadmin.store import delete
from memadmin.store.plan import Effect, Plan, Step

# Enough of a page to hold its front matter.
_HEAD_CHARS = 4_096


@dataclass(frozen=True, slots=True)
class Match:
    """Another place with the same words. It is left alone unless it is ticked."""

    mention: Mention
    # Set when the place is a memory.
    memory: Memory | None
    ticked: bool

    @property
    def erases_row(self) -> bool:
        """Whether the matching version is deleted, as for a fact's text. Other matches are blanked out."""
        return self.memory is not None and not self.memory.is_page and "text" in self.mention.fields

    @property
    def whole_text(self) -> str:
        """Empty for what is no memory, and for a page that is too long to list."""
        return self.memory.text if self.memory and len(self.memory.text) <= limits.FACT_CHARS else ""


@dataclass(frozen=True, slots=True, kw_only=True)
class ErasurePlan(Plan):
    """Its steps are the chosen memories with their versions and rival claims, and its context the rest.

    So the stamp covers what each tick would do, but not which are ticked: those come with the form.
    """

    owner: Owner
    chosen: list[Memory]
    # The chains that go whole.
    chains: set[UUID]
    index_lines: dict[UUID, set[str]]
    phrases: set[str]
    matches: list[Match]
    # Transcript events, comments on runs and findings that quote the words, which always go.
    quotes: list[Mention]
    # The keys of the quotes that whoever erases may not read.
    unshown: frozenset[str] = frozenset()
    # Matches that they may not read, which stay.
    withheld: Sequence[Mention] = ()
    # Facts that say the same in other words. They are no part of the stamp, and only their own tick takes one.
    paraphrases: Sequence[Match] = ()

    @property
    def versions(self) -> list[Memory]:
        """The other versions that go with the chosen memories, newest first."""
        return [row for row in self._unchosen() if not _is_rival(row)]

    @property
    def active_versions(self) -> list[Memory]:
        return [row for row in self.versions if row.status == Status.ACTIVE]

    @property
    def earlier_versions(self) -> list[Memory]:
        return [row for row in self.versions if row.status != Status.ACTIVE]

    @property
    def rivals(self) -> list[Memory]:
        return [row for row in self._unchosen() if _is_rival(row)]

    @property
    def messages(self) -> list[Mention]:
        return [
            quote
            for quote in self.quotes
            if quote.table.model in (TranscriptEvent, FeedbackComment) and quote.key not in self.unshown
        ]

    @property
    def matched_rows(self) -> list[Memory]:
        offered = (*self.matches, *self.paraphrases)
        return [match.memory for match in offered if match.ticked and match.erases_row and match.memory]

    @property
    def erased(self) -> list[Memory]:
        return [*self.rows(Effect.ERASED), *self.matched_rows]

    @property
    def blanked(self) -> list[Mention]:
        return self._remaining([*self.quotes, *(match.mention for match in self.matches if match.ticked)])

    @property
    def left(self) -> list[Mention]:
        return self._remaining(match.mention for match in self.matches if not match.ticked)

    def counts(self) -> dict[str, int]:
        """What the receipt will say."""
        rows, blanked = self.erased, self.blanked
        ids = [row.pk for row in rows]
        counts = Counter(
            {
                table.category: table.rows_of(self.owner).filter(memory__in=ids).count()
                for table in inventory.ABOUT_AN_OWNER
                if "memory" in table.classified and table.model is not Finding
            }
        )
        findings = {mention.row_id for mention in blanked if mention.table.model is Finding}
        findings.update(Finding.objects.filter(memory__in=ids).values_list("pk", flat=True))
        findings.update(delete.findings_naming(self.owner, [*ids, *self.index_lines]))
        counts.update(mention.category for mention in blanked if mention.table.model is not Finding)
        return counts + Counter(
            memories=len(ids),
            evidence=sum(bool(row.evidence) for row in rows),
            index_lines=sum(map(len, self.index_lines.values())),
            findings=len(findings),
            recalls=delete.count_recalls_naming(self.owner, ids),
        )

    def _unchosen(self) -> list[Memory]:
        chosen = {row.pk for row in self.chosen}
        return [row for row in reversed(self.rows(Effect.ERASED)) if row.pk not in chosen]

    def _remaining(self, found: Iterable[Mention]) -> list[Mention]:
        erased = {row.pk for row in self.matched_rows}
        return [mention for mention in found if mention.memory_id not in erased]


def plan_erasure(
    actor: Actor,
    owner: Owner,
    chosen: Collection[Memory],
    *,
    also: Collection[str] = (),
    everywhere: bool = False,
) -> ErasurePlan:
    """`also` has the keys of the matches that are ticked, and `everywhere` ticks them all.

    A key or an owner erases no memory that they may not read.
    """
    chains = chains_of(chosen)
    rows = [row for row in with_versions(owner, chosen, chains) if audiences.may_read(actor, row)]
    return plan_for_rows(
        owner, chosen, rows, chains, phrases_of(rows), also=also, everywhere=everywhere, reader=actor
    )


def plan_for_rows(
    owner: Owner,
    chosen: Collection[Memory],
    rows: list[Memory],
    chains: set[UUID],
    phrases: set[str],
    *,
    also: Collection[str],
    everywhere: bool,
    reader: Actor | None = None,
) -> ErasurePlan:
    lines, ticked = linking_lines(owner, rows), set(also)
    found = find_mentions(owner, phrases, {row.pk for row in rows}, lines)
    listed = {mention.row_id for mention in found}
    derived = (*mentions.source_messages(owner, rows, ticked), *mentions.tasks_checking(owner, phrases))
    found += [each for each in derived if each.row_id not in listed]
    hidden = _hidden_among(Withheld(reader, owner), found) if reader else frozenset()
    withheld = [each for each in found if each.key in hidden and not each.table.disposable]
    found = [each for each in found if each.key not in hidden or each.table.disposable]
    memories = Memory.objects.in_bulk([mention.row_id for mention in found if mention.table.model is Memory])
    matches = [
        Match(mention, memories.get(mention.row_id), everywhere or mention.key in ticked)
        for mention in found
        if not mention.table.disposable
    ]
    return ErasurePlan(
        steps=tuple(Step(Effect.ERASED, row) for row in rows),
        context=(
            sorted((row.pk, str(row.status)) for row in (*rows, *memories.values())),
            sorted((pk, sorted(texts)) for pk, texts in lines.items()),
            # Findings come and go with upkeep, and are no loss to anyone.
            [(mention.key, mention.fields) for mention in found if mention.table.model is not Finding],
        ),
        owner=owner,
        chosen=list(chosen),
        chains=chains,
        index_lines=lines,
        phrases=phrases,
        matches=matches,
        quotes=[mention for mention in found if mention.table.disposable],
        unshown=hidden,
        withheld=withheld,
    )


def _hidden_among(withheld: Withheld, found: list[Mention]) -> frozenset[str]:
    if not (found and withheld.exists()):
        return frozenset()
    tables = {mention.table for mention in found}
    given = {pk for table in tables for pk in withheld.given_rows(table).values_list("pk", flat=True)}
    return frozenset(mention.key for mention in found if mention.row_id not in given)


def plan_owner_erasure(owner: Owner) -> Plan:
    """It lists no rows. Its stamp changes if a memory, a message or a pause is added or removed."""
    held = [
        model.objects.filter(owner=owner).order_by("-pk").values_list("pk", flat=True)
        for model in (Memory, TranscriptEvent, Proposal)
    ]
    return Plan.of((), owner.pks, owner.paused_at is None, *((ids.count(), ids.first()) for ids in held))


def _is_rival(row: Memory) -> bool:
    return row.status == Status.CLAIMED or (row.confirmed_at is None and not row.source_trusted)


def phrases_of(rows: Iterable[Memory]) -> set[str]:
    return {mentions.phrase_of(row.text, is_page=row.is_page) for row in rows} - {""}


def chains_of(rows: Iterable[Memory]) -> set[UUID]:
    """A claim that was never active goes alone: the fact that it rivals is no version of it."""
    return {row.chain for row in rows if row.confirmed_at is not None}


def with_versions(owner: Owner, chosen: Collection[Memory], chains: set[UUID]) -> list[Memory]:
    wanted = Q(pk__in=[row.pk for row in chosen]) | Q(chain__in=chains)
    # A run's edits of one draft are separate rows, and each holds most of the text.
    for chain, run_id in {(row.chain, row.run_id) for row in chosen if row.is_page and row.run_id}:
        if chain not in chains:
            wanted |= Q(chain=chain, run_id=run_id, confirmed_at=None)
    # So are an agent's rewrites of a value that waits.
    for chain, agent_id in {(row.chain, row.agent_id) for row in chosen if row.key and row.agent_id}:
        if chain not in chains:
            wanted |= Q(chain=chain, agent_id=agent_id, confirmed_at=None, status=Status.SUPERSEDED)
    return list(Memory.objects.filter(wanted, owner=owner).order_by("written_at", "pk"))


def linking_lines(owner: Owner, erased: Collection[Memory]) -> dict[UUID, set[str]]:
    """For each version of MEMORY.md that stays, the lines that must leave it."""
    pages = [row for row in erased if row.is_page and row.path != INDEX_PATH]
    if not pages:
        return {}
    staying = Memory.objects.filter(owner=owner).exclude(path="").exclude(pk__in=[row.pk for row in erased])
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
