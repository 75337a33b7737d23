"""Where a memory came from, what became of it, and who was given it."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Max, Q, QuerySet

from memadmin.access.rows import get_memory
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import STANDING, Kind, Status
from memadmin.models.agents import Run
from memadmin.models.history import Recall, Repeat
from memadmin.models.memories import Memory
from memadmin.models.review import ReviewNote
from memadmin.recall.log import recalls_of
from memadmin.review.owners import record_opening
from memadmin.review.timeline import Event, events

VERSIONS_SHOWN = 10
ROWS_SHOWN = 20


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
class Story:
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
    def is_standing(self) -> bool:
        return self.status in STANDING

    @property
    def can_pin(self) -> bool:
        return self.status == Status.ACTIVE and self.memory.kind == Kind.SEMANTIC

    @property
    def can_correct(self) -> bool:
        return self.can_pin and not self.memory.is_page


def open_memory(actor: Actor, memory_id: UUID) -> Memory:
    memory = get_memory(actor, memory_id)
    record_opening(actor, memory.owner)
    return memory


def story_of(actor: Actor, memory_id: UUID) -> Story:
    memory, now = open_memory(actor, memory_id), actor.now()
    chain = Memory.objects.filter(chain=memory.chain)
    current = chain.filter(status=Status.ACTIVE).exclude(pk=memory.pk).first()
    given = recalls_of(memory.owner_id, [memory.pk]).filter(at__gte=memory.written_at)
    uses, use_count = uses_in(given)
    return Story(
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


def _around(chain: QuerySet[Memory], memory: Memory) -> list[Memory]:
    """The versions next to this one, newest first. Opening the outermost leads on through a long chain."""
    chain = chain.select_related("written_by")
    later = list(chain.filter(pk__gt=memory.pk).order_by("pk")[: VERSIONS_SHOWN // 2])
    return [*later[::-1], *chain.filter(pk__lte=memory.pk).order_by("-pk")[: VERSIONS_SHOWN - len(later)]]


def with_previous(actor: Actor, memories: list[Memory]) -> list[Version]:
    """A claim that named nothing to replace is set against the row that is active in its chain."""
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
    runs = Run.objects.select_related("agent", "owner").in_bulk([run_id for run_id, _, _ in latest if run_id])
    return [Use(runs.get(run_id), times, last_at) for run_id, times, last_at in latest], len(by_run)
