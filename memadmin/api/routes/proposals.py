from datetime import datetime
from typing import Annotated

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictBool

from memadmin.agent import proposals
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response, outcome_response
from memadmin.api.schemas import ForOwner, Name, SourceIn, documented_limit
from memadmin.core.enums import Outcome
from memadmin.models import ProposalStatus
from memadmin.rules.propose import REASON_CHARS

router = Router()


class ProposalIn(ForOwner):
    source: SourceIn
    reason: Annotated[str, documented_limit(REASON_CHARS)]
    shared: StrictBool | None = Field(
        None, description="For the shared playbook, although it names an owner."
    )
    run: Name | None = None
    append: str | None = Field(None, description="Lines for the end of the playbook.")
    old: str | None = Field(None, description="Text that occurs exactly once in the playbook.")
    new: str | None = Field(None, description="What replaces `old`. Empty removes it.")
    procedure: str | None = Field(
        None, description="The name of a procedure to propose or change, instead of the playbook."
    )
    description: str | None = Field(None, description="One line on when to use the procedure.")
    body: str | None = Field(
        None, description="The procedure's whole body. A new one needs `description` too."
    )


class Decision(BaseModel):
    at: datetime
    reason: str | None = Field(description="Why an admin rejected it.")
    edited: bool = Field(description="An admin reworded it. The diff shows what went in.")
    version: int | None = Field(description="The playbook version that it became.")


class ProposalOut(BaseModel):
    id: str
    status: ProposalStatus
    diff: str = Field(description="A unified diff against `base_version`.")
    owner: str | None
    shared: bool
    procedure: str | None = Field(description="Null if it is for the playbook.")
    run: str | None
    reason: str
    base_version: int
    repeats: int
    created_at: datetime
    decision: Decision | None
    review_url: str


class ProposedOut(BaseModel):
    outcome: Outcome
    proposal: ProposalOut
    notices: list[str]


@router.post("/proposals", response={202: ProposedOut})
def propose_rule(request: ApiRequest, body: ProposalIn) -> HttpResponse:
    """Ask for a change to the owner's playbook or procedure or, with no owner, to a shared one. Needs `write`."""
    proposal = proposals.propose(
        request.auth,
        source=body.source.to_source(),
        reason=body.reason,
        owner=body.owner,
        shared=bool(body.shared),
        run=body.run,
        append=body.append,
        old=body.old,
        new=body.new,
        procedure=body.procedure,
        description=body.description,
        body=body.body,
    )
    return outcome_response(proposals.proposed_reply(proposal))


@router.get("/proposals/{proposal_id}", response=ProposalOut)
def get_proposal(request: ApiRequest, proposal_id: str, query: Query[ForOwner]) -> HttpResponse:
    """A proposal of this agent, with its decision. Name its owner, if it had one. Needs `read`."""
    return json_response(proposals.get_proposal(request.auth, query.owner, proposal_id))
