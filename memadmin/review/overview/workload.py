"""Which agents and subjects send claims to staff."""

from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, Max, OuterRef, TextField
from django.db.models.functions import Cast, Concat

from memadmin.core.actors import Actor
from memadmin.core.triage.rules import TriageAction
from memadmin.models import Memory, TriageRecord
from memadmin.review.overview import steps

SHOWN = 5


@dataclass(frozen=True)
class Origin:
    """An agent or a subject. Claims with no agent, which were imported or restored, have no name."""

    name: str
    claims: int
    # A subject is personal text, and erasure does not reach the cache. So it is kept as one of its claims.
    example: UUID | None = None


@dataclass(frozen=True)
class Workload:
    total: int
    agents: list[Origin]
    subjects: list[Origin]


def workload_since(since: datetime) -> Workload:
    spared = TriageRecord.objects.filter(memory=OuterRef("memory"), shadow=False, withdrawn_at=None)
    spared = spared.exclude(action__in=(TriageAction.QUEUE, TriageAction.HAND))
    queued = steps.arrivals(since).exclude(Exists(spared))
    by_agent = queued.values_list("memory__agent__name").annotate(claims=Count("pk"))
    agents = [
        Origin(name or "", claims) for name, claims in by_agent.order_by("-claims", "memory__agent__name")
    ]
    # Both columns hold the hash of the normalised subject, and one of them is empty.
    on_subjects = queued.filter(memory__path="").exclude(memory__subject="")
    slots = on_subjects.values_list(Concat("memory__slot", "memory__shared_slot"))
    groups = slots.annotate(claims=Count("pk"), newest=Max(Cast("memory", TextField()))).filter(claims__gt=1)
    largest = groups.order_by("-claims", "-newest")[:SHOWN]
    subjects = [Origin("", claims, UUID(newest)) for _slot, claims, newest in largest]
    return Workload(sum(agent.claims for agent in agents), agents[:SHOWN], subjects)


def named_subjects(actor: Actor, workload: Workload) -> list[Origin]:
    """One whose example has been erased is left out until the next count."""
    examples = Memory.objects.visible_to(actor).filter(pk__in=[each.example for each in workload.subjects])
    names: dict[UUID | None, str] = dict(examples.values_list("pk", "subject"))
    return [replace(each, name=names[each.example]) for each in workload.subjects if each.example in names]
