from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.schemas import ForOwner, ForReaders, MemoryOut, Moment, Name
from memadmin.conversations import operations
from memadmin.conversations.messages import MESSAGES_IN_A_CALL
from memadmin.core.enums import Outcome
from memadmin.models import ConversationStatus

router = Router()


class ConversationIn(ForReaders):
    messages: list[dict[str, Any]] = Field(
        description="As they were sent to OpenAI or Anthropic. Those that were sent here before are skipped.",
        examples=[[{"role": "user", "content": "I moved to Oslo."}]],
        json_schema_extra={"minItems": 1, "maxItems": MESSAGES_IN_A_CALL},
    )
    run: Name | None = Field(None, description="Without it, the run is recognised by its messages.")
    task: Name | None = None
    observed_at: Moment | None = Field(
        None, description="When the new messages were written. Now by default."
    )
    expires_at: Moment | None = Field(None, description="For each fact.")
    metadata: dict[str, Any] | None = Field(None, description="For each fact.")


class WrittenFact(BaseModel):
    id: str
    outcome: Outcome
    memory: MemoryOut | None = Field(description="Only for a key with `read`, and while agents can read it.")


class DiscardedFact(BaseModel):
    reason: str = Field(examples=["quote_not_found"])
    text: str | None = Field(description="Only for a key with `read`, and never of refused or erased text.")


class ConversationOut(BaseModel):
    id: str
    owner: str
    run: str
    status: ConversationStatus
    detail: str | None = Field(description="Why it waits, was stopped or failed.")
    messages: int = Field(description="Counted as transcript events.")
    new_messages: int
    written: list[WrittenFact]
    discarded: list[DiscardedFact]
    notices: list[str]
    received_at: datetime
    finished_at: datetime | None


@router.post("/conversations", response={202: ConversationOut})
def add_conversation(request: ApiRequest, body: ConversationIn) -> HttpResponse:
    """Keep a conversation as its run's transcript, and have it read for lasting facts. Needs `write`."""
    reply = operations.submit(
        request.auth,
        body.owner,
        body.messages,
        run=body.run,
        task=body.task or "",
        metadata=body.metadata,
        observed_at=body.observed_at,
        expires_at=body.expires_at,
        audience=body.audience,
        internal=bool(body.internal),
    )
    return json_response(reply, 202)


@router.get("/conversations/{id}", response=ConversationOut)
def get_conversation(request: ApiRequest, id: str, query: Query[ForOwner]) -> HttpResponse:
    """Whether it has been read, and what was written and discarded. Needs `write`; `owner` is optional."""
    return json_response(operations.get(request.auth, id, query.owner))
