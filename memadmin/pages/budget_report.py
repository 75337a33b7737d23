"""One owner's index against its budget: every line, what is cut, what would help, and what else loads."""

from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Q, Sum

from memadmin.access.actors import reading_as, system_actor
from memadmin.access.lookups import get_owner
from memadmin.access.policy import current_policy
from memadmin.core import budget
from memadmin.core.actors import Actor
from memadmin.core.budget import Load, measure
from memadmin.core.enums import Kind, Status
from memadmin.core.markdown import index_edits
from memadmin.core.markdown.links import Link
from memadmin.core.paths import INDEX_PATH
from memadmin.core.policy import Budget
from memadmin.core.text.diffs import split_lines
from memadmin.models import Agent, Memory, MemoryQuerySet, Owner, Playbook, PlaybookVersion
from memadmin.pages import index_preview
from memadmin.pages.queries import Bytes, LinkMap, active_pages
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.index import IndexLine, build_index

SYNC_RUN_PREFIX = "sync-"
_SUGGESTIONS = 5
_LISTED_TASKS = 10
_LISTED_PLAYBOOKS = 50


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str
    cost: int
    loads: bool
    memory_id: UUID
    section: str
    # Its number in MEMORY.md, or 0 for a line that is not from there.
    file_line: int = 0
    is_pinned: bool = False
    starts_section: bool = False


class Measured:
    """Index lines measured against a budget."""

    def __init__(self, lines: list[IndexLine], limit: Budget) -> None:
        self.in_claude_code = limit == budget.CLAUDE_CODE
        self.lines = [line for line in lines if line.section == "index_file" or not self.in_claude_code]
        self.texts, self.limit = [line.text for line in self.lines], limit
        self.load = budget.measure(self.texts, limit)

    @cached_property
    def in_other_unit(self) -> Load | None:
        """The size in the other unit (bytes or UTF-16). None if it is the same, as for ASCII."""
        if self.in_claude_code:
            return None
        other = replace(self.limit, unit="utf16" if self.limit.unit == "bytes" else "bytes")
        load = budget.measure(self.texts, other)
        return None if load == self.load else load

    @property
    def is_cut_by_size(self) -> bool:
        return self.load.truncated and self.load.lines_loaded < self.limit.lines

    @property
    def is_nearly_full(self) -> bool:
        return self.load.share(self.limit) > budget.WARNING_SHARE

    @property
    def first_lost(self) -> list[str]:
        return [text for text in self.texts[self.load.lines_loaded :] if text.strip()][:_SUGGESTIONS]


class MovableSection(NamedTuple):
    section: index_edits.Section
    size: int


class PendingIndex(NamedTuple):
    waiting: int
    measured: Measured


class LinkReport(NamedTuple):
    """How the pages can be found from MEMORY.md. Each page is its path and its id."""

    never_linked: list[tuple[str, UUID]]
    linked_past_the_cut: list[tuple[str, UUID]]
    dangling: list[Link]


class BudgetReport:
    """An owner's index, measured. Each property is computed on first use.

    A MEMORY.md that a folder syncs is measured as Claude Code loads it, unless `through_api` is set.
    With an `agent`, it is the index that this one loads, and otherwise it has every audience's lines.
    """

    def __init__(self, owner: Owner, now: datetime, *, through_api: bool = False, agent: str = "") -> None:
        self.owner, self._now, self.agent = owner, now, agent
        self._reader = reading_as(agent) if agent else system_actor()
        policy = current_policy()
        self.index = build_index(owner, policy, now, self._reader if agent else None).lines
        self.index_file = (
            active_pages(owner, now)
            .addressed_to(self._reader)
            .filter(path=INDEX_PATH, restricted=False)
            .first()
        )
        self._disputed = DisputedLinks(owner.pk, self._reader if agent else None)
        self._text = self._disputed.hide(self.index_file.text) if self.index_file else ""
        if self.index_file:
            # Measure the version that was just read, should an agent have written between the two queries.
            self.index = index_preview.with_index_file(self.index, self._text, self.index_file.pk)
        self.is_synced = (
            bool(self.index_file) and owner.runs.filter(name__startswith=SYNC_RUN_PREFIX).exists()
        )
        self.through_api = Measured(self.index, policy.budget)
        in_claude_code = self.is_synced and not through_api
        self.measured = Measured(self.index, budget.CLAUDE_CODE) if in_claude_code else self.through_api
        self.index, self.limit = self.measured.lines, self.measured.limit

    @cached_property
    def agents(self) -> list[str]:
        """Those to choose from. Empty if they all load the same."""
        narrow = self.owner.memories.live().filter(kind=Kind.SEMANTIC, audience__isnull=False)
        names = Agent.objects.order_by("name").values_list("name", flat=True)
        return list(names) if self.agent or narrow.exists() else []

    @cached_property
    def hidden_lines(self) -> set[int]:
        """The numbers of the lines of MEMORY.md that a dispute, or an audience, keeps from the agent."""
        return self._disputed.line_numbers(self.index_file.text) if self.index_file else set()

    @cached_property
    def lines(self) -> list[Line]:
        total = self._text.count("\n") + len(self.hidden_lines) + 1
        numbers = [number for number in range(1, total + 1) if number not in self.hidden_lines]
        in_file = (numbers[line.number - 1] for line in budget.numbered_index_file_lines(self._text))
        section_starts = {section.start for section in self._sections}
        pinned_pages = set(
            active_pages(self.owner, self._now).filter(pinned=True).values_list("pk", flat=True)
        )
        lines = []
        for number, line in enumerate(self.index, 1):
            file_line = next(in_file) if line.section == "index_file" and self.index_file else 0
            lines.append(
                Line(
                    number=number,
                    text=line.text.removesuffix("\r"),
                    cost=budget.line_cost(line.text, self.limit.unit),
                    loads=number <= self.measured.load.lines_loaded,
                    memory_id=line.memory_id,
                    section=line.section,
                    file_line=file_line,
                    is_pinned=line.section == "pinned" or (not file_line and line.memory_id in pinned_pages),
                    starts_section=file_line in section_starts,
                )
            )
        return lines

    @cached_property
    def heaviest(self) -> list[Line]:
        return nlargest(_SUGGESTIONS, (line for line in self.lines if line.text.strip()), lambda x: x.cost)

    @cached_property
    def movable(self) -> list[MovableSection]:
        """The sections whose move to a page would free most of whichever limit is tighter."""
        sized = (
            MovableSection(
                section, sum(budget.line_cost(line.text, self.limit.unit) for line in section.lines)
            )
            for section in self._sections
        )
        load = self.measured.load
        by_size = load.size_total / self.limit.size > load.lines_total / self.limit.lines
        return nlargest(_SUGGESTIONS, sized, lambda m: m.size if by_size else len(m.section.lines))

    @cached_property
    def pending(self) -> PendingIndex:
        waiting, lines = index_preview.with_pending(self.index, self.owner, self._now, self._reader)
        return PendingIndex(waiting, Measured(lines, self.limit))

    @cached_property
    def reach(self) -> LinkReport:
        if self.index_file is None:
            return LinkReport([], [], [])
        links, text = LinkMap(self.owner, self._now), self.index_file.text
        linked = links.targets.linked_from(text)
        loaded = "\n".join(line.text for line in self.lines if line.loads and line.file_line)
        return LinkReport(
            sorted((path, pk) for path, pk in links.ids.items() if path not in linked and path != INDEX_PATH),
            sorted(
                (path, links.ids[path])
                for path in (linked - links.targets.linked_from(loaded)) & set(links.ids)
            ),
            links.targets.dangling(text),
        )

    def with_index_file(self, text: str) -> Measured:
        page_id = self.index_file.pk if self.index_file else UUID(int=0)
        return Measured(
            index_preview.with_index_file(self.index, self._disputed.hide(text), page_id), self.limit
        )

    def with_fact(self, fact: Memory, text: str) -> Measured:
        return Measured(index_preview.with_fact(self.index, fact, text), self.limit)

    def without_facts(self, ids: Container[UUID]) -> Measured:
        return Measured([line for line in self.index if line.memory_id not in ids], self.limit)

    @cached_property
    def facts(self) -> list[Line]:
        """The unpinned facts, which can be left out. The last is the one confirmed longest ago."""
        return [line for line in self.lines if line.section == "fact"]

    @cached_property
    def _sections(self) -> list[index_edits.Section]:
        return index_edits.sections(self.index_file.text) if self.index_file else []


def budget_report(
    actor: Actor, owner_id: UUID | str, *, through_api: bool = False, agent: str = ""
) -> BudgetReport:
    return BudgetReport(get_owner(actor, owner_id), actor.now(), through_api=through_api, agent=agent)


class Amount(NamedTuple):
    items: int
    size: int


class OtherContent(NamedTuple):
    own_rules: Amount
    notes_by_task: list[tuple[str, Amount]]
    other_tasks: int
    pages: Amount
    episodes: Amount


def get_other_content(owner: Owner, now: datetime) -> OtherContent:
    readable = Memory.objects.filter(owner=owner, restricted=False)
    is_page, is_episode = ~Q(path="") & ~Q(path=INDEX_PATH), Q(kind=Kind.EPISODIC)
    totals = (
        readable.with_status(Status.ACTIVE, now)
        .filter(is_page | is_episode)
        .aggregate(
            pages=Count("pk", filter=is_page),
            page_size=Sum(Bytes("text"), filter=is_page, default=0),
            episodes=Count("pk", filter=is_episode),
            episode_size=Sum(Bytes("text"), filter=is_episode, default=0),
        )
    )
    notes = readable.live().unexpired(now).filter(kind=Kind.WORKING).values_list("task")
    tasks = list(notes.annotate(items=Count("pk"), size=Sum(Bytes("text"))).order_by("-size", "task"))
    rules = PlaybookVersion.objects.current().of_playbooks().filter(playbook__owner=owner)
    return OtherContent(
        own_rules=Amount(**rules.aggregate(items=Count("pk"), size=Sum(Bytes("text"), default=0))),
        notes_by_task=[(task, Amount(count, size)) for task, count, size in tasks[:_LISTED_TASKS]],
        other_tasks=max(0, len(tasks) - _LISTED_TASKS),
        pages=Amount(totals["pages"], totals["page_size"]),
        episodes=Amount(totals["episodes"], totals["episode_size"]),
    )


def recall_only_facts(owner: Owner, now: datetime) -> MemoryQuerySet:
    active = Memory.objects.filter(owner=owner).with_status(Status.ACTIVE, now)
    return active.filter(recall_only=True, pinned=False, restricted=False)


def shared_playbook_loads(limit: Budget) -> list[tuple[Playbook, Load]]:
    """Each is measured against the index's limits, on its own."""
    versions = (
        PlaybookVersion.objects.current()
        .of_playbooks()
        .filter(playbook__owner=None)
        .select_related("playbook__agent")
    )
    newest = versions.order_by("playbook__agent__name")[:_LISTED_PLAYBOOKS]
    return [(version.playbook, measure(split_lines(version.text), limit)) for version in newest]
