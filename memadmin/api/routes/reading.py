from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictFloat, StrictInt

from memadmin.agent import memories
from memadmin.agent import recall as agent_recall
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.routes.procedures import ProcedureSummary
from memadmin.api.schemas import ForOwner, MemoryOut, Moment, Name, documented_limit
from memadmin.core import limits
from memadmin.recall.filters import Filters

router = Router()
Paused = Annotated[
    bool, Field(description="Remembering is paused for this owner, so nothing of theirs is given.")
]


class RecallIn(ForOwner):
    query: Annotated[str, documented_limit(limits.QUERY_CHARS)]
    limit: StrictInt | None = Field(None, description=f"{agent_recall.DEFAULT_RESULTS} by default.")
    run: Name | None = None
    min_relevance: StrictFloat | None = Field(
        None, description="From 0 to 1. Leave out what is less relevant."
    )
    kind: Literal["semantic", "episodic"] | None = Field(None, description="Only memories of this kind.")
    subject: Name | None = Field(None, description="Only those with this subject, in any case.")
    since: Moment | None = Field(None, description="Only those that were observed at or after this time.")
    until: Moment | None = Field(None, description="Only those that were observed at or before this time.")
    metadata: dict[str, Any] | None = Field(
        None,
        description="Fields that their metadata must have. Takes `$eq`, `$ne`, `$gt`, `$gte`, `$lt` and `$lte`.",
    )


class RelevantMemory(MemoryOut):
    relevance: float = Field(
        description="How well it answers the query, from 0 to 1. Comparable between queries."
    )


class Recalled(RelevantMemory):
    score: float = Field(description="Comparable within one reply only.")
    passage: str | None = Field(description="For a page: the stretch that matched best.")


class RecallOut(BaseModel):
    memories: list[Recalled]
    claims: list[RelevantMemory]
    paused: Paused


class ContextIn(ForOwner):
    run: Name | None = None
    task: Name | None = None
    dates: bool = Field(False, description="Give each fact in `text` the date on which it was observed.")


class Rules(BaseModel):
    shared: str
    owner: str


class IndexOut(BaseModel):
    text: str
    lines_total: int
    lines_loaded: int
    bytes_total: int
    bytes_loaded: int
    truncated: bool


class ContextOut(BaseModel):
    text: str = Field(description="Ready for a system prompt. It holds no claim and no note from outside.")
    rules: Rules
    index: IndexOut
    procedures: list[ProcedureSummary] = Field(
        default_factory=list, description="Those that `text` lists. Absent if the agent has none."
    )
    procedures_total: int = Field(0, description="More than are listed, if the budget cut the list.")
    notes: list[MemoryOut]
    claims: list[MemoryOut]
    paused: Paused


class TaskIn(ForOwner):
    task: Name


class TaskOut(BaseModel):
    expired: int


@router.post("/recall", response=RecallOut)
def recall(request: ApiRequest, body: RecallIn) -> HttpResponse:
    """The owner's best active memories for a query, and labelled claims beside them. Needs `read`."""
    return json_response(
        agent_recall.recall(
            request.auth,
            body.owner,
            body.query,
            limit=agent_recall.DEFAULT_RESULTS if body.limit is None else body.limit,
            min_relevance=body.min_relevance or 0,
            only=Filters(body.kind, body.subject, body.since, body.until, body.metadata or None),
            run=body.run,
        )
    )


@router.get("/context", response=ContextOut)
def get_context(request: ApiRequest, query: Query[ContextIn]) -> HttpResponse:
    """What a run loads at its start: rules, the index, and its task's notes. Needs `read`."""
    return json_response(
        agent_recall.load_context(
            request.auth, query.owner, run=query.run, task=query.task, dates=query.dates
        )
    )


@router.post("/tasks/end", response=TaskOut)
def end_task(request: ApiRequest, body: TaskIn) -> HttpResponse:
    """Expire a task's working notes. Needs `write`."""
    return json_response({"expired": memories.end_task(request.auth, body.owner, body.task)})
