"""Splits a merged id off again. It goes in the ledger, or a restore would bring a wrong merge back."""

from collections.abc import Collection
from uuid import UUID

from memadmin.access.lookups import parse_id
from memadmin.core.actors import Actor
from memadmin.database.snapshots import snapshot
from memadmin.models import Owner
from memadmin.models.base import new_id
from memadmin.privacy.ledger.file import SPLIT, Entry, append_entry
from memadmin.privacy.ledger.replay import ledger_transaction
from memadmin.privacy.merging.split_plan import NOT_MERGED, SplitPlan, apply_split, lock_holder, plan_split


@snapshot()
def preview_split(
    actor: Actor, holder: Owner, merged_id: UUID | str, leaves: Collection[str] | None = None
) -> SplitPlan:
    actor.require_request_handler()
    return plan_split(holder, parse_id(merged_id, NOT_MERGED), leaves)


def split_owner(
    actor: Actor,
    owner: Owner,
    merged_id: UUID | str,
    *,
    leaves: Collection[str] | None = None,
    seen: str | None = None,
) -> SplitPlan:
    """`leaves` has the ids of the listed memories that go. With None, each goes by the id it was written under."""
    actor.require_request_handler()
    with ledger_transaction() as place:
        plan = plan_split(lock_holder(actor, owner), parse_id(merged_id, NOT_MERGED), leaves)
        if seen is not None:
            plan.require_seen(seen)
        apply_split(actor, plan)
        now, by = actor.now(), [str(actor.kind), actor.id]
        target = {"stays": [*map(str, plan.holder.pks)], "refiled": sorted(map(str, plan.refiled))}
        append_entry(place, Entry(str(new_id()), SPLIT, str(plan.head.pk), now, by, now, by, {}, target))
    return plan
