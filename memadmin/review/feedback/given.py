"""The memories and rules that a run was given, as they read then."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models.functions import Left

from memadmin.access.actors import reading_as
from memadmin.core import budget, limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Kind, Status
from memadmin.core.paths import INDEX_PATH
from memadmin.core.text import line_ranges
from memadmin.models import Memory, PlaybookVersion, Recall, Run, Transition
from memadmin.recall.disputed_links import text_for
from memadmin.store.runs import given_to

# A run that was given more has its latest listed.
MOST_MEMORIES = 1_000


@dataclass(frozen=True)
class GivenMemory:
    # Without its text, since a page can be a megabyte.
    memory: Memory
    # What the run read of it, up to the length of a fact. Of MEMORY.md, all that loaded.
    text: str
    # Empty for one that the feedback names, but the log does not.
    calls: list[Recall]
    was_claim: bool
    was_outdated: bool
    status: str
    is_named: bool
    is_culprit: bool

    @property
    def id(self) -> UUID:
        return self.memory.pk

    @property
    def was_fetched(self) -> bool:
        """The run searched for it or opened it, and did not merely load it with all the rest."""
        return any(call.via != "context" for call in self.calls)

    @property
    def is_live(self) -> bool:
        return self.status in LIVE_STATUSES

    @property
    def can_correct(self) -> bool:
        return self.status == Status.ACTIVE and self.memory.kind == Kind.SEMANTIC and not self.memory.is_page


@dataclass(frozen=True)
class GivenRules:
    version: PlaybookVersion

    @property
    def id(self) -> UUID:
        return self.version.pk

    @property
    def has_changed(self) -> bool:
        return self.version.number != self.version.playbook.version


@dataclass(frozen=True)
class RunInput:
    memories: list[GivenMemory]
    rules: list[GivenRules]
    calls: int
    # Memories that it was given, and that have since been purged from the history.
    purged: int
    any_erased: bool
    not_listed: int


def get_run_input(actor: Actor, run: Run) -> RunInput:
    actor.require_staff()
    given, suspects = given_to(run), {row.memory_id: row for row in run.suspects.all()}
    latest = sorted(given.memories, key=lambda pk: given.memories[pk][-1].pk, reverse=True)[:MOST_MEMORIES]
    wanted = list(dict.fromkeys([*latest, *suspects]))
    rows = (
        Memory.objects.filter(owner=run.owner, pk__in=wanted)
        .defer("text", "evidence", "metadata")
        .annotate(head=Left("text", limits.FACT_CHARS))
    )
    by_id, steps = {row.pk: row for row in rows}, defaultdict(list)
    for step in Transition.objects.filter(memory__in=list(by_id)).exclude(from_status="").order_by("pk"):
        steps[step.memory_id].append(step)

    def describe(row: Any) -> GivenMemory:
        calls, suspect = given.memories.get(row.pk, []), suspects.get(row.pk)
        # Ids are in order of time, and a step records what it found.
        later = [step for step in steps[row.pk] if calls and step.pk > calls[0].pk]
        marks = (step.before["outdated_by_id"] for step in later if "outdated_by_id" in step.before)
        was_claim = (later[0].from_status if later else row.status) == Status.CLAIMED
        return GivenMemory(
            memory=row,
            text=_index_as_read(run, row, calls)
            if row.path == INDEX_PATH and calls
            else _as_read(row, row.head, calls, was_claim),
            calls=calls,
            was_claim=was_claim,
            was_outdated=bool(next(marks, row.outdated_by_id)),
            status=row.status_as_of(actor.now()),
            is_named=bool(suspect and suspect.named),
            is_culprit=bool(suspect and suspect.blamed_at),
        )

    versions = PlaybookVersion.objects.filter(pk__in=list(given.playbook_versions)).select_related("playbook")
    return RunInput(
        memories=[describe(by_id[pk]) for pk in wanted if pk in by_id],
        rules=[GivenRules(version) for version in versions.order_by("pk") if version.text.strip()],
        calls=given.calls,
        purged=sum(pk not in by_id for pk in wanted),
        any_erased=given.any_erased,
        not_listed=len(given.memories.keys() - wanted),
    )


def _as_read(row: Memory, text: str, calls: list[Recall], was_claim: bool) -> str:
    """The index has one line of a page, and only the start of a long fact."""
    in_index_only = bool(calls) and all(call.via == "context" for call in calls)
    if not in_index_only or was_claim or row.kind != Kind.SEMANTIC:
        return text
    if row.is_page:
        return row.index_line
    line = budget.fact_line(row.subject, text)
    if len(line) < budget.FACT_LINE_CHARS:
        return text
    return line[len(budget.fact_line(row.subject, "")) :]


def _index_as_read(run: Run, row: Memory, calls: list[Recall]) -> str:
    """A context logs which lines it had. Any other read lacked the lines that are withheld from the agent."""
    if all(call.index_lines for call in calls):
        loaded = line_ranges.unpack(" ".join({call.index_lines for call in calls}))
        return "\n".join(
            each.text for each in budget.numbered_index_file_lines(row.text) if each.number in loaded
        )
    return text_for(reading_as(run.agent.name if run.agent else ""), row)
