"""Deciding a claim, and undoing a decision, with the operations that the screens use."""

from typing import Annotated, Literal

from django.db import transaction
from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel, Field, StrictBool

from memadmin.access.lookups import get_memory, parse_id
from memadmin.access.staff import clean_email
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.review.claims import Edit, risks_of
from memadmin.api.review.schemas import DecidedOut, StepOut, steps_of
from memadmin.api.schemas import documented_limit
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.review.claims import assignment
from memadmin.review.claims.decide import (
    NOTE_CHARS,
    DecisionResult,
    approve_beside,
    approve_claim,
    reject_claim,
)
from memadmin.review.memories import accepted
from memadmin.review.sources.blocks import is_from_blocked
from memadmin.review.undo import undo_operation
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.write import ahead

router = Router()
Note = Annotated[str, documented_limit(NOTE_CHARS)]
_APPROVING = {"text", "subject", "evidence", "replace"}
# What each decision takes besides `seen`, `note` and `accept_risk`. Anything else would be lost, so it is refused.
_TAKES = {"approve": _APPROVING, "keep_both": _APPROVING, "reject": {"reason"}, "hand_over": {"to"}}


class DecisionIn(Edit):
    decision: Literal["approve", "keep_both", "reject", "ask", "unask", "hand_over"]
    seen: str | None = Field(None, description="From that decision's plan. The first three need it.")
    accept_risk: StrictBool = Field(False, description="The person was shown its `risks`, and approves.")
    reason: Note | None = Field(None, description="For `reject`. The owner can read it.")
    note: Note | None = Field(None, description="The owner can read it.")
    to: str | None = Field(None, description="For `hand_over`: a colleague's e-mail address.")


class UndoneOut(BaseModel):
    steps: list[StepOut]
    refusals: list[str] = Field(description="For each owner who could not be undone: why.")


@router.post("/claims/{memory_id}/decide", response=DecidedOut)
def decide_claim(request: ApiRequest, memory_id: str, body: DecisionIn) -> HttpResponse:
    """409 if it has been decided, or its plan has changed since `seen`: read it again."""
    actor, note = request.auth, body.note or ""
    actor.require_reviewer()
    for name in sorted(set().union(*_TAKES.values()) - _TAKES.get(body.decision, set())):
        if getattr(body, name) is not None:
            raise Invalid(f"'{name}' does not go with the decision '{body.decision}'. Leave it out.")
    if body.decision == "hand_over":
        assignment.hand_over(actor, memory_id, _colleague(actor, body.to or ""), note)
        return json_response(DecidedOut(operation=None, steps=[]))
    if body.decision in ("ask", "unask"):
        operation = assignment.ask_customer(actor, memory_id, body.decision == "ask", note)
        return json_response(DecidedOut(operation=operation, steps=[]))
    if not body.seen:
        raise Invalid(f"'seen' is missing. Read the claim, and send the one from its plan '{body.decision}'.")
    if accepted.awaits_a_person(get_memory(actor, memory_id), actor.now()):
        done = _decide_accepted(actor, memory_id, body, body.seen)
    elif body.decision == "reject":
        done = reject_claim(actor, memory_id, seen=body.seen, reason=body.reason or "", note=note)
    else:
        done = _approve(actor, memory_id, body, body.seen)
    return json_response(DecidedOut(operation=done.operation, steps=steps_of(done.applied)))


@router.post("/operations/{operation_id}/undo", response=UndoneOut)
def undo_decision(request: ApiRequest, operation_id: str) -> HttpResponse:
    """Undo your own decision or, as an admin, a colleague's. 409 if something has been built on it since."""
    undone = undo_operation(request.auth, [parse_id(operation_id, "There is no such decision to undo.")])
    return json_response(UndoneOut(steps=steps_of(undone.plan), refusals=[p.detail for p in undone.refusals]))


@ahead.outside_lock
@transaction.atomic
def _approve(actor: Actor, memory_id: str, body: DecisionIn, seen: str) -> DecisionResult:
    claim, typed, note = get_memory(actor, memory_id), body.rewording, body.note or ""
    risks = risks_of(get_claim_impact(claim, actor.now()), is_blocked=is_from_blocked(claim))
    if body.decision == "keep_both":
        done = approve_beside(actor, memory_id, seen=seen, picked_id=body.replace, rewording=typed, note=note)
    else:
        done = approve_claim(actor, memory_id, seen=seen, replacing=body.replace, rewording=typed, note=note)
    # Checked last and rolled back, so that a claim which has become risky since it was read gives 409.
    if risks and not body.accept_risk:
        raise Invalid(
            f"This claim is high-risk ({', '.join(risks)}). Show that to the person deciding, "
            "and send 'accept_risk': true if they approve."
        )
    return done


def _decide_accepted(actor: Actor, memory_id: str, body: DecisionIn, seen: str) -> DecisionResult:
    if body.decision == "reject":
        return accepted.reject_accepted(actor, memory_id, seen, body.note or "", body.reason or "")
    if body.decision != "approve" or body.rewording or body.replace:
        raise Conflict("A triage rule has accepted this, so it can only be approved as it is, or rejected.")
    return accepted.confirm_accepted(actor, memory_id, seen, body.note or "")


def _colleague(actor: Actor, email: str) -> int:
    found = assignment.colleagues(actor).filter(email=clean_email(email)).first() if email else None
    if found is None:
        raise Invalid("'to' must be the e-mail address of a colleague who is an active reviewer or admin.")
    return found.pk
