"""Whether a run may have read outside text."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from memadmin.core.policy import OWN_SOURCE, VOUCHED_SOURCE
from memadmin.core.triage.decision import Barrier
from memadmin.models import Memory, Repeat, Run, sql

OWN_SOURCES = (OWN_SOURCE, VOUCHED_SOURCE)
_MARKS = {
    "wrote_outside": Barrier.RUN_WROTE_OUTSIDE,
    "given_outside": Barrier.RUN_GIVEN_OUTSIDE,
    "has_tool_output": Barrier.RUN_TOOL_OUTPUT,
}
_IS_MARKED = Q(*((mark, True) for mark in _MARKS), _connector=Q.OR)


def is_outside(row: Memory | Repeat) -> bool:
    """As it was classed when it was written."""
    return not row.source_trusted and row.source_type not in OWN_SOURCES


def is_marked(run: Run) -> bool:
    return any(getattr(run, mark) for mark in _MARKS)


def run_is_exposed() -> Exists:
    """For rows with a `run`. Agents that use one run name for one owner share a conversation, and its marks."""
    return Exists(Run.objects.filter(_IS_MARKED, owner=OuterRef("owner"), name=OuterRef("run__name")))


def run_barriers(claims: Collection[Memory]) -> dict[UUID, set[Barrier]]:
    """For each claim, the reasons to think that its run read outside text."""
    owners, runs = {claim.owner_id for claim in claims}, {claim.run_id for claim in claims} - {None}
    names = f"SELECT name FROM memadmin_run WHERE id IN ({sql.marks(runs)})"
    sharing = sql.select(
        Run, f"WHERE owner_id IN ({sql.marks(owners)}) AND name IN ({names})", [*owners, *runs]
    )
    by_id = {run.pk: run for run in sharing}
    marks: dict[tuple[UUID, str], set[Barrier]] = defaultdict(set)
    for each in by_id.values():
        marks[each.owner_id, each.name] |= {found for mark, found in _MARKS.items() if getattr(each, mark)}
    barriers = {}
    for claim in claims:
        run = by_id.get(claim.run_id) if claim.run_id else None
        barriers[claim.pk] = set(marks[run.owner_id, run.name] if run else ())
        if run is None or run.is_unnamed:
            barriers[claim.pk].add(Barrier.RUN_UNNAMED)
    return barriers
