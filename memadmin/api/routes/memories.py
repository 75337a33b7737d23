from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from memadmin.agent import memories
from memadmin.api.auth import ApiRequest
from memadmin.api.parsing import describe_errors
from memadmin.api.responses import OUTCOME_STATUS, json_response, outcome_response, problem_body
from memadmin.api.schemas import (
    ForOwner,
    ForReaders,
    MemoryList,
    MemoryOut,
    Moment,
    Name,
    OwnKey,
    ProblemOut,
    Reference,
    SourceIn,
    WriteOut,
    documented_limit,
)
from memadmin.core import limits
from memadmin.core.enums import Kind, Mode
from memadmin.core.errors import Invalid, Problem
from memadmin.store.write.pipeline import Write

router = Router()


class MemoryIn(ForReaders):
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
    key: OwnKey | None = Field(
        None, description="Your own name for the fact. It replaces what has this key, and nothing else."
    )

    def to_write(self) -> Write:
        return Write(
            text=self.text,
            source=self.source.to_source(),
            subject=self.subject or "",
            supersedes=self.supersedes,
            key=self.key or "",
            mode=self.mode,
            kind=self.kind or Kind.SEMANTIC,
            evidence=self.evidence or "",
            run=self.run,
            task=self.task or "",
            observed_at=self.observed_at,
            expires_at=self.expires_at,
            metadata=self.metadata or {},
            audience=self.audience,
            internal=self.internal,
        )


def _or_problem(given: object, validate: ValidatorFunctionWrapHandler) -> object:
    """One bad write must not refuse the others."""
    if not isinstance(given, dict):
        return Invalid("A write must be a JSON object.")
    try:
        return validate(given)
    except ValidationError as error:
        return Invalid(describe_errors([{**e, "loc": ("body", "", *e["loc"])} for e in error.errors()]))


class BatchIn(ForOwner):
    writes: list[Annotated[MemoryIn, WrapValidator(_or_problem)]] = Field(
        min_length=1, max_length=limits.BATCH_WRITES, description="One that names no owner is for `owner`."
    )

    def owner_of(self, write: MemoryIn) -> str | None:
        """A blank id is the caller's mistake, and must not file one person's fact under another."""
        return self.owner if write.owner is None else write.owner

    @property
    def owners(self) -> set[str | None]:
        return {self.owner_of(each) for each in self.writes if isinstance(each, MemoryIn)}


class BatchResult(BaseModel):
    status: int = Field(description="What this write alone would have been answered with.")
    outcome: Literal["stored", "claimed", "repeated", "proposed", "refused"]
    memory: MemoryOut | None
    proposal: dict[str, Any] | None
    replaced: list[Reference]
    conflicts: list[Reference]
    notices: list[str]
    error: ProblemOut | None = Field(description="Why it was refused.")


class BatchOut(BaseModel):
    results: list[BatchResult]


class ForRun(ForOwner):
    for_run: Name | None = Field(
        None, description="The run that will read the result, so that triage knows what it was given."
    )


class MemoryFilter(ForRun):
    status: Literal["active", "claimed", "superseded", "rejected", "retracted", "expired", "all"] = "active"
    kind: Kind | None = None
    key: OwnKey | None = None
    limit: int = memories.DEFAULT_ROWS
    cursor: str | None = None


class Answer(ForOwner):
    run: Name | None = None


# A bound key has nothing to put in these bodies.
_NO_ANSWER, _NO_OWNER = Answer(), ForOwner()


@router.post("/memories", response={200: WriteOut, 201: WriteOut, 202: WriteOut})
def write_memory(request: ApiRequest, body: MemoryIn) -> HttpResponse:
    """Put a fact through the write policy. Needs `write`, and `vouch` to name a trusted source."""
    return outcome_response(memories.remember(request.auth, body.owner, body.to_write()))


@router.post("/memories/batch", response=BatchOut)
def write_memories(request: ApiRequest, body: BatchIn) -> HttpResponse:
    """Up to 200 writes, as if sent one by one. Each has its own outcome. Needs `write`."""
    writes = [
        (body.owner_of(each), each.to_write()) if isinstance(each, MemoryIn) else each for each in body.writes
    ]
    return json_response({"results": [*map(_batch_result, memories.remember_many(request.auth, writes))]})


def _batch_result(reply: dict[str, Any] | Problem) -> dict[str, Any]:
    if not isinstance(reply, Problem):
        return {"status": OUTCOME_STATUS[reply["outcome"]], **reply, "error": None}
    nothing: dict[str, Any] = {
        "memory": None,
        "proposal": None,
        "replaced": [],
        "conflicts": [],
        "notices": [],
    }
    return {"status": reply.status, "outcome": "refused", **nothing, "error": problem_body(reply)}


@router.get("/memories", response=MemoryList)
def list_memories(request: ApiRequest, query: Query[MemoryFilter]) -> HttpResponse:
    """Facts and pages, newest first. Needs `read`, and `privacy` for history."""
    return json_response(
        memories.list_memories(
            request.auth,
            query.owner,
            status=query.status,
            kind=query.kind,
            key=query.key,
            limit=query.limit,
            cursor=query.cursor,
            for_run=query.for_run,
        )
    )


@router.get("/memories/{memory_id}", response=MemoryOut)
def get_memory(request: ApiRequest, memory_id: str, query: Query[ForRun]) -> HttpResponse:
    """Needs `read`, and `privacy` for a memory that agents no longer read."""
    return json_response(memories.get_memory(request.auth, query.owner, memory_id, query.for_run))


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
