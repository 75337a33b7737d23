"""Retracts everything that one source wrote, and brings back what it had displaced."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, QuerySet

from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.core.vocabulary import Status
from memadmin.models.base import new_id
from memadmin.models.history import Recall
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.review.blocking import set_blocked
from memadmin.review.displacement import Displaced, displaced_by
from memadmin.review.excerpts import with_excerpts
from memadmin.review.source_rules import REVOKE
from memadmin.review.sources import REVOCABLE, Origin, written_by
from memadmin.review.story import Use, uses_in
from memadmin.store import lifecycle
from memadmin.store.change import Change, changing

# One request does this much, so that it ends promptly. Revoking again goes on from there.
OWNERS_AT_ONCE = 500
PREVIEWED = 50
MEMORIES_TRACED, RECALLS_READ, RUNS_LISTED = 2_000, 20_000, 200


@dataclass(frozen=True)
class Reach:
    """The runs that were given some memories."""

    uses: list[Use]
    count: int
    is_partial: bool


@dataclass(frozen=True)
class Item:
    memory: Memory
    displaced: list[Displaced]


@dataclass(frozen=True)
class Preview:
    statuses: Counter[str]
    owners: int
    items: list[Item]
    # Pages that it wrote a version of, and whose active version is somebody else's.
    built_on: int
    reach: Reach

    @property
    def total(self) -> int:
        return self.statuses.total()


@dataclass
class Revoked:
    operation: UUID
    blocked: bool
    retracted: int = 0
    brought_back: int = 0
    remaining: int = 0


def preview(actor: Actor, origin: Origin) -> Preview:
    going = _revocable(actor, origin)
    newest = with_excerpts(written_by(actor, origin)).select_related("owner").order_by("-written_at", "-pk")
    shown = [row for status in REVOCABLE for row in newest.filter(status=status)[:PREVIEWED]][:PREVIEWED]
    displaced = displaced_by(shown, origin.wrote, actor.now())
    once_active_pages = going.filter(confirmed_at__isnull=False).exclude(path="")
    built_on = Memory.objects.filter(chain__in=once_active_pages.values("chain"), status=Status.ACTIVE)
    return Preview(
        statuses=Counter(dict(going.values_list("status").annotate(Count("pk")).order_by())),
        owners=going.values("owner").distinct().count(),
        items=[Item(memory, displaced.get(memory.pk, [])) for memory in shown],
        built_on=built_on.exclude(origin.wrote).count(),
        reach=_reach(going),
    )


def revoke(actor: Actor, origin: Origin, *, block: bool = False) -> Revoked:
    actor.require_reviewer()
    # The block comes first, so that nothing slips in behind the sweep.
    revoked = Revoked(new_id(), blocked=block and set_blocked(actor, origin.by, origin.name, True))
    owners = Owner.objects.filter(pk__in=_revocable(actor, origin).values("owner")).order_by("pk")
    for owner in owners[:OWNERS_AT_ONCE]:
        with (
            suppress(NotFound),
            changing(actor, owner, REVOKE, operation=revoked.operation) as change,
        ):
            retracted, brought_back = _revoke_for_owner(change, origin)
            revoked.retracted += retracted
            revoked.brought_back += brought_back
    revoked.remaining = _revocable(actor, origin).count()
    return revoked


def reach_of_revoked(actor: Actor, origin: Origin) -> Reach:
    return _reach(written_by(actor, origin).filter(status=Status.RETRACTED))


def _revocable(actor: Actor, origin: Origin) -> QuerySet[Memory]:
    return written_by(actor, origin).filter(status__in=REVOCABLE)


def _revoke_for_owner(change: Change, origin: Origin) -> tuple[int, int]:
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


def _reach(memories: QuerySet[Memory]) -> Reach:
    traced = list(memories.order_by("-written_at").values_list("pk", "owner", "written_at")[:MEMORIES_TRACED])
    if not traced:
        return Reach([], 0, is_partial=False)
    wanted, owners, written = zip(*traced, strict=True)
    recalls = Recall.objects.filter(owner__in=set(owners), at__gte=min(written)).order_by("-at")
    wanted_hex, giving, read = {pk.hex for pk in wanted}, [], 0
    for pk, given in recalls.values_list("pk", "memory_ids")[:RECALLS_READ].iterator():
        read += 1
        if not wanted_hex.isdisjoint(given.split()):
            giving.append(pk)
    uses, count = uses_in(Recall.objects.filter(pk__in=giving), RUNS_LISTED)
    return Reach(uses, count, is_partial=len(traced) == MEMORIES_TRACED or read == RECALLS_READ)
