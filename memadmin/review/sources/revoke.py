"""Retracts everything that one source wrote, and brings back what it had replaced."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import (
    AuditEvent,
    Memory,
    MemoryQuerySet,
    Owner,
    Proposal,
    ProposalStatus,
    Recall,
    Refusal,
    Transition,
)
from memadmin.models.base import new_id
from memadmin.review.memories.history import Use, uses_in
from memadmin.review.sources.blocks import set_blocked
from memadmin.review.sources.queries import REVOCABLE, GroupBy, SourceGroup, written_by
from memadmin.rules.decide import proposals_for
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction

LISTED = 20
# One import can hold more memories than a statement can take parameters.
BATCH = 2_000
# One request does this much, so that it ends promptly. Revoking again goes on from there.
OWNERS_AT_ONCE = 500
PREVIEWED = 50
MEMORIES_TRACED, RECALLS_READ, RUNS_LISTED = 2_000, 20_000, 200


# MERGED: Rule proposals that came from a source, or from a run that it wrote in. Only an admin decides one, so
# MERGED: revoking leaves them waiting, and marks them.


@dataclass(frozen=True)
class Proposed:
    # Those that wait, then those that were approved.
    shown: list[Proposal]
    waiting: int
    total: int


def proposed_by(actor: Actor, origin: SourceGroup) -> Proposed:
    """Outside content cannot propose a rule itself. It can only talk a run into proposing one."""
    related = origin.wrote
    for rows in (Memory.objects, Refusal.objects):
        related |= Q(Exists(rows.filter(origin.wrote, run=OuterRef("run"))))
    found = proposals_for(actor).filter(related, status__in=(ProposalStatus.PENDING, ProposalStatus.APPROVED))
    return Proposed(
        shown=list(found.order_by("-status", "-pk")[:LISTED]),
        waiting=found.filter(status=ProposalStatus.PENDING).count(),
        total=found.count(),
    )


def was_revoked(proposal: Proposal) -> bool:
    """Whether a revocation stands against its own source, or against something that its run wrote."""
    steps = Transition.objects.filter(
        action=Action.SOURCE_REVOKE, to_status=Status.RETRACTED, cancelled=False
    )
    if proposal.run_id and steps.filter(memory__run=proposal.run_id).exists():
        return True
    for by in (GroupBy.SENDER, GroupBy.DOMAIN, GroupBy.REF):
        if name := getattr(proposal, by.column):
            written = Memory.objects.filter(by.is_named(name))
            # Revoking one sender says nothing about the rest of their domain.
            revocations = AuditEvent.objects.filter(action=Action.SOURCE_REVOKE, detail__by=by.value).values(
                "operation"
            )
            if steps.filter(memory__in=written, operation__in=revocations).exists():
                return True
    return False


# MERGED: Works out, from their transitions, what some memories pushed aside when they became active.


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
    rows = {row.pk: row for row in in_chains.with_excerpts()}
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
        if was in LIVE_STATUSES and became == Status.SUPERSEDED:
            successor.pop(row_id, None)
            waiting[place].append((row_id, was))
        elif became == Status.ACTIVE:
            successor.update({loser: (row_id, status) for loser, status in waiting.pop(place, [])})
    pushed = defaultdict(list)
    for loser, (winner, status) in successor.items():
        pushed[winner].append((loser, status))
    return pushed


@dataclass(frozen=True)
class Exposure:
    """The runs that were given some memories."""

    uses: list[Use]
    count: int
    is_partial: bool


@dataclass(frozen=True)
class RevokeItem:
    memory: Memory
    displaced: list[Displaced]


@dataclass(frozen=True)
class RevokePreview:
    statuses: Counter[str]
    owners: int
    items: list[RevokeItem]
    # Pages that it wrote a version of, and whose active version is somebody else's.
    built_on: int
    reach: Exposure

    @property
    def total(self) -> int:
        return self.statuses.total()


@dataclass
class RevokeResult:
    operation: UUID
    blocked: bool
    retracted: int = 0
    brought_back: int = 0
    remaining: int = 0


def preview_revoke(actor: Actor, origin: SourceGroup) -> RevokePreview:
    going = _revocable(actor, origin)
    newest = written_by(actor, origin).with_excerpts().select_related("owner").order_by("-written_at", "-pk")
    shown = [row for status in REVOCABLE for row in newest.filter(status=status)[:PREVIEWED]][:PREVIEWED]
    displaced = displaced_by(shown, origin.wrote, actor.now())
    once_active_pages = going.filter(confirmed_at__isnull=False).exclude(path="")
    built_on = Memory.objects.filter(chain__in=once_active_pages.values("chain"), status=Status.ACTIVE)
    return RevokePreview(
        statuses=Counter(dict(going.values_list("status").annotate(Count("pk")).order_by())),
        owners=going.values("owner").distinct().count(),
        items=[RevokeItem(memory, displaced.get(memory.pk, [])) for memory in shown],
        built_on=built_on.exclude(origin.wrote).count(),
        reach=_reach(going),
    )


def revoke_source(actor: Actor, origin: SourceGroup, *, block: bool = False) -> RevokeResult:
    actor.require_reviewer()
    # The block comes first, so that nothing slips in behind the sweep.
    revoked = RevokeResult(new_id(), blocked=block and set_blocked(actor, origin.by, origin.name, True))
    owners = Owner.objects.filter(pk__in=_revocable(actor, origin).values("owner")).order_by("pk")
    for owner in owners[:OWNERS_AT_ONCE]:
        with (
            suppress(NotFound),
            owner_transaction(actor, owner, Action.SOURCE_REVOKE, operation=revoked.operation) as change,
        ):
            retracted, brought_back = _revoke_for_owner(change, origin)
            revoked.retracted += retracted
            revoked.brought_back += brought_back
    revoked.remaining = _revocable(actor, origin).count()
    return revoked


def exposure_of_revoked(actor: Actor, origin: SourceGroup) -> Exposure:
    return _reach(written_by(actor, origin).filter(status=Status.RETRACTED))


def _revocable(actor: Actor, origin: SourceGroup) -> MemoryQuerySet:
    return written_by(actor, origin).filter(status__in=REVOCABLE)


def _revoke_for_owner(change: Change, origin: SourceGroup) -> tuple[int, int]:
    going = change.adopt(_revocable(change.actor, origin).filter(owner=change.owner))
    displaced = displaced_by(going, origin.wrote, change.now)
    for memory in going:
        change.step(memory, status=Status.RETRACTED)
    change.flush()
    brought_back = 0
    for returning in (each for group in displaced.values() for each in group):
        # Its text may stand already, or a page may have taken its place in the tree.
        with suppress(Conflict, Invalid):
            lifecycle.restore(change, returning.memory)
            brought_back += 1
    if going:
        change.note(going[0], by=origin.by.value, retracted=len(going), brought_back=brought_back)
    return len(going), brought_back


def _reach(memories: MemoryQuerySet) -> Exposure:
    traced = list(memories.order_by("-written_at").values_list("pk", "owner", "written_at")[:MEMORIES_TRACED])
    if not traced:
        return Exposure([], 0, is_partial=False)
    wanted, owners, written = zip(*traced, strict=True)
    recalls = Recall.objects.filter(owner__in=set(owners), at__gte=min(written)).order_by("-at")
    wanted_hex, giving, read = {pk.hex for pk in wanted}, [], 0
    for pk, given in recalls.values_list("pk", "memory_ids")[:RECALLS_READ].iterator():
        read += 1
        if not wanted_hex.isdisjoint(given.split()):
            giving.append(pk)
    uses, count = uses_in(Recall.objects.filter(pk__in=giving), RUNS_LISTED)
    return Exposure(uses, count, is_partial=len(traced) == MEMORIES_TRACED or read == RECALLS_READ)
