"""The history of a memory or an owner: where rows came from, what became of them, and which runs were given them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from uuid import UUID

from django.db.models import Case, Count, F, Max, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Left

from memadmin.access.lookups import get_memory
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, ActorKind, Kind, Status
from memadmin.models import (
    EXCERPT_CHARS,
    ApiKey,
    Memory,
    MemoryQuerySet,
    Owner,
    Recall,
    Repeat,
    ReviewNote,
    Run,
    Staff,
    Transition,
)
from memadmin.review.owners import record_owner_view
from memadmin.store.runs import recalls_of

VERSIONS_SHOWN = 10
ROWS_SHOWN = 20


@dataclass(frozen=True)
class Event:
    """One operation's transitions, with the main one first and its side effects after."""

    steps: list[Transition]
    # A member of staff's or an agent's name. Empty for the owner and the system.
    actor_name: str

    @property
    def lead(self) -> Transition:
        return self.steps[0]


def owner_transitions(actor: Actor, owner: Owner) -> QuerySet[Transition]:
    actor.require_staff()
    steps = Transition.objects.filter(owner=owner).select_related("memory")
    light = steps.defer("memory__text", "memory__evidence", "memory__metadata")
    return light.annotate(excerpt=Left("memory__text", EXCERPT_CHARS))


def events(steps: Iterable[Transition]) -> list[Event]:
    steps = list(steps)
    names = _actor_names(steps)
    operations = (list(group) for _, group in groupby(steps, key=lambda step: step.operation))
    return [
        Event(sorted(group, key=_is_side_effect), names.get((group[0].actor_kind, group[0].actor_id), ""))
        for group in operations
    ]


def _is_side_effect(step: Transition) -> bool:
    if step.action in (Action.TRIAGE_ACCEPT, Action.TRIAGE_WITHDRAW):
        return "accepted_by" not in step.before
    return bool(step.from_status) and step.to_status in (Status.SUPERSEDED, Status.EXPIRED)


def _actor_names(steps: list[Transition]) -> dict[tuple[str, str], str]:
    def ids(kind: ActorKind) -> set[str]:
        return {step.actor_id for step in steps if step.actor_kind == kind and step.actor_id}

    staff = Staff.objects.filter(pk__in=ids(ActorKind.STAFF))
    keys = ApiKey.objects.filter(pk__in=map(UUID, ids(ActorKind.AGENT))).values_list("pk", "agent__name")
    names: dict[tuple[str, str], str] = {(ActorKind.STAFF, str(member.pk)): str(member) for member in staff}
    return names | {(ActorKind.AGENT, str(pk)): name for pk, name in keys}


def memories_as_of(memories: MemoryQuerySet, moment: datetime) -> MemoryQuerySet:
    """The rows that existed at a moment, each with the status that it had then as `status_then`."""
    last_step = Transition.objects.filter(memory=OuterRef("pk"), at__lte=moment).order_by("-at", "-pk")
    return (
        memories.filter(written_at__lte=moment)
        .annotate(marked_then=Subquery(last_step.values("to_status")[:1]))
        .annotate(
            status_then=Case(
                # An expiry takes effect by the clock, and is marked some time later.
                When(status__in=LIVE_STATUSES, expires_at__lte=moment, then=Value(Status.EXPIRED)),
                default=F("marked_then"),
            )
        )
    )


@dataclass(frozen=True)
class Version:
    memory: Memory
    # What it replaced or, as a claim, asked to replace.
    previous: Memory | None
    status: str


@dataclass(frozen=True)
class Use:
    """A run that was given some memories. `run` is None for calls that named no run."""

    run: Run | None
    times: int
    last_at: datetime


@dataclass(frozen=True)
class MemoryHistory:
    memory: Memory
    status: str
    # The chain's active row, if that is another.
    current: Memory | None
    versions: list[Version]
    version_count: int
    events: list[Event]
    notes: list[ReviewNote]
    repeats: list[Repeat]
    uses: list[Use]
    use_count: int

    @property
    def is_live(self) -> bool:
        return self.status in LIVE_STATUSES

    @property
    def can_pin(self) -> bool:
        return self.status == Status.ACTIVE and self.memory.kind == Kind.SEMANTIC

    @property
    def can_correct(self) -> bool:
        return self.can_pin and not self.memory.is_page


def view_memory(actor: Actor, memory_id: UUID) -> Memory:
    memory = get_memory(actor, memory_id)
    record_owner_view(actor, memory.owner)
    return memory


def get_memory_history(actor: Actor, memory_id: UUID) -> MemoryHistory:
    memory, now = view_memory(actor, memory_id), actor.now()
    chain = Memory.objects.filter(chain=memory.chain)
    current = chain.filter(status=Status.ACTIVE).exclude(pk=memory.pk).first()
    given = recalls_of(memory.owner_id, [memory.pk]).filter(at__gte=memory.written_at)
    uses, use_count = uses_in(given)
    return MemoryHistory(
        memory=memory,
        status=memory.status_as_of(now),
        current=current if current and current.status_as_of(now) == Status.ACTIVE else None,
        versions=with_previous(actor, _around(chain, memory)),
        version_count=chain.count(),
        events=events(memory.transitions.order_by("-at", "-pk")[:ROWS_SHOWN]),
        notes=list(memory.notes.select_related("author").order_by("-at")[:ROWS_SHOWN]),
        repeats=list(memory.repeated_by.select_related("run").order_by("-at")[:ROWS_SHOWN]),
        uses=uses,
        use_count=use_count,
    )


def _around(chain: MemoryQuerySet, memory: Memory) -> list[Memory]:
    """The versions next to this one, newest first. Opening the outermost leads on through a long chain."""
    chain = chain.select_related("written_by")
    later = list(chain.filter(pk__gt=memory.pk).order_by("pk")[: VERSIONS_SHOWN // 2])
    return [*later[::-1], *chain.filter(pk__lte=memory.pk).order_by("-pk")[: VERSIONS_SHOWN - len(later)]]


def with_previous(actor: Actor, memories: list[Memory]) -> list[Version]:
    """Pair each memory with its previous version. For a claim with none, that is its chain's active row."""
    named = [memory.supersedes_id or memory.replaces_id for memory in memories]
    chains = {memory.chain for memory in memories if memory.status == Status.CLAIMED}
    others = Memory.objects.filter(Q(pk__in=filter(None, named)) | Q(chain__in=chains, status=Status.ACTIVE))
    by_id: dict[UUID | None, Memory] = {row.pk: row for row in others}
    active, now = {row.chain: row for row in others if row.status == Status.ACTIVE}, actor.now()
    return [
        Version(
            memory,
            previous=by_id.get(earlier)
            or (active.get(memory.chain) if memory.status == Status.CLAIMED else None),
            status=memory.status_as_of(now),
        )
        for memory, earlier in zip(memories, named, strict=True)
    ]


def uses_in(recalls: QuerySet[Recall], limit: int = ROWS_SHOWN) -> tuple[list[Use], int]:
    """The latest runs among these recalls, and how many there are in all."""
    by_run = list(recalls.values_list("run").annotate(Count("pk"), last=Max("at")).order_by("-last"))
    latest = by_run[:limit]
    runs = Run.objects.select_related("agent", "owner", "feedback").in_bulk(
        [run_id for run_id, _, _ in latest if run_id]
    )
    return [Use(runs.get(run_id), times, last_at) for run_id, times, last_at in latest], len(by_run)
