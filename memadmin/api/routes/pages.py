"""Pages, and the memory tool that edits them."""

from typing import Any

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from memadmin.agent import memories, memory_tool, pages
from memadmin.api.auth import ApiRequest
from memadmin.api.responses import json_response, outcome_response
from memadmin.api.schemas import ForOwner, ForReaders, MemoryList, Name, SourceIn, WriteOut

router = Router(tags=["Pages"])


class ToolCall(ForReaders):
    run: Name = Field(description="The host's name for this conversation or job.")
    source: SourceIn
    input: dict[str, Any] = Field(
        description="The model's tool input, as it came.", examples=[{"command": "view", "path": "/memories"}]
    )


class ToolResult(BaseModel):
    content: str
    is_error: bool


class PageQuery(ForOwner):
    limit: int = memories.DEFAULT_ROWS
    cursor: str | None = None


class PageIn(ForReaders):
    path: str = Field(examples=["/memories/preferences.md"])
    text: str = Field(description="The whole page. It may be empty.")
    source: SourceIn
    run: Name
    if_sha256: str | None = Field(
        None,
        pattern=r"^([0-9a-fA-F]{64})?$",
        description="The SHA-256 of the UTF-8 text that this replaces, or empty if there must be no page yet.",
    )


@router.post("/memory-tool", response=ToolResult, summary="Run a memory tool command")
def run_memory_tool(request: ApiRequest, body: ToolCall) -> HttpResponse:
    """Needs `read`, and `write` for all but `view`. Whatever the model should read comes with status 200."""
    result = memory_tool.run_command(
        request.auth,
        owner=body.owner,
        run=body.run,
        source=body.source.to_source(),
        input=body.input,
        audience=body.audience,
        internal=body.internal,
    )
    return json_response(result._asdict())


@router.get("/pages", response=MemoryList, summary="List the active pages")
def list_pages(request: ApiRequest, query: Query[PageQuery]) -> HttpResponse:
    """Needs `read`. Each page comes with its text."""
    found = memories.list_memories(
        request.auth, query.owner, pages_only=True, limit=query.limit, cursor=query.cursor
    )
    return json_response(found)


@router.put("/pages", response={200: WriteOut, 201: WriteOut}, summary="Write a whole page")
def put_page(request: ApiRequest, body: PageIn) -> HttpResponse:
    """Needs `write`. An untrusted write is a draft. A failed `if_sha256` gives 409."""
    written = pages.put_page(
        request.auth,
        owner=body.owner,
        path=body.path,
        text=body.text,
        source=body.source.to_source(),
        run=body.run,
        if_sha256=body.if_sha256,
        audience=body.audience,
        internal=body.internal,
    )
    return outcome_response(written)
