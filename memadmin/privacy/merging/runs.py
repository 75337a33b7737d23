"""Runs in a merge and a split: two with one name, and one that both ids went on using."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from django.db.models import F, Max

from memadmin.core import limits
from memadmin.models import Conversation, Owner, Run, TranscriptEvent
from memadmin.privacy.merging import tables
from memadmin.privacy.merging.tables import Way

# What a run has read or done, which limits what it may do next.
_MARKS = ("wrote_outside", "given_outside", "has_tool_output", "drafting", "wrote_erased")


def make_room(source: Owner, into: Owner) -> None:
    """Of two runs with one name, the source's gives it up. The other is the one that goes on, with both's marks."""
    theirs, ours = Run.objects.filter(owner=source), Run.objects.filter(owner=into)
    named = {(run.name, run.agent_id): run for run in ours.filter(name__in=theirs.values("name"))}
    for run in theirs.filter(name__in=ours.values("name")):
        if namesake := named.get((run.name, run.agent_id)):
            ours.filter(pk=namesake.pk).update(**{m: getattr(run, m) or getattr(namesake, m) for m in _MARKS})
            suffix = f" (merged {run.pk.hex[-8:]})"
            name = run.name[: limits.NAME_CHARS - len(suffix)] + suffix
            theirs.filter(pk=run.pk).update(name=name, name_before_merge=run.name_before_merge or run.name)


def used_by_both(
    among: Collection[UUID], leaving: Collection[UUID], memories: Mapping[UUID, bool]
) -> set[UUID]:
    """The runs that hold a row of the other side. `memories` says of each whether it leaves."""
    return {
        run
        for model in _filed_in_runs()
        for pk, filed_under, run, runs_filed_under in model.objects.filter(run__in=among).values_list(
            "pk", "filed_under", "run", "run__filed_under"
        )
        if memories.get(pk, filed_under in leaving) != (runs_filed_under in leaving)
    }


def part(one: Owner, other: Owner) -> None:
    """Names come back, and what an id added to the other's run goes to its own run of that name."""
    for run in Run.objects.filter(owner__in=(one, other)).exclude(name_before_merge="").order_by("pk"):
        if not Run.objects.filter(
            owner=run.owner_id, agent=run.agent_id, name=run.name_before_merge
        ).exists():
            Run.objects.filter(pk=run.pk).update(name=run.name_before_merge, name_before_merge="")
    models = _filed_in_runs()
    shared = {
        pk
        for model in models
        for pk in tables.crossing(model, "run", one, other).values_list("run", flat=True)
    }
    for run in Run.objects.filter(pk__in=shared):
        guest = other if run.owner_id == one.pk else one
        own = _namesake(run, guest)
        _renumber(run, own, guest)
        for model in models:
            model.objects.filter(owner=guest, run=run).update(run=own)


def _filed_in_runs() -> list[Any]:
    filed = tables.models_that(Way.FILED)
    return [model for model in filed if any(link.name == "run" for link in tables.links_of(model))]


def _namesake(run: Run, owner: Owner) -> Run:
    name, marks = run.name_before_merge or run.name, {mark: True for mark in _MARKS if getattr(run, mark)}
    found, _created = Run.objects.update_or_create(
        owner=owner,
        agent_id=run.agent_id,
        name=name,
        defaults=marks,
        create_defaults={"started_at": run.started_at, **marks},
    )
    return found


def _renumber(run: Run, own: Run, guest: Owner) -> None:
    """The guest's messages go after those that its own run has."""
    offset = TranscriptEvent.objects.filter(run=own).aggregate(last=Max("position"))["last"] or 0
    TranscriptEvent.objects.filter(owner=guest, run=run).update(run=own, position=F("position") + offset)
    for conversation in Conversation.objects.filter(owner=guest, run=run).exclude(batches=[]):
        for batch in conversation.batches:
            batch["pieces"] = [[position + offset, *rest] for position, *rest in batch["pieces"]]
        conversation.save(update_fields=["batches"])
