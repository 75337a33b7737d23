"""What a reviewer has decided lately, to look over or undo."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Q, TextField
from django.db.models.functions import Cast

from memadmin.audit.actions import LABELS, Action
from memadmin.core.actors import Actor
from memadmin.models import AuditEvent, Feedback, Memory, Run, SpotCheck, Suspect, Transition

RECENT_DAYS, RECENT_ROWS = 30, 50
DECISIONS = (
    *(Action.CLAIM_APPROVE, Action.CLAIM_REJECT, Action.CLAIM_ASK, Action.CLAIM_UNASK, Action.SOURCE_REVOKE),
    *(Action.MEMORY_CORRECT, Action.MEMORY_RETRACT, Action.MEMORY_RESTORE, Action.FINDING_APPLY),
    *(Action.CONFLICT_KEEP_BOTH, Action.CONFLICT_KEEP_NEWER, Action.CONFLICT_KEEP_OLDER),
    *(Action.MEMORY_REINSTATE, Action.MEMORY_UNFOLD, Action.MEMORY_ADD, Action.MEMORY_SET_AUDIENCE),
    *(Action.MEMORY_PIN, Action.MEMORY_UNPIN, Action.SPOT_CHECK, Action.CARD_DECIDE, Action.FEEDBACK_DECIDE),
)


@dataclass(frozen=True)
class Decision:
    operation: UUID
    label: str
    at: datetime
    # One of the memories that it was about, unless that has been erased.
    example: Memory | None
    memories: int
    owners: int
    is_undone: bool
    # Of one that changed no memory, and is undone where it was made: its bad run or spot check.
    run: Run | None = None
    check: SpotCheck | None = None


def recent_decisions(actor: Actor) -> list[Decision]:
    """The actor's own, newest first. One that changed no memory is listed while it stands.

    One whose memories have all been erased is left out.
    """
    actor.require_reviewer()
    since = actor.now() - timedelta(days=RECENT_DAYS)
    events = AuditEvent.objects.filter(
        actor_kind=actor.kind,
        actor_id=actor.id,
        at__gte=since,
        action__in=DECISIONS,
        operation__isnull=False,
    )
    # A card is one decision, though each of its lines has an event too.
    cards = events.filter(action=Action.CARD_DECIDE).values("operation")
    events = events.filter(Q(action=Action.CARD_DECIDE) | ~Q(operation__in=cards))
    # So is a fix together with its blame for a bad run.
    fixes = events.exclude(action=Action.FEEDBACK_DECIDE).values("operation")
    events = events.exclude(action=Action.FEEDBACK_DECIDE, operation__in=fixes)
    grouped = events.values("operation", "action").annotate(
        last=Max("at"), target=Max("target_id", filter=Q(target_type="memory"))
    )
    latest = list(grouped.order_by("-last")[:RECENT_ROWS])
    steps = Transition.objects.filter(operation__in=[event["operation"] for event in latest])
    figures = steps.values("operation").annotate(
        memories=Count("memory", distinct=True),
        owners=Count("owner", distinct=True),
        in_force=Count("pk", filter=Q(cancelled=False)),
        newest=Max(Cast("memory", TextField())),
    )
    counts = {row["operation"]: row for row in figures.order_by()}
    found = [(event, counts[event["operation"]]) for event in latest if event["operation"] in counts]
    ids = [UUID(event["target"] or count["newest"]) for event, count in found]
    examples = Memory.objects.visible_to(actor).select_related("owner").with_excerpts().in_bulk(ids)
    changes = [
        Decision(
            operation=event["operation"],
            label=str(LABELS[event["action"]]),
            at=event["last"],
            example=examples.get(pk),
            memories=count["memories"],
            owners=count["owners"],
            is_undone=not count["in_force"],
        )
        for (event, count), pk in zip(found, ids, strict=True)
    ]
    others = _without_changes(
        {each["operation"]: each for each in latest if each["operation"] not in counts}, since
    )
    return sorted([*changes, *others], key=lambda decision: decision.at, reverse=True)


def _without_changes(events: dict[UUID | None, Any], since: datetime) -> Iterator[Decision]:
    """By their operations: what was said of a bad run, and the answers to spot checks."""
    about: dict[UUID | None, dict[str, Any]] = {}
    decided = Feedback.objects.filter(decided_at__gte=since)
    for feedback in decided.filter(operation__in=events).select_related("run__owner"):
        about[feedback.operation] = {"run": feedback.run, "example": None}
    for blamed in Suspect.objects.filter(operation__in=events).select_related("run__owner"):
        about[blamed.operation] = {"run": blamed.run, "example": blamed.memory_id}
    for check in SpotCheck.objects.filter(operation__in=events):
        about[check.operation] = {"check": check, "example": check.memory_id}
    ids = [each["example"] for each in about.values()]
    examples = Memory.objects.select_related("owner").with_excerpts().in_bulk(ids)
    for operation, each in about.items():
        event = events[operation]
        yield Decision(
            event["operation"],
            str(LABELS[event["action"]]),
            event["last"],
            memories=0,
            owners=1,
            is_undone=False,
            example=examples.get(each["example"]),
            run=each.get("run"),
            check=each.get("check"),
        )
