"""The pairs of facts that the judge was unsure about, as staff work through them."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from memadmin.access.lookups import get_memory
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.models import Memory, MemoryQuerySet, Reservation
from memadmin.review.claims.queue import reserve
from memadmin.store.change import owner_transaction
from memadmin.store.conflicts.resolve import Answer, Question, answer_question, open_questions, question_of
from memadmin.store.plan import Plan

# A customer's questions come together, and the index of marked facts has this order.
ORDER = ("owner_id", "pk")
_CANDIDATES = 10


@dataclass(frozen=True)
class Applied:
    plan: Plan
    operation: UUID


def marked_facts(actor: Actor, owner_id: UUID | None = None) -> MemoryQuerySet:
    actor.require_staff()
    rows = open_questions(Memory.objects.visible_to(actor), actor.now()).select_related("owner")
    return rows.filter(owner=owner_id) if owner_id else rows


def get_question(actor: Actor, older_id: UUID) -> Question | None:
    older = marked_facts(actor).filter(pk=older_id).first()
    return question_of(older, current_policy()) if older else None


def reserve_next(actor: Actor, owner_id: UUID | None, after: Memory | None) -> UUID | None:
    """Reserve the next question that no colleague has open. Past the end it starts again from the top."""
    held = Reservation.objects.filter(memory=OuterRef("pk"), until__gt=actor.now())
    free = marked_facts(actor, owner_id).exclude(Exists(held.exclude(staff_id=actor.staff_id or 0)))
    querysets = [free]
    if after:
        later = Q(owner__gte=after.owner_id) & (Q(owner__gt=after.owner_id) | Q(pk__gt=after.pk))
        querysets = [free.filter(later), free.exclude(pk=after.pk)]
    for rows in querysets:
        for older in rows.order_by(*ORDER)[:_CANDIDATES]:
            if not actor.can_review or ((mine := reserve(actor, older)) and mine.staff_id == actor.staff_id):
                return older.pk
    return None


def answer(actor: Actor, older_id: UUID, choice: Answer, seen: str) -> Applied:
    actor.require_reviewer()
    with owner_transaction(actor, get_memory(actor, older_id).owner, choice.action) as change:
        plan = answer_question(change, older_id, choice, seen)
        Reservation.objects.filter(memory=older_id, handed_by=None).delete()
    return Applied(plan, change.operation)
