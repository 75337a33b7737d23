"""Findings as staff read them: each with its memories and its fix as texts to compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from memadmin.core.actors import Actor
from memadmin.core.fixes import Op
from memadmin.models import Dream, Finding, Memory, Owner, ScheduledJob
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
    return [
        Card(
            finding,
            targets.get(str(finding.memory_id)),
            _steps(finding, targets),
            fixes.stamp_of(finding),
            is_stale=finding.decided_at is None and not fixes.fix_applies(finding, targets, now),
            can_undo=may_undo(actor, finding),
        )
        for finding in findings
    ]


def latest_dreams(actor: Actor, owner_id: UUID | None, count: int) -> list[Dream]:
    actor.require_staff()
    dreams = Dream.objects.filter(owner_id=owner_id) if owner_id else Dream.objects.all()
    return list(dreams.order_by("-at")[:count])


def get_upkeep_job(actor: Actor) -> ScheduledJob | None:
    actor.require_staff()
    return ScheduledJob.objects.filter(name=settings.UPKEEP_JOB).first()


def _steps(finding: Finding, targets: dict[str, Memory]) -> list[Step]:
    steps = []
    for edit in fixes.edits_of(finding):
        memory = targets.get(edit.memory)
        if edit.op == Op.CREATE:
            steps.append(Step(edit.op, None, edit.path, "", edit.text))
        elif memory and memory.digest == edit.digest:  # An erasure may have rewritten it in place.
            steps.append(Step(edit.op, memory, memory.path, memory.text, edit.applied_to(memory.text)))
    return steps
