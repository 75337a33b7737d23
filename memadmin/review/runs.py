"""Runs and tasks, for staff: what a run wrote and was given, its transcript, and a task's working notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from memadmin.access.lookups import get_memory
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Outcome, SourceClass
from memadmin.core.errors import Invalid, NotFound
from memadmin.core.policy import OWN_SOURCE
from memadmin.core.sources import Source
from memadmin.models import (
    Memory,
    MemoryQuerySet,
    Owner,
    Playbook,
    PlaybookVersion,
    Recall,
    Refusal,
    Run,
    TranscriptEvent,
)
from memadmin.recall.transcripts import kept_events
from memadmin.review.owners import record_owner_view
from memadmin.store.change import Change, owner_transaction
from memadmin.store.runs import ids_in
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, Written, write

# The run's page lists what this many of its latest calls were given.
CALLS_READ = 100
NOTES_SHOWN = limits.LIST_ROWS
_NOTE_SOURCE = "working_note"


@dataclass(frozen=True)
class RulesSince:
    playbook: Playbook
    # None if the playbook was begun after the run had loaded its rules.
    loaded: PlaybookVersion | None
    current: PlaybookVersion

    @property
    def has_changed(self) -> bool:
        return (self.loaded.text if self.loaded else "") != self.current.text


@dataclass(frozen=True)
class RunReads:
    loaded: MemoryQuerySet
    recalled: MemoryQuerySet
    calls: int
    is_capped: bool
    rules: list[RulesSince]


def _count_of(model: type[Model]) -> Coalesce:
    rows = model._base_manager.filter(run=OuterRef("pk")).order_by().values("run")
    return Coalesce(Subquery(rows.annotate(count=Count("pk")).values("count")), 0)


def runs_of(actor: Actor, owner: Owner) -> QuerySet[Run]:
    actor.require_staff()
    return owner.runs.select_related("agent").annotate(
        writes=_count_of(Memory), refused=_count_of(Refusal), reads=_count_of(Recall)
    )


def get_run_detail(actor: Actor, run_id: UUID) -> Run:
    actor.require_staff()
    run = Run.objects.select_related("owner", "agent").filter(pk=run_id).first()
    if run is None:
        raise NotFound("There is no such run. Its owner may have been erased.")
    record_owner_view(actor, run.owner)
    return run


def get_run_reads(actor: Actor, run: Run) -> RunReads:
    actor.require_staff()
    calls = list(run.recalls.order_by("-at", "-pk")[:CALLS_READ])
    loads = run.recalls.filter(via="context")

    def memories(recalls: list[Recall]) -> MemoryQuerySet:
        ids = {pk for recall in recalls for pk in ids_in(recall.memory_ids)}
        return Memory.objects.filter(owner=run.owner, pk__in=ids)

    count, first_load = run.recalls.count(), loads.order_by("at", "pk").first()
    return RunReads(
        loaded=memories(
            [call for call in calls if call.via == "context"] + ([first_load] if first_load else [])
        ),
        recalled=memories([call for call in calls if call.via != "context"]),
        calls=count,
        is_capped=count > CALLS_READ,
        rules=(_rules_since(run, first_load) if first_load else []) + _procedures_since(calls),
    )


def _rules_since(run: Run, load: Recall) -> list[RulesSince]:
    versions = PlaybookVersion.objects.filter(pk__in=ids_in(load.playbook_version_ids))
    loaded = {version.playbook_id: version for version in versions}
    theirs = (
        PlaybookVersion.objects.current()
        .of_playbooks()
        .filter(playbook__agent=run.agent_id)
        .select_related("playbook")
    )
    current = (theirs.filter(playbook__owner=None) | theirs.filter(playbook__owner=run.owner)).order_by(
        "playbook"
    )
    return [RulesSince(version.playbook, loaded.get(version.playbook_id), version) for version in current]


def _procedures_since(calls: list[Recall]) -> list[RulesSince]:
    ids = {pk for call in calls if call.via != "context" for pk in ids_in(call.playbook_version_ids)}
    loaded = list(PlaybookVersion.objects.filter(pk__in=ids).select_related("playbook").order_by("pk"))
    newest = PlaybookVersion.objects.current().filter(
        playbook__in=[version.playbook_id for version in loaded]
    )
    current = {version.playbook_id: version for version in newest}
    return [RulesSince(version.playbook, version, current[version.playbook_id]) for version in loaded]


def transcript_of(actor: Actor, run: Run) -> QuerySet[TranscriptEvent]:
    actor.require_staff()
    return kept_events(run.owner, current_policy(), actor.now()).filter(run=run).defer("terms")


@dataclass(frozen=True, slots=True)
class TaskRun:
    """A run and its notes. Notes that were written outside any run have an entry without one."""

    run: Run | None
    notes: list[Memory]
    events: int = 0


def task_name(actor: Actor, owner: Owner, *, name: str = "", run_id: UUID | None = None) -> str:
    """The task of that name or of that run, if the owner has it."""
    actor.require_staff()
    if run_id:
        name = owner.runs.filter(pk=run_id).values_list("task", flat=True).first() or ""
    if not name or not (owner.runs.filter(task=name).exists() or _notes(owner, name).exists()):
        raise NotFound("This owner has no such task. Its notes may have been purged.")
    return name


def runs_of_task(actor: Actor, owner: Owner, task: str) -> QuerySet[Run]:
    actor.require_staff()
    left_a_note = Q(pk__in=_notes(owner, task).values("run"))
    return owner.runs.filter(Q(task=task) | left_a_note).select_related("agent")


def get_task_runs(actor: Actor, owner: Owner, task: str, runs: Sequence[Run]) -> tuple[list[TaskRun], bool]:
    """The runs with their latest notes, and whether older notes were left out."""
    actor.require_staff()
    wanted = _notes(owner, task).filter(Q(run__in=runs) | Q(run=None))
    latest = list(wanted.order_by("-written_at", "-id")[: NOTES_SHOWN + 1])
    notes = defaultdict(list)
    for note in reversed(latest[:NOTES_SHOWN]):
        note.status = note.status_as_of(actor.now())
        notes[note.run_id].append(note)
    events = dict(TranscriptEvent.objects.filter(run__in=runs).values_list("run").annotate(Count("pk")))
    entries = [TaskRun(run, notes[run.pk], events.get(run.pk, 0)) for run in runs]
    return entries + ([TaskRun(None, notes[None])] if notes[None] else []), len(latest) > NOTES_SHOWN


@ahead.outside_lock
def promote_note(actor: Actor, note_id: UUID, *, text: str = "", subject: str = "") -> tuple[Written, UUID]:
    """Queue a note, or a part of it, as a claim. Returns the write and its operation."""
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, note_id).owner, Action.NOTE_PROMOTE) as change:
        note = change.get(note_id)
        if note.kind != Kind.WORKING:
            raise Invalid("Only a working note can be promoted.")
        request = Write(
            text=text.strip() or note.text,
            subject=subject,
            source=Source(
                _untrusted_type(change, note), note.source_ref, note.source_sender, note.source_url
            ),
            evidence=note.text[: limits.EVIDENCE_CHARS],
            observed_at=note.observed_at,
            metadata={"promoted_from": str(note.pk)},
            audience=note.audience,
            internal=note.internal or None,
        )
        written = write(change, request)
        if written.outcome is not Outcome.REPEATED:
            change.amend(written.memory, run_id=note.run_id, agent_id=note.agent_id)
        return written, change.operation


def _notes(owner: Owner, task: str) -> MemoryQuerySet:
    return Memory.objects.filter(owner=owner, kind=Kind.WORKING, task=task)


def _untrusted_type(change: Change, note: Memory) -> str:
    """A promoted note always waits for review, so a trusted source does not carry over."""
    for source_type in (note.source_type, OWN_SOURCE, _NOTE_SOURCE):
        if change.policy.source_class(source_type) is not SourceClass.TRUSTED:
            return source_type
    raise Invalid(
        f"The policy trusts '{_NOTE_SOURCE}', so a note cannot wait as a claim. Add it as a fact instead."
    )
