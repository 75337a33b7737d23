"""What an erasure would take, for the screen that asks first."""

from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from memadmin.access.actors import acting_at, system_actor
from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Invalid, NotFound
from memadmin.database.snapshots import snapshot
from memadmin.models import Memory, Owner
from memadmin.privacy.erasure.delete import count_rows
from memadmin.privacy.erasure.mentions import excerpt
from memadmin.privacy.erasure.paraphrases import with_paraphrases
from memadmin.privacy.erasure.plan import ErasurePlan, plan_erasure
from memadmin.privacy.permissions import require_custodian
from memadmin.recall.disputed_links import text_for
from memadmin.store.change import owner_transaction


def check_count(memory_ids: Collection[UUID | str]) -> None:
    if not 0 < len(memory_ids) <= limits.LIST_ROWS:
        raise Invalid(f"Choose between 1 and {limits.LIST_ROWS} memories to erase.")


def preview_memories(
    actor: Actor, memory_ids: Collection[UUID | str], *, also: Collection[str] = (), everywhere: bool = False
) -> ErasurePlan:
    require_custodian(actor)
    check_count(memory_ids)
    ids = {parse_id(raw, NO_SUCH_MEMORY) for raw in memory_ids}
    rows = Memory.objects.visible_to(actor).filter(pk__in=ids)
    # Erasing would mark what is overdue as expired, and so would never match a plan that was made without that.
    for owner in Owner.objects.filter(pk__in=rows.values("owner"), next_expiry_at__lte=actor.now()):
        with owner_transaction(acting_at(system_actor(), actor.now()), owner, Action.MEMORY_EXPIRE):
            pass
    with snapshot():
        chosen = list(rows.select_related("owner").order_by("-pk"))
        if len(chosen) != len(ids) or len({row.owner_id for row in chosen}) != 1:
            raise NotFound(NO_SUCH_MEMORY)
        plan = plan_erasure(actor, chosen[0].owner, chosen, also=also, everywhere=everywhere)
        plan = with_paraphrases(actor, plan, also, offer=True)
        return _as_shown_to_owner(actor, plan) if actor.kind is ActorKind.OWNER else plan


def _as_shown_to_owner(actor: Actor, plan: ErasurePlan) -> ErasurePlan:
    """MEMORY.md is shown without its lines about internal pages."""
    for row in plan.versions:
        row.text = text_for(actor, row)
    for number, match in enumerate(plan.matches):
        if match.memory and (text := text_for(actor, match.memory)) != match.memory.text:
            match.memory.text = text
            mention = replace(match.mention, excerpt=excerpt(text, match.mention.phrases))
            plan.matches[number] = replace(match, mention=mention)
    return plan


@snapshot()
def preview_owner(actor: Actor, owner: Owner) -> dict[str, int]:
    if actor.bound_owner is None:
        actor.require_staff()
    actor.require_owner(owner.external_id)
    return count_rows(owner.merged_into or owner)
