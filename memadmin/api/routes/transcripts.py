from datetime import datetime
from typing import Annotated

from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel, Field, StrictInt

from memadmin.agent import transcripts
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.schemas import ForOwner, ForReaders, Input, Moment, Name, documented_limit
from memadmin.core import limits

router = Router()


class EventIn(Input):
    role: str = Field(description="Such as user, assistant, system or tool.", examples=["user"])
    text: Annotated[str, documented_limit(transcripts.EVENT_CHARS)]
    at: Moment | None = None


class TranscriptIn(ForReaders):
    run: Name
    task: Name | None = None
    events: list[EventIn] = Field(json_schema_extra={"minItems": 1, "maxItems": transcripts.EVENTS_IN_A_CALL})


class TranscriptOut(BaseModel):
    run: str
    appended: int
    total: int = Field(description="The position of the run's last event.")
    expires_at: datetime
    notices: list[str]


class TranscriptSearchIn(ForOwner):
    query: Annotated[str, documented_limit(limits.QUERY_CHARS)]
    limit: StrictInt | None = Field(None, description=f"{transcripts.DEFAULT_RESULTS} by default.")
    run: Name | None = Field(None, description="Search only this run.")
    for_run: Name | None = Field(
        None, description="The run that will read the result, so that triage knows what it was given."
    )


class EventOut(BaseModel):
    id: str
    run: str
    agent: str | None
    position: int
    role: str
    text: str = Field(description="The stretch that matched best.")
    truncated: bool
    at: datetime
    score: float
    label: str = Field(description="Show it wherever the text goes.")


class TranscriptSearchOut(BaseModel):
    events: list[EventOut]
    notice: str
    paused: bool


@router.post("/transcripts", response={201: TranscriptOut})
def append_transcript(request: ApiRequest, body: TranscriptIn) -> HttpResponse:
    """Append raw events to a run's transcript. They are redacted, and never recalled. Needs `write`."""
    events = [transcripts.Event(event.role, event.text, event.at) for event in body.events]
    stored = transcripts.append(
        request.auth,
        body.owner,
        body.run,
        events,
        body.task or "",
        audience=body.audience,
        internal=bool(body.internal),
    )
    return json_response(stored, 201)


@router.post("/transcripts/search", response=TranscriptSearchOut)
def search_transcripts(request: ApiRequest, body: TranscriptSearchIn) -> HttpResponse:
    """The owner's raw events that best match a query, labelled as raw history. Needs `read`."""
    limit = transcripts.DEFAULT_RESULTS if body.limit is None else body.limit
    found = transcripts.search(
        request.auth, body.owner, body.query, limit=limit, run=body.run, for_run=body.for_run
    )
    return json_response(found)
