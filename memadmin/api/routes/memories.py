from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field

from memadmin.agent import memories
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response, outcome_response
from memadmin.api.schemas import (
    ForOwner,
    MemoryList,
    MemoryOut,
    Moment,
    Name,
    SourceIn,
    WriteOut,
    documented_limit,
)
from memadmin.core import limits
from memadmin.core.enums import Kind, Mode
from memadmin.store.write.pipeline import Write

router = Router()


class MemoryIn(ForOwner):
    text: Annotated[str, documented_limit(limits.FACT_CHARS)]
    source: SourceIn
    subject: Name | None = Field(None, description="What the fact is about.")
    mode: Mode | None = Field(
        None,
        description="`replace`: it becomes the subject's only value. `add`: it stands beside the subject's "
        "other facts. `auto`: the judge decides whether it repeats, replaces or joins what is known. "
        "By default, the agent's setting.",
    )
    supersedes: str | None = Field(None, description="The id of a memory to replace, whatever its subject.")
    kind: Kind | None = Field(None, description="Semantic by default. A procedural one opens a proposal.")
    evidence: Annotated[str, documented_limit(limits.EVIDENCE_CHARS)] | None = None
    run: Name | None = None
    task: Name | None = None
    observed_at: Moment | None = None
    expires_at: Moment | None = None
    metadata: dict[str, Any] | None = None


class MemoryFilter(ForOwner):
    status: Literal["active", "claimed", "superseded", "rejected", "retracted", "expired", "all"] = "active"
    kind: Kind | None = None
    limit: int = memories.DEFAULT_ROWS
    cursor: str | None = None


class Answer(ForOwner):
    run: Name | None = None


# A bound key has nothing to put in these bodies.
_NO_ANSWER, _NO_OWNER = Answer(), ForOwner()


@router.post("/memories", response={200: WriteOut, 201: WriteOut, 202: WriteOut})
def write_memory(request: ApiRequest, body: MemoryIn) -> HttpResponse:
    """Put a fact through the write policy. Needs `write`, and `vouch` to name a trusted source."""
    write = Write(
        text=body.text,
        source=body.source.to_source(),
        subject=body.subject or "",
        supersedes=body.supersedes,
        mode=body.mode,
        kind=body.kind or Kind.SEMANTIC,
        evidence=body.evidence or "",
        run=body.run,
        task=body.task or "",
        observed_at=body.observed_at,
        expires_at=body.expires_at,
        metadata=body.metadata or {},
    )
    return outcome_response(memories.remember(request.auth, body.owner, write))


@router.get("/memories", response=MemoryList)
def list_memories(request: ApiRequest, query: Query[MemoryFilter]) -> HttpResponse:
    """Facts and pages, newest first. Needs `read`, and `privacy` for history."""
    return json_response(
        memories.list_memories(
            request.auth,
            query.owner,
            status=query.status,
            kind=query.kind,
            limit=query.limit,
            cursor=query.cursor,
        )
    )


@router.get("/memories/{memory_id}", response=MemoryOut)
def get_memory(request: ApiRequest, memory_id: str, query: Query[ForOwner]) -> HttpResponse:
    """Needs `read`, and `privacy` for a memory that agents no longer read."""
    return json_response(memories.get_memory(request.auth, query.owner, memory_id))


@router.post("/memories/{memory_id}/confirm", response=MemoryOut)
def confirm_claim(request: ApiRequest, memory_id: str, body: Answer = _NO_ANSWER) -> HttpResponse:
    """Relay that the owner says a claimed fact is true. Needs `vouch`."""
    return json_response(memories.confirm(request.auth, body.owner, memory_id, body.run))


@router.post("/memories/{memory_id}/deny", response=MemoryOut)
def deny_claim(request: ApiRequest, memory_id: str, body: Answer = _NO_ANSWER) -> HttpResponse:
    """Relay that the owner says a claimed fact is false. Needs `vouch`."""
    return json_response(memories.deny(request.auth, body.owner, memory_id, body.run))


@router.post("/memories/{memory_id}/retract", response=MemoryOut)
def retract_memory(request: ApiRequest, memory_id: str, body: ForOwner = _NO_OWNER) -> HttpResponse:
    """Withdraw a memory. It stays in the history. Needs `vouch`."""
    return json_response(memories.retract(request.auth, body.owner, memory_id))
