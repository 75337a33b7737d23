"""A reviewer's recent decisions, and undoing a staff operation, which may span owners."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Q, TextField
from django.db.models.functions import Cast

from memadmin.audit.actions import LABELS, Action
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Conflict, Forbidden, NotFound, Problem
from memadmin.models import AuditEvent, Feedback, Memory, Owner, Run, SpotCheck, Suspect, Transition
from memadmin.models.base import new_id
from memadmin.store import undo as store
from memadmin.store.change import owner_transaction
from memadmin.store.delete import reopen_feedback, reopen_findings, reopen_spot_checks
from memadmin.store.plan import Plan, Step

RECENT_DAYS, RECENT_ROWS = 30, 50
DECISIONS = (
    *(Action.CLAIM_APPROVE, Action.CLAIM_REJECT, Action.CLAIM_ASK, Action.CLAIM_UNASK, Action.SOURCE_REVOKE),
    *(Action.MEMORY_CORRECT, Action.MEMORY_RETRACT, Action.MEMORY_RESTORE, Action.FINDING_APPLY),
    *(Action.CONFLICT_KEEP_BOTH, Action.CONFLICT_KEEP_NEWER, Action.CONFLICT_KEEP_OLDER),
    *(Action.MEMORY_REINSTATE, Action.MEMORY_UNFOLD, Action.MEMORY_ADD, Action.MEMORY_SET_AUDIENCE),
    *(Action.MEMORY_PIN, Action.MEMORY_UNPIN, Action.SPOT_CHECK, Action.CARD_DECIDE, Action.FEEDBACK_DECIDE),
)
# What the judge's language model does. Any reviewer may undo these.
MODEL_ANSWERS = (Action.CONFLICT_KEEP_BOTH, Action.CONFLICT_KEEP_NEWER)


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


@dataclass
class UndoResult:
    """What an undo did or, from `preview_undo`, would do."""

    owners: int = 0
    steps: list[Step] = field(default_factory=list)
    # Why it cannot be undone for each of the other owners.
    refusals: list[Problem] = field(default_factory=list)
    is_revocation: bool = False

    @property
    def plan(self) -> Plan:
        return Plan.of(self.steps)

    def add(self, outcome: Plan | Problem) -> None:
        if isinstance(outcome, Plan):
            self.owners += 1
            self.steps += outcome.steps
        else:
            self.refusals.append(outcome)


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


def preview_undo(actor: Actor, operation: UUID) -> UndoResult:
    preview = UndoResult(is_revocation=_check_allowed(actor, operation).action == Action.SOURCE_REVOKE)
    for outcome in _plans(actor, operation).values():
        preview.add(outcome)
    return preview


def undo_operation(actor: Actor, operations: Sequence[UUID], seen: str | None = None) -> UndoResult:
    """Each owner is undone whole or not at all. If none could be, the first refusal is raised.

    `seen` is the stamp of a preview, which is of one operation.
    """
    for operation in operations:
        _check_allowed(actor, operation)
    undone, reversal = UndoResult(), new_id()
    for operation in sorted(operations, reverse=True):
        plans = _plans(actor, operation)
        if seen is not None:
            Plan.of(s for plan in plans.values() if isinstance(plan, Plan) for s in plan.steps).require_seen(
                seen
            )
        steps = Transition.objects.filter(operation=operation, cancelled=False)
        for owner in Owner.objects.filter(pk__in=steps.values("owner")).order_by("pk"):
            if (plan := plans.get(owner.pk)) is not None:
                undone.add(
                    _undo_for(actor, owner, operation, plan, reversal) if isinstance(plan, Plan) else plan
                )
    if not undone.owners:
        raise undone.refusals[0] if undone.refusals else Conflict(store.ALREADY_UNDONE)
    return undone


def _plans(actor: Actor, operation: UUID) -> dict[UUID, Plan | Conflict]:
    return store.plan_undo(Transition.objects.filter(operation=operation, cancelled=False), actor.now())


def _undo_for(actor: Actor, owner: Owner, operation: UUID, plan: Plan, reversal: UUID) -> Plan | Problem:
    try:
        with owner_transaction(actor, owner, Action.OPERATION_UNDO, operation=reversal) as change:
            store.undo_transitions(change, operation, plan.stamp)
            reopen_findings(change, operation)
            reopen_spot_checks(change, operation)
            reopen_feedback(change, operation)
    except (Conflict, NotFound) as refusal:
        return refusal
    return change.applied


def _check_allowed(actor: Actor, operation: UUID) -> Transition:
    """Returns a step of the operation."""
    actor.require_reviewer()
    step = Transition.objects.filter(operation=operation).first()
    if step is None:
        raise NotFound(store.NOTHING_TO_UNDO)
    if step.action == Action.OWNER_MERGE:
        raise Forbidden("To take a merge back, split the id off on the customer's Ids tab.")
    if step.actor_kind == ActorKind.SYSTEM and step.action in MODEL_ANSWERS:
        return step
    if step.action == Action.MEMORY_IMPORT and actor.is_admin:  # Also one from the command line.
        return step
    if step.actor_kind != ActorKind.STAFF or step.action.endswith(".erase"):
        raise Forbidden("Only what staff did can be undone, and never an erasure.")
    if step.actor_id != actor.id and not actor.is_admin:
        raise Forbidden("Only an admin can undo what a colleague did.")
    return step
