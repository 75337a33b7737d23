from typing import Annotated
from uuid import UUID

from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel, Field

from memadmin.agent import feedback
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.schemas import ForOwner, Name, documented_limit
from memadmin.core import limits
from memadmin.models import RunOutcome

router = Router()


class FeedbackIn(ForOwner):
    run: Name
    outcome: RunOutcome
    comment: Annotated[str, documented_limit(limits.COMMENT_CHARS)] | None = Field(
        None, description="For staff. It is redacted, and never given to a model."
    )
    memories: list[UUID] | None = Field(
        None, description=f"The ids of up to {limits.LIST_ROWS} memories that the feedback is about."
    )


class FeedbackOut(BaseModel):
    run: str
    outcome: RunOutcome
    review_url: str = Field(description="The page where staff see what the run was given.")
    notices: list[str]


@router.post("/feedback", response={201: FeedbackOut})
def send_feedback(request: ApiRequest, body: FeedbackIn) -> HttpResponse:
    """Say how a run turned out. It replaces an earlier report, and changes no memory. Needs `write`."""
    reply = feedback.report(
        request.auth, body.owner, body.run, body.outcome, comment=body.comment, memories=body.memories
    )
    return json_response(reply, 201)
