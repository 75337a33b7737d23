"""Notes on a claim, and handing it to a colleague or the customer."""

from uuid import UUID

from django.db.models import QuerySet

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Role, Status
from memadmin.core.errors import Invalid
from memadmin.core.limits import HANDED_FOR
from memadmin.models import NoteKind, Reservation, Staff
from memadmin.review.claims.decide import attach_note, check_open, decision_transaction
from memadmin.store import lifecycle
from memadmin.store.claim_impact import ClaimImpact, get_claim_impact
from memadmin.store.write import ahead


def colleagues(actor: Actor) -> QuerySet[Staff]:
    actor.require_staff()
    deciders = Staff.objects.filter(is_active=True, role__in=(Role.ADMIN, Role.REVIEWER))
    return deciders.exclude(pk=actor.staff_id or 0).order_by("name", "email")


def can_be_asked(impact: ClaimImpact) -> bool:
    """Agents are given neither drafts nor disputed rows. An internal note, or a change of readers, is for staff."""
    claim = impact.claim
    is_for_staff = claim.internal or any(row in impact.replaced for row in impact.other_readers)
    is_given = claim.status == Status.CLAIMED and not claim.is_page and not claim.restricted
    # One that is already with the customer can always be taken back.
    return is_given and (claim.asked_at is not None or not is_for_staff)


@ahead.outside_lock
def add_note(actor: Actor, memory_id: UUID | str, text: str) -> None:
    with decision_transaction(actor, memory_id, Action.CLAIM_NOTE) as (change, claim):
        attach_note(change, claim, NoteKind.NOTE, text)
        change.note(claim)


@ahead.outside_lock
def hand_over(actor: Actor, memory_id: UUID | str, staff_id: int, note: str = "") -> Staff:
    with decision_transaction(actor, memory_id, Action.CLAIM_HAND_OVER, note) as (change, claim):
        check_open(claim)
        colleague = colleagues(actor).filter(pk=staff_id).first()
        if colleague is None:
            raise Invalid("Choose a colleague who is an active reviewer or admin.")
        if not claim.queued:
            raise Invalid("This claim is with the customer. Put it back in the queue first.")
        terms = {"staff": colleague, "handed_by_id": actor.staff_id, "until": change.now + HANDED_FOR}
        Reservation.objects.update_or_create(
            memory=claim, defaults={"owner": change.owner, "by_rule": False, **terms}
        )
        change.note(claim, to=colleague.pk)
    return colleague


@ahead.outside_lock
def ask_customer(actor: Actor, memory_id: UUID | str, asked: bool = True, note: str = "") -> UUID:
    """Take a claim out of the queue for the agent to put to the owner, or put it back. Returns the operation."""
    action = Action.CLAIM_ASK if asked else Action.CLAIM_UNASK
    with decision_transaction(actor, memory_id, action, note) as (change, claim):
        check_open(claim)
        if not can_be_asked(get_claim_impact(claim, change.now)):
            raise Invalid(
                "Only a claimed fact that is not disputed can be put to the customer, "
                "and not one that is internal or would change who reads a fact."
            )
        lifecycle.set_asked(change, claim, asked)
    return change.operation
