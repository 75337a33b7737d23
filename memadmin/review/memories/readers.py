"""Staff change who may read a memory."""

from collections.abc import Sequence
from uuid import UUID

from memadmin.access.lookups import get_memory
from memadmin.audit.actions import Action
from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.models import Memory
from memadmin.review.memories.edit import StatusChange
from memadmin.store.change import owner_transaction
from memadmin.store.plan import Effect, Plan, Step


def plan_readers(memory: Memory) -> Plan:
    """The memory and its other versions, which say much the same. A rival claim is somebody else's statement."""
    chain = Memory.objects.filter(chain=memory.chain).defer("text", "evidence", "metadata").order_by("pk")
    rows = [row for row in chain if row == memory or row.is_page or row.status != Status.CLAIMED]
    steps = [Step(Effect.CHANGED, row, row.status) for row in rows]
    return Plan.of(steps, memory.audience, memory.internal)


def set_readers(
    actor: Actor, memory_id: UUID, audience: Sequence[str] | None, internal: bool, seen: str
) -> StatusChange:
    """The other versions lose the readers that it loses, but gain none: an old one may hold what was taken out."""
    actor.require_reviewer()
    wanted = audiences.clean_audience(audience)
    with owner_transaction(actor, get_memory(actor, memory_id).owner, Action.MEMORY_SET_AUDIENCE) as change:
        memory = change.get(memory_id)
        plan = plan_readers(memory)
        plan.require_seen(seen)
        if (wanted, internal) == (memory.audience, memory.internal):
            return StatusChange(memory, None)
        rows = {row.pk: row for row in change.filter(pk__in=[step.memory.pk for step in plan.steps])}
        for row in rows.values():
            if row is not memory:
                narrower = audiences.narrowest([wanted, row.audience])
                if (narrower, internal or row.internal) != (row.audience, row.internal):
                    change.step(row, audience=narrower, internal=internal or row.internal)
        earlier = rows.get(memory.supersedes_id) if memory.supersedes_id else None
        # Agents are given this link, so it names only a row that they may read.
        unlink = (
            {"supersedes_id": None} if earlier and not audiences.contains(earlier.audience, wanted) else {}
        )
        change.step(memory, at=None, audience=wanted, internal=internal, **unlink)
        change.note(memory, agents=len(wanted or ()), internal=internal)
    return StatusChange(memory, change.operation)
