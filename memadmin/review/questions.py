"""The pairs of facts that the judge was unsure about, as staff work through them."""

from dataclasses import dataclass
from uuid import UUID

from memadmin.access.lookups import get_memory
from memadmin.core.actors import Actor
from memadmin.models import Memory, MemoryQuerySet, Owner, Reservation
from memadmin.store.change import owner_transaction
from memadmin.store.conflicts.resolve import Answer, answer_question, open_questions
from memadmin.store.plan import Plan

# A customer's questions come together, and the index of marked facts has this order.
ORDER = ("owner_id", "pk")


@dataclass(frozen=True)
class Applied:
    plan: Plan
    operation: UUID


def marked_facts(actor: Actor, owner_id: UUID | None = None) -> MemoryQuerySet:
    actor.require_staff()
    rows = open_questions(Memory.objects.visible_to(actor), actor.now())
    rows = rows.select_related(None).select_related("owner").prefetch_related("outdated_by")
    return rows.filter(owner=owner_id) if owner_id else rows


def count_questions(actor: Actor, owner: Owner) -> int:
    """The stored count holds until one of the owner's facts expires."""
    if owner.outdated_count and owner.has_overdue(actor.now()):
        return marked_facts(actor, owner.pk).count()
    return owner.outdated_count


def answer(actor: Actor, older_id: UUID, choice: Answer, seen: str) -> Applied:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, older_id).owner, choice.action) as change:
        plan = answer_question(change, older_id, choice, seen)
        Reservation.objects.filter(memory=older_id, handed_by=None).delete()
    return Applied(plan, change.operation)
