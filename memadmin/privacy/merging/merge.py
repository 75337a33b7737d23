"""Merges one owner into another: the plan that a preview shows, and the operation that applies it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memadmin.access.lookups import find_owner, lock_owner, owner_id_for
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope, Status
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound
from memadmin.database.lines import write_transaction
from memadmin.database.snapshots import snapshot
from memadmin.models import OPEN, ApiKey, Erasure, Finding, Memory, Owner, Playbook
from memadmin.privacy.merging import clashes, identity, keys, playbooks, runs, tables
from memadmin.privacy.merging.clashes import Clashes, Pair
from memadmin.privacy.merging.suggestions import refuse_address_as_id
from memadmin.privacy.owner_details import ensure_owner, refuse_if_stopped
from memadmin.store.change import owner_transaction
from memadmin.store.plan import Effect, Plan, Step

# Each write looks up its fingerprints under every one of them.
MOST_IDS = 250
_NO_SUCH_OWNER = "There is no owner with the id in 'owner', so there is nothing to merge. Check it."


@dataclass(frozen=True, slots=True, kw_only=True)
class MergePlan(Plan):
    source: Owner
    into: Owner
    clashes: Clashes
    # The source's memories, in any status.
    memories: int
    # Bound keys of either. Unless staff let them reach the whole person, those of `into` keep only what they had.
    keys: list[ApiKey]
    # Open requests of either, which will be about both.
    requests: list[Erasure]
    playbooks: list[Playbook]

    @property
    def stopping(self) -> list[ApiKey]:
        return [key for key in self.keys if not key.covers(self.into.pk)]

    @property
    def paused(self) -> bool:
        return bool(self.source.paused_at or self.into.paused_at)

    @property
    def held(self) -> bool:
        return bool(self.source.held_at or self.into.held_at)


@dataclass(frozen=True, slots=True)
class Merged:
    owner: Owner
    # None if they were one person already.
    plan: MergePlan | None = None
    keys_suspended: int = 0


def require_merger(actor: Actor) -> None:
    if not actor.is_agent:
        actor.require_request_handler()
        return
    actor.require_scope(Scope.PRIVACY)
    if actor.bound_owner is not None:
        raise Forbidden("A key that is bound to one owner cannot merge. Use the host application's key.")


@snapshot()
def preview_merge(actor: Actor, source: Owner, into: Owner) -> MergePlan:
    require_merger(actor)
    if source.pk == into.pk:
        raise Invalid("These ids already belong to one owner.")
    now = actor.now()
    return _plan(source, into, clashes.judged_pairs(source, into, current_policy(), now), now)


def merge_owners(
    actor: Actor, owner_id: str, into_id: str, *, seen: str | None = None, extend: Collection[UUID] = ()
) -> Merged:
    """`into` is made if it is new, as it is when a visitor signs up. `extend` names the keys that staff allow."""
    require_merger(actor)
    if owner_id_for(actor, owner_id) == owner_id_for(actor, into_id):
        raise Invalid("'owner' and 'into' are the same id. Name two.")
    source, into = find_owner(owner_id), find_owner(into_id)
    for name, found in ((owner_id, source), (into_id, into)):
        if found is None:
            refuse_address_as_id(actor, name)
    if source is None:
        raise NotFound(_NO_SUCH_OWNER)
    are_two = into is not None and into.pk != source.pk
    judged = clashes.judged_pairs(source, into, current_policy(), actor.now()) if into and are_two else []
    with write_transaction(source.external_id):
        source, into = _lock_both(source, into or ensure_owner(actor, into_id))
        if source.pk == into.pk:
            return Merged(into)
        with owner_transaction(actor, source, Action.OWNER_MERGE):
            pass  # What is due expires.
        with owner_transaction(actor, into, Action.OWNER_MERGE) as change:
            into = change.owner
            plan = _plan(source, into, judged, change.now)
            if seen is not None:
                plan.require_seen(seen)
            clashes.make_room(plan.clashes)
            runs.make_room(source, into)
            taken = Finding.objects.filter(owner=into).values("key")
            Finding.objects.filter(owner=source, key__in=taken).delete()
            identity.join(source, into, change.now)
            playbooks.join(source, into, change.now)
            tables.move_all(source, into)
            tables.end_rows(into.pks)
            clashes.settle(change, plan.clashes)
            change.recount()
            allowed = [key for key in plan.keys if key.pk in extend and not actor.is_agent]
            for key in allowed:
                keys.reach_all(actor, key, into)
            change.note(into, merged=source.pk, memories=plan.memories, questions=len(plan.clashes.questions))
    return Merged(into, plan, sum(not key.covers(into.pk) for key in plan.keys))


def _lock_both(one: Owner, other: Owner) -> tuple[Owner, Owner]:
    """In the order of their keys, so that two opposite merges wait for each other and do not deadlock."""
    step = 1 if one.pk < other.pk else -1
    first, second = [lock_owner(owner) for owner in (one, other)[::step]][::step]
    if first is None or second is None:
        raise NotFound("One of these owners has just been erased, so nothing was merged.")
    return first, second


def _plan(source: Owner, into: Owner, judged: list[Pair], now: datetime) -> MergePlan:
    pks = [*source.pks, *into.pks]
    if len(pks) > MOST_IDS:
        raise Conflict(f"One owner can have {MOST_IDS} ids, and these two have {len(pks)} between them.")
    refuse_if_stopped([*source.external_ids, *into.external_ids])
    bound = list(keys.bound_keys(pks))
    found = clashes.find_clashes(source, into, judged, now, has_key=any(key.covers(into.pk) for key in bound))
    steps = [Step(Effect.REPLACED, pair.yields, Status.SUPERSEDED) for pair in found.twins]
    steps += [Step(Effect.CHANGED, pair.yields, Status.ACTIVE) for pair in found.pairs[len(steps) :]]
    requests = list(Erasure.of_any_kind.filter(owner__in=pks, stage__in=OPEN).order_by("requested_at"))
    memories, set_aside = Memory.objects.filter(owner=source).count(), playbooks.clashing(source, into)
    return MergePlan(
        steps=tuple(steps),
        context=(
            pks,
            memories,
            [pair.ids for pair in found.pairs],
            [row.pk for row in (*bound, *set_aside)],
            [(request.pk, request.stage) for request in requests],
            [(owner.name, owner.email, owner.paused_at) for owner in (source, into)],
        ),
        source=source,
        into=into,
        clashes=found,
        memories=memories,
        keys=bound,
        requests=requests,
        playbooks=set_aside,
    )
