"""Lists and counts of feedback, for staff."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left

from memadmin.core.actors import Actor
from memadmin.models import EXCERPT_CHARS, Feedback, FeedbackComment, Memory, Recall, Run, RunOutcome, Suspect
from memadmin.models.feedback import FeedbackQuerySet
from memadmin.review.memories.history import Use, uses_in
from memadmin.store.runs import recalls_of

NEWEST_FIRST = ("-at", "-id")


@dataclass(frozen=True)
class Outcomes:
    good: int
    bad: int
    # The runs of which staff found it to be the culprit.
    caused: list[Run]


def all_feedback(actor: Actor) -> FeedbackQuerySet:
    """With what a list shows: the run, its owner and agent, and the start of the latest `comment`."""
    actor.require_staff()
    latest = FeedbackComment.objects.filter(run=OuterRef("run")).order_by("-pk")
    comment = Subquery(latest.values_list(Left("text", EXCERPT_CHARS))[:1])
    return Feedback.objects.select_related("run", "owner", "agent", "decided_by").annotate(comment=comment)


def waiting(actor: Actor) -> FeedbackQuerySet:
    """Newest first: its conversation is still kept, and a wrong memory is still being given out."""
    return all_feedback(actor).waiting().order_by(*NEWEST_FIRST)


def next_waiting(actor: Actor, passed: Collection[UUID]) -> UUID | None:
    """The id of a run that is not among `passed`."""
    return waiting(actor).exclude(run__in=passed).values_list("run", flat=True).first()


def waiting_after(actor: Actor, run_id: UUID) -> UUID | None:
    """The run below this one in the list. Past the end, it starts again from the top."""
    others = waiting(actor).exclude(run=run_id).values_list("run", flat=True)
    here = Feedback.objects.filter(run=run_id).first()
    below = here and others.filter(Q(at__lt=here.at) | Q(at=here.at, pk__lt=here.pk)).first()
    return below or others.first()


def comments_on(actor: Actor, run: Run) -> list[FeedbackComment]:
    actor.require_staff()
    return list(run.comments.select_related("author").order_by("pk"))


def namesakes_of(actor: Actor, run: Run) -> QuerySet[Run]:
    """Other agents' runs of this name, which are parts of the same conversation."""
    actor.require_staff()
    return run.owner.runs.filter(name=run.name).exclude(pk=run.pk).select_related("agent").order_by("pk")


def other_runs_given(actor: Actor, memory: Memory, run: Run) -> tuple[list[Use], int]:
    actor.require_staff()
    return uses_in(_giving(memory).exclude(run=run))


def outcomes_of(actor: Actor, memory: Memory) -> Outcomes:
    """Of the runs that were given a memory, or whose feedback names it."""
    actor.require_staff()
    had_it = Q(run__in=_giving(memory).values("run")) | Q(run__in=memory.suspicions.values("run"))
    rows = Feedback.objects.filter(had_it, owner=memory.owner_id).select_related("run")
    found = list(rows.order_by(*NEWEST_FIRST))
    blamed = Suspect.objects.culprits().filter(memory=memory).values_list("run", flat=True)
    caused = set(blamed if found else ())
    bad = sum(row.outcome == RunOutcome.BAD for row in found)
    return Outcomes(len(found) - bad, bad, [row.run for row in found if row.run_id in caused])


def _giving(memory: Memory) -> QuerySet[Recall]:
    return recalls_of(memory.owner_id, [memory.pk]).filter(at__gte=memory.written_at)
