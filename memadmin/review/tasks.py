"""A long task: its runs, the notes that each left for the next, and promoting a note to a claim."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from memadmin.access.rows import get_memory
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, NotFound
from memadmin.core.policy import OWN_SOURCE
from memadmin.core.sources import Source
from memadmin.core.vocabulary import Kind, Outcome, SourceClass
from memadmin.models.agents import Run
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.transcripts import TranscriptEvent
from memadmin.store.change import Change, changing
from memadmin.store.writing import Write, Written, write

NOTES_SHOWN = limits.LIST_ROWS
_NOTE_SOURCE = "working_note"


@dataclass(frozen=True, slots=True)
class Leg:
    """A run and its notes. Notes that were written outside any run have a leg without one."""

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


def runs_of(actor: Actor, owner: Owner, task: str) -> QuerySet[Run]:
    actor.require_staff()
    left_a_note = Q(pk__in=_notes(owner, task).values("run"))
    return owner.runs.filter(Q(task=task) | left_a_note).select_related("agent")


def legs_of(actor: Actor, owner: Owner, task: str, runs: Sequence[Run]) -> tuple[list[Leg], bool]:
    """The runs with their latest notes, and whether older notes were left out."""
    actor.require_staff()
    wanted = _notes(owner, task).filter(Q(run__in=runs) | Q(run=None))
    latest = list(wanted.order_by("-written_at", "-id")[: NOTES_SHOWN + 1])
    notes = defaultdict(list)
    for note in reversed(latest[:NOTES_SHOWN]):
        note.status = note.status_as_of(actor.now())
        notes[note.run_id].append(note)
    events = dict(TranscriptEvent.objects.filter(run__in=runs).values_list("run").annotate(Count("pk")))
    legs = [Leg(run, notes[run.pk], events.get(run.pk, 0)) for run in runs]
    return legs + ([Leg(None, notes[None])] if notes[None] else []), len(latest) > NOTES_SHOWN


def promote(actor: Actor, note_id: UUID, *, text: str = "", subject: str = "") -> tuple[Written, UUID]:
    """Queue a note, or a part of it, as a claim. Returns the write and its operation."""
    actor.require_reviewer()
    with changing(actor, get_memory(actor, note_id).owner, "note.promote") as change:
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
        )
        written = write(change, request)
        if written.outcome is not Outcome.REPEATED:
            change.amend(written.memory, run_id=note.run_id, agent_id=note.agent_id)
        return written, change.operation


def _notes(owner: Owner, task: str) -> QuerySet[Memory]:
    return Memory.objects.filter(owner=owner, kind=Kind.WORKING, task=task)


def _untrusted_type(change: Change, note: Memory) -> str:
    """What was good enough for one task is not thereby a lasting fact, so a trusted source does not carry over."""
    for source_type in (note.source_type, OWN_SOURCE, _NOTE_SOURCE):
        if change.policy.source_class(source_type) is not SourceClass.TRUSTED:
            return source_type
    raise Invalid(
        f"The policy trusts '{_NOTE_SOURCE}', so a note cannot wait as a claim. Add it as a fact instead."
    )
