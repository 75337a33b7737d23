from typing import Annotated

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from memadmin.agent import procedures
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response
from memadmin.api.schemas import ForOwner, Name, documented_limit
from memadmin.core import limits

router = Router()


class ProceduresIn(ForOwner):
    query: Annotated[str, documented_limit(limits.QUERY_CHARS)] | None = Field(
        None, description="The task at hand. With it, the best match comes first."
    )
    limit: int | None = Field(None, description="All of them by default.")


class ProcedureIn(ForOwner):
    run: Name | None = Field(None, description="Name it, so that its outcome counts for the procedure.")


class ProcedureSummary(BaseModel):
    name: str
    description: str = Field(description="When to use it.")
    shared: bool = Field(description="False if it is this owner's own.")
    version: int


class RankedProcedure(ProcedureSummary):
    score: float | None = Field(description="Null without a query. Comparable within one reply only.")


class ProceduresOut(BaseModel):
    items: list[RankedProcedure]
    paused: bool = Field(description="Remembering is paused for this owner, so their own are left out.")


class ProcedureOut(ProcedureSummary):
    body: str


@router.get("/procedures", response=ProceduresOut)
def list_procedures(request: ApiRequest, asked: Query[ProceduresIn]) -> HttpResponse:
    """The agent's shared procedures and the owner's, without their bodies. Needs `read`."""
    return json_response(
        procedures.list_procedures(request.auth, asked.owner, query=asked.query, limit=asked.limit)
    )


@router.get("/procedures/{name}", response=ProcedureOut)
def get_procedure(request: ApiRequest, name: str, query: Query[ProcedureIn]) -> HttpResponse:
    """One procedure with its body. The use is recorded. Needs `read`."""
    return json_response(procedures.get_procedure(request.auth, query.owner, name, run=query.run))
