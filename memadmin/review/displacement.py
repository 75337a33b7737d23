"""Works out, from their transitions, what some memories pushed aside when they became active."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.core.vocabulary import STANDING, Status
from memadmin.models.history import Transition
from memadmin.models.memories import Memory
from memadmin.review.excerpts import with_excerpts

# One import can hold more memories than a statement can take parameters.
BATCH = 2_000


@dataclass(frozen=True)
class Displaced:
    memory: Memory
    returns_active: bool


def displaced_by(memories: Collection[Memory], going: Q, now: datetime) -> dict[UUID, list[Displaced]]:
    """For each active memory, what should stand again without it and without the other rows that are `going`."""
    active = [memory for memory in memories if memory.status == Status.ACTIVE]
    displaced: dict[UUID, list[Displaced]] = {}
    for start in range(0, len(active), BATCH):
        displaced |= _displaced_by(active[start : start + BATCH], going, now)
    return displaced


def _displaced_by(active: list[Memory], going: Q, now: datetime) -> dict[UUID, list[Displaced]]:
    in_chains = Memory.objects.filter(chain__in={memory.chain for memory in active})
    rows = {row.pk: row for row in with_excerpts(in_chains)}
    gone = set(in_chains.filter(going | Q(status=Status.RETRACTED)).values_list("pk", flat=True))
    pushed = _pushed_aside(Transition.objects.filter(memory__in=in_chains), rows)

    def survivors(memory: Memory) -> Iterator[Displaced]:
        found_active, seen, waiting = False, {memory.pk}, list(pushed[memory.pk])
        while waiting:
            row_id, was = waiting.pop(0)
            if row_id in seen:
                continue
            seen.add(row_id)
            row = rows[row_id]
            if row_id in gone:
                waiting += pushed[row_id]
            # What would have expired by now anyway stays where it is.
            elif row.status == Status.SUPERSEDED and (row.expires_at is None or row.expires_at > now):
                returns_active = was == Status.ACTIVE and not found_active
                found_active |= returns_active
                yield Displaced(row, returns_active)

    return {memory.pk: sorted(survivors(memory), key=lambda row: not row.returns_active) for memory in active}


def _pushed_aside(
    steps: QuerySet[Transition], rows: dict[UUID, Memory]
) -> dict[UUID, list[tuple[UUID, str]]]:
    """An operation supersedes the rivals just before it makes their successor active."""
    waiting: dict[tuple[UUID, UUID], list[tuple[UUID, str]]] = defaultdict(list)
    successor: dict[UUID, tuple[UUID, str]] = {}
    columns = ("memory", "operation", "from_status", "to_status")
    for row_id, operation, was, became in steps.filter(cancelled=False).order_by("pk").values_list(*columns):
        if row_id not in rows:
            continue  # Written since the rows were read, which only a preview can meet.
        place = operation, rows[row_id].chain
        if was in STANDING and became == Status.SUPERSEDED:
            successor.pop(row_id, None)
            waiting[place].append((row_id, was))
        elif became == Status.ACTIVE:
            successor.update({loser: (row_id, status) for loser, status in waiting.pop(place, [])})
    pushed = defaultdict(list)
    for loser, (winner, status) in successor.items():
        pushed[winner].append((loser, status))
    return pushed
