from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictFloat, StrictInt

from memadmin.agent import memories, values
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response, outcome_response
from memadmin.api.schemas import (
    ForOwner,
    ForReaders,
    Moment,
    Name,
    OwnKey,
    SourceIn,
    WriteOut,
    documented_limit,
)
from memadmin.core import limits
from memadmin.store.write.pipeline import Write

router = Router()


class ForKey(ForOwner):
    key: OwnKey


class ValueIn(ForKey, ForReaders):
    value: dict[str, Any] = Field(description="Staff review it as lines of text. At most 8 KiB.")
    source: SourceIn
    subject: Name | None = Field(None, description="Shown beside it. It replaces nothing.")
    run: Name | None = None
    expires_at: Moment | None = None


class ValueQuery(ForKey):
    run: Name | None = Field(
        None, description="A value that waits for review is given to the run that wrote it."
    )


class ForPrefix(ForOwner):
    prefix: OwnKey | None = Field(None, description="Only keys that start with this.")


class ValueSearchIn(ForPrefix):
    query: Annotated[str, documented_limit(limits.QUERY_CHARS)] | None = None
    filter: dict[str, Any] | None = Field(
        None,
        description="Fields that the value must have. Takes `$eq`, `$ne`, `$gt`, `$gte`, `$lt` and `$lte`.",
    )
    min_relevance: StrictFloat | None = Field(
        None, description="From 0 to 1. With a query, leave out what is less relevant or does not match."
    )
    limit: StrictInt = 10
    offset: StrictInt = 0
    run: Name | None = None


class ValueOut(BaseModel):
    id: str = Field(description="Of the memory. Each version has its own.")
    key: str
    value: dict[str, Any]
    status: Literal["active", "claimed"]
    written_at: datetime
    score: float | None = Field(description="Set if it matches the query.")
    relevance: float | None = Field(description="From 0 to 1, as in a recall. Set if it matches the query.")


class ValueList(BaseModel):
    items: list[ValueOut]
    paused: bool


class KeyList(BaseModel):
    keys: list[str]


class ValueDeleted(BaseModel):
    retracted: int


@router.put("/values", response={200: WriteOut, 201: WriteOut})
def put_value(request: ApiRequest, body: ValueIn) -> HttpResponse:
    """Put a JSON object through the write policy, as the fact with this `key`. Needs `write`."""
    limits.check_text("key", body.key, limits.KEY_CHARS, required=True)
    write = Write(
        text="",
        key=body.key,
        value=body.value,
        source=body.source.to_source(),
        subject=body.subject or "",
        run=body.run,
        expires_at=body.expires_at,
        audience=body.audience,
        internal=body.internal,
    )
    return outcome_response(memories.remember(request.auth, body.owner, write))


@router.get("/values", response=ValueList)
def get_value(request: ApiRequest, query: Query[ValueQuery]) -> HttpResponse:
    """What was written with this `key`: one item, or none. Needs `read`."""
    return json_response(values.get_value(request.auth, query.owner, query.key, query.run))


@router.delete("/values", response=ValueDeleted)
def delete_value(request: ApiRequest, query: Query[ForKey]) -> HttpResponse:
    """Retract a key's value and your own claims on it. Needs `write`, and `vouch` if a value is active."""
    return json_response({"retracted": values.delete_value(request.auth, query.owner, query.key)})


@router.post("/values/search", response=ValueList)
def search_values(request: ApiRequest, body: ValueSearchIn) -> HttpResponse:
    """Active values. Those that match the query come first. Needs `read`."""
    return json_response(
        values.search_values(
            request.auth,
            body.owner,
            prefix=body.prefix or "",
            query=body.query or "",
            where=body.filter,
            min_relevance=body.min_relevance or 0,
            limit=body.limit,
            offset=body.offset,
            run=body.run,
        )
    )


@router.get("/values/keys", response=KeyList)
def list_keys(request: ApiRequest, query: Query[ForPrefix]) -> HttpResponse:
    """The keys that have an active value, sorted. Needs `read`."""
    return json_response({"keys": values.list_keys(request.auth, query.owner, query.prefix or "")})
