"""Hands one request to the official SDK. Stateless, with JSON replies, so it needs no ASGI server."""

from collections.abc import MutableMapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import anyio
from asgiref.sync import async_to_sync, sync_to_async
from django.http import HttpRequest, HttpResponse
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from memadmin.mcp.auth import Caller
from memadmin.mcp.tools import TOOLS, Tool, call_tool

_INSTRUCTIONS = (
    "Long-term memory about the user. Call get_context at the start, recall before asking for something "
    "that you may already know, and remember what will matter later. People review what is stored."
)
# Not the key, which the SDK has no use for.
_PASSED_HEADERS = ("accept", "content-type", "mcp-")


@dataclass
class _Visit:
    caller: Caller
    # The SDK would log a crash with its message, and show that to the model. Django's handler does neither.
    crash: Exception | None = None


def handle_request(request: HttpRequest, caller: Caller) -> HttpResponse:
    visit = _Visit(caller)
    response = async_to_sync(_exchange)(request, visit)
    if visit.crash:
        raise visit.crash
    return response


async def _exchange(request: HttpRequest, visit: _Visit) -> HttpResponse:
    headers = [
        (name.lower().encode("latin-1"), value.encode("latin-1"))
        for name, value in request.headers.items()
        if name.lower().startswith(_PASSED_HEADERS)
    ]
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/mcp",
        "query_string": b"",
        "headers": headers,
        "visit": visit,
    }
    unread = [{"type": "http.request", "body": request.body}]
    response = HttpResponse(content_type="application/json")

    async def receive() -> Any:
        return unread.pop() if unread else await anyio.sleep_forever()

    async def send(message: MutableMapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            response.status_code = message["status"]
            for name, value in message["headers"]:
                response[name.decode("latin-1")] = value.decode("latin-1")
        else:
            response.write(message.get("body", b""))

    manager = StreamableHTTPSessionManager(_server(), json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
    return response


@cache
def _server() -> Server[Any]:
    return Server(
        "memadmin",
        version="1",
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )


async def _list_tools(context: Any, _params: object) -> types.ListToolsResult:
    scopes = context.request.scope["visit"].caller.actor.scopes
    return types.ListToolsResult(tools=[_described(tool) for tool in TOOLS.values() if tool.scope in scopes])


async def _call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    visit: _Visit = context.request.scope["visit"]
    try:
        content, is_error = await sync_to_async(call_tool)(visit.caller, params.name, params.arguments or {})
    except Exception as error:
        visit.crash, content, is_error = error, "", True
    text = content.encode(errors="replace").decode()
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)


@cache
def _described(tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    # Plain types with no `anyOf`, which some models' APIs refuse.
    properties = {
        name: field.get("anyOf", [{}])[0]
        | {k: v for k, v in field.items() if k not in ("anyOf", "title", "default")}
        for name, field in schema["properties"].items()
    }
    return types.Tool(
        name=tool.name,
        description=" ".join(schema["description"].split()),
        input_schema={"type": "object", "properties": properties, "required": schema.get("required", [])},
        annotations=types.ToolAnnotations(read_only_hint=tool.only_reads, open_world_hint=False),
    )
