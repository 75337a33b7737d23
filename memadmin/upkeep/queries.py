"""Findings as staff read them: each with its memories and its fix as texts to compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from memadmin.core.actors import Actor
from memadmin.core.fixes import Op
from memadmin.models import Dream, Finding, Memory, Owner, ScheduledJob, Transition
from memadmin.store import plan
from memadmin.upkeep import fixes
from memadmin.upkeep.decide import may_undo


@dataclass(frozen=True, slots=True)
class Step:
    op: str
    # None for a page that the fix creates.
    memory: Memory | None
    path: str
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Card:
    finding: Finding
    memory: Memory | None
    steps: list[Step]
    stamp: str
    # For an applied finding, what really changed.
    done: list[plan.Step]
    is_stale: bool
    can_undo: bool

    @property
    def removals(self) -> int:
        return sum(step.op in (Op.RETRACT, Op.FOLD) for step in self.steps)


def findings_for(actor: Actor, owner: Owner | None) -> QuerySet[Finding]:
    actor.require_staff()
    findings = Finding.objects.select_related("owner", "decided_by")
    # By their ids: given the owner beside a status, SQLite walks every owner's findings of that status.
    return findings.filter(pk__in=owner.findings.values("pk")) if owner else findings


def cards_of(actor: Actor, findings: Sequence[Finding]) -> list[Card]:
    actor.require_staff()
    targets, now = fixes.targets_of(findings), actor.now()
    done = _done_by([finding.operation for finding in findings if finding.operation])
    return [
        Card(
            finding,
            targets.get(str(finding.memory_id)),
            _steps(finding, targets, now),
            fixes.plan_fix(finding, targets, now).stamp,
            done.get(finding.operation, []),
            is_stale=finding.decided_at is None and not fixes.fix_applies(finding, targets, now),
            can_undo=may_undo(actor, finding),
        )
        for finding in findings
    ]


def latest_dreams(actor: Actor, owner_id: UUID | None, count: int) -> list[Dream]:
    actor.require_staff()
    dreams = Dream.objects.filter(owner_id=owner_id) if owner_id else Dream.objects.all()
    return list(dreams.filter(older_id=None, conversation_id=None).order_by("-at")[:count])


def get_upkeep_job(actor: Actor) -> ScheduledJob | None:
    actor.require_staff()
    return ScheduledJob.objects.filter(name=settings.UPKEEP_JOB).first()


def _done_by(operations: Sequence[UUID]) -> dict[UUID | None, list[plan.Step]]:
    """Each row's net change of status in each operation."""
    transitions = Transition.objects.filter(operation__in=operations).select_related("memory__supersedes")
    first: dict[tuple[UUID, UUID], Transition] = {}
    last: dict[tuple[UUID, UUID], str] = {}
    for transition in transitions.order_by("pk"):
        key = transition.operation, transition.memory_id
        first.setdefault(key, transition)
        last[key] = transition.to_status
    done: dict[UUID | None, list[plan.Step]] = {}
    for key, transition in first.items():
        # A row that only joined another chain was not part of the fix.
        if transition.from_status != last[key] or "chain" not in transition.before:
            step = plan.Step.between(transition.memory, transition.from_status, last[key])
            done.setdefault(transition.operation, []).append(step)
    return done


def _steps(finding: Finding, targets: dict[str, Memory], now: datetime) -> list[Step]:
    steps = []
    for edit in fixes.pending_edits(finding, targets, now):
        memory = targets.get(edit.memory)
        if edit.op == Op.CREATE:
            steps.append(Step(edit.op, None, edit.path, "", edit.text))
        elif memory and memory.digest == edit.digest:  # An erasure may have rewritten it in place.
            steps.append(Step(edit.op, memory, memory.path, memory.text, edit.applied_to(memory.text)))
    return steps
