"""Lists and counts of feedback for staff, and who has a bad run open."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left

from memadmin.core.actors import Actor
from memadmin.models import (
    EXCERPT_CHARS,
    Feedback,
    FeedbackComment,
    Memory,
    Recall,
    Run,
    RunOutcome,
    Staff,
    Suspect,
)
from memadmin.models.feedback import FeedbackQuerySet
from memadmin.review.claims.queue import RESERVED_FOR
from memadmin.review.memories.history import Use, uses_in
from memadmin.store.runs import recalls_of

NEWEST_FIRST = ("-at", "-id")
_LISTED_FIELDS = (
    *("run", "outcome", "flagged", "at", "cause", "decided_at"),
    *("owner__name", "owner__external_id", "agent__name"),
)


@dataclass(frozen=True)
class Outcomes:
    good: int
    bad: int
    # The runs of which staff found it to be the culprit.
    caused: list[Run]


def all_feedback(actor: Actor) -> FeedbackQuerySet:
    """With what a list shows: the names of the owner and the agent, and the start of the latest `comment`."""
    actor.require_staff()
    latest = FeedbackComment.objects.filter(run=OuterRef("run")).order_by("-pk")
    comment = Subquery(latest.values_list(Left("text", EXCERPT_CHARS))[:1])
    return Feedback.objects.select_related("owner", "agent").only(*_LISTED_FIELDS).annotate(comment=comment)


def waiting(actor: Actor) -> FeedbackQuerySet:
    """Newest first: its conversation is still kept, and a wrong memory is still being given out."""
    return all_feedback(actor).waiting().order_by(*NEWEST_FIRST)


def reserve(actor: Actor, run_id: UUID) -> Staff | None:
    """Keep colleagues' walks off a waiting run for a while. Returns the colleague who has it open, if one has."""
    actor.require_reviewer()
    rows, now = Feedback.objects.waiting(), actor.now()
    free = rows.filter(run=run_id).exclude(_open_elsewhere(actor))
    if free.update(reserved_by=actor.staff_id, reserved_until=now + RESERVED_FOR):
        rows.filter(reserved_by=actor.staff_id or 0).exclude(run=run_id).update(reserved_by=None)
        return None
    held = rows.filter(_open_elsewhere(actor), run=run_id).select_related("reserved_by").first()
    return held.reserved_by if held else None


def reserve_next(actor: Actor, passed: Collection[UUID]) -> UUID | None:
    """The id of the first run that is not among `passed`, and that no colleague has open."""
    return _reserve_first(actor, waiting(actor).exclude(run__in=passed))


def reserve_after(actor: Actor, run_id: UUID) -> UUID | None:
    """The same for the runs below this one in the list. Past the end, it starts again from the top."""
    others, here = waiting(actor).exclude(run=run_id), Feedback.objects.filter(run=run_id).first()
    below = here and _reserve_first(actor, others.filter(Q(at__lt=here.at) | Q(at=here.at, pk__lt=here.pk)))
    return below or _reserve_first(actor, others)


def _reserve_first(actor: Actor, rows: FeedbackQuerySet) -> UUID | None:
    free = rows.exclude(_open_elsewhere(actor)).values_list("run", flat=True)
    while (run_id := free.first()) and actor.can_review and reserve(actor, run_id):
        pass  # A colleague was a moment faster.
    return run_id


def _open_elsewhere(actor: Actor) -> Q:
    return Q(reserved_by__isnull=False, reserved_until__gt=actor.now()) & ~Q(reserved_by=actor.staff_id or 0)


def comments_on(actor: Actor, run: Run) -> list[FeedbackComment]:
    actor.require_staff()
    return list(run.comments.select_related("author").order_by("pk"))


def namesakes_of(actor: Actor, run: Run) -> QuerySet[Run]:
    """The conversation's other parts: other agents' runs of this name, and those under an id that was merged."""
    actor.require_staff()
    name = run.name_before_merge or run.name
    parts = run.owner.runs.filter(Q(name=name) | Q(name_before_merge=name)).exclude(pk=run.pk)
    return parts.select_related("agent").order_by("pk")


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
