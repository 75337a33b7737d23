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


@dataclass(frozen=True)
class Proposed:
    # Those that wait, then those that were approved.
    shown: list[Proposal]
    waiting: int
    total: int


def proposed_by(actor: Actor, source: SourceGroup) -> Proposed:
    """Proposals from the source or its runs. Only an admin decides one, so revoking just marks them."""
    related = source.wrote
    for rows in (Memory.objects, Refusal.objects):
        related |= Q(Exists(rows.filter(source.wrote, run=OuterRef("run"))))
    found = proposals_for(actor).filter(related, status__in=(ProposalStatus.PENDING, ProposalStatus.APPROVED))
    return Proposed(
        shown=list(found.order_by("-status", "-pk")[:LISTED]),
        waiting=found.filter(status=ProposalStatus.PENDING).count(),
        total=found.count(),
    )


def was_revoked(proposal: Proposal) -> bool:
    """Whether its own source, or something that its run wrote, has been revoked."""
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


@dataclass(frozen=True)
class Displaced:
    memory: Memory
    returns_active: bool


def displaced_by(memories: Collection[Memory], revoked_rows: Q, now: datetime) -> dict[UUID, list[Displaced]]:
    """For each active memory, what to restore once it and the `revoked_rows` are retracted."""
    active = [memory for memory in memories if memory.status == Status.ACTIVE]
    displaced: dict[UUID, list[Displaced]] = {}
    for start in range(0, len(active), BATCH):
        displaced |= _displaced_by(active[start : start + BATCH], revoked_rows, now)
    return displaced


def _displaced_by(active: list[Memory], revoked_rows: Q, now: datetime) -> dict[UUID, list[Displaced]]:
    in_chains = Memory.objects.filter(chain__in={memory.chain for memory in active})
    rows = {row.pk: row for row in in_chains.with_excerpts()}
    gone = set(in_chains.filter(revoked_rows | Q(status=Status.RETRACTED)).values_list("pk", flat=True))
    pushed = _superseded_by(Transition.objects.filter(memory__in=in_chains), rows)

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


def _superseded_by(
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
    exposure: Exposure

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


def preview_revoke(actor: Actor, source: SourceGroup) -> RevokePreview:
    revoked_rows = _revocable(actor, source)
    newest = written_by(actor, source).with_excerpts().select_related("owner").order_by("-written_at", "-pk")
    shown = [row for status in REVOCABLE for row in newest.filter(status=status)[:PREVIEWED]][:PREVIEWED]
    displaced = displaced_by(shown, source.wrote, actor.now())
    once_active_pages = revoked_rows.filter(confirmed_at__isnull=False).exclude(path="")
    built_on = Memory.objects.filter(chain__in=once_active_pages.values("chain"), status=Status.ACTIVE)
    return RevokePreview(
        statuses=Counter(dict(revoked_rows.values_list("status").annotate(Count("pk")).order_by())),
        owners=revoked_rows.values("owner").distinct().count(),
        items=[RevokeItem(memory, displaced.get(memory.pk, [])) for memory in shown],
        built_on=built_on.exclude(source.wrote).count(),
        exposure=_exposure(revoked_rows),
    )


def revoke_source(actor: Actor, source: SourceGroup, *, block: bool = False) -> RevokeResult:
    actor.require_reviewer()
    # The block comes first, so that no write arrives while the rest is retracted.
    revoked = RevokeResult(new_id(), blocked=block and set_blocked(actor, source.by, source.name, True))
    owners = Owner.objects.filter(pk__in=_revocable(actor, source).values("owner")).order_by("pk")
    for owner in owners[:OWNERS_AT_ONCE]:
        with (
            suppress(NotFound),
            owner_transaction(actor, owner, Action.SOURCE_REVOKE, operation=revoked.operation) as change,
        ):
            retracted, brought_back = _revoke_for_owner(change, source)
            revoked.retracted += retracted
            revoked.brought_back += brought_back
    revoked.remaining = _revocable(actor, source).count()
    return revoked


def exposure_of_revoked(actor: Actor, source: SourceGroup) -> Exposure:
    return _exposure(written_by(actor, source).filter(status=Status.RETRACTED))


def _revocable(actor: Actor, source: SourceGroup) -> MemoryQuerySet:
    return written_by(actor, source).filter(status__in=REVOCABLE)


def _revoke_for_owner(change: Change, source: SourceGroup) -> tuple[int, int]:
    revoked_rows = change.adopt(_revocable(change.actor, source).filter(owner=change.owner))
    displaced = displaced_by(revoked_rows, source.wrote, change.now)
    for memory in revoked_rows:
        change.step(memory, status=Status.RETRACTED)
    change.flush()
    brought_back = 0
    for returning in (each for group in displaced.values() for each in group):
        # Its text may be live already, or a page may have taken its place in the tree.
        with suppress(Conflict, Invalid):
            lifecycle.restore(change, returning.memory)
            brought_back += 1
    if revoked_rows:
        change.note(
            revoked_rows[0], by=source.by.value, retracted=len(revoked_rows), brought_back=brought_back
        )
    return len(revoked_rows), brought_back


def _exposure(memories: MemoryQuerySet) -> Exposure:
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
