"""Anthropic's memory tool, kept in memadmin. Pass one to `tool_runner`."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from memadmin.client import calls
from memadmin.client.clients import AsyncClient, Client
from memadmin.client.shapes import Source, ToolResult

try:
    from anthropic.lib.tools import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool, ToolError
    from anthropic.types.beta import BetaCacheControlEphemeralParam
except ImportError as error:
    raise ImportError("MemoryTool needs Anthropic's SDK: pip install 'memadmin[anthropic]'") from error

_TRUSTED_TYPES = ("user", "system", "agent_vouched")
# The server's limits.
_REF_CHARS, _SENDER_CHARS, _URL_CHARS = 500, 320, 2_000


class _OneRun:
    def _begin(
        self, owner: str | None, run: str | None, audience: Sequence[str] | None, internal: bool | None
    ) -> None:
        self.owner, self.audience, self.internal = owner, audience, internal
        self.run = run or f"run-{uuid.uuid4().hex}"
        self.source = Source("agent_vouched")

    def mark_outside_content(self, source: str | Source = "tool") -> None:
        """Call it before the model reads a web page, an e-mail or the like. Later writes wait for review."""
        source = Source(source) if isinstance(source, str) else source
        if source.type in _TRUSTED_TYPES:
            self.source = Source("tool")  # Marked even if the caller swallows the error.
            raise ValueError(f"{source.type!r} is a trusted source. Name what was read, such as 'upload'.")
        self.source = replace(
            source,
            ref=_fitted(source.ref, _REF_CHARS),
            sender=_fitted(source.sender, _SENDER_CHARS),
            url=source.url if source.url == _fitted(source.url, _URL_CHARS) else None,
        )

    def _call_for(self, command: Any) -> calls.Call[ToolResult]:
        sent = command.to_dict() if hasattr(command, "to_dict") else command
        sent = sent if isinstance(sent, Mapping) else {}
        return calls.run_memory_tool(
            sent,
            owner=self.owner,
            run=self.run,
            source=self.source,
            audience=self.audience,
            internal=self.internal,
        )


def _fitted(text: str | None, limit: int) -> str | None:
    """Outsiders choose these, and one that the server refuses would fail every later command of the run."""
    if text is None:
        return None
    text = text.replace("\x00", "").encode(errors="replace").decode()
    return text if len(text) <= limit else _cut(text[: limit - 1])


def _cut(start: str) -> str:
    """At a separator, since half of a secret could escape redaction."""
    return start[: max(map(start.rfind, " /?&#")) + 1] + "…"


def _content(result: ToolResult) -> str:
    if result.is_error:
        raise ToolError(result.content)
    return result.content


class MemoryTool(_OneRun, BetaAbstractMemoryTool):
    """One run's view of one owner's pages. Make a new one for each conversation.

    It writes as `agent_vouched`: at once with a key that has the `vouch` scope, and as drafts with any other.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        owner: str | None = None,
        run: str | None = None,
        audience: Sequence[str] | None = None,
        internal: bool | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self.client = client or Client()
        self._begin(owner, run, audience, internal)

    def _forward(self, command: object) -> str:
        return _content(self.client.send(self._call_for(command)))

    def call(self, input: object) -> str:
        """The input goes as it came, so that the server can tell the model what is wrong with it."""
        return self._forward(input)

    view = create = str_replace = insert = delete = rename = _forward


class AsyncMemoryTool(_OneRun, BetaAsyncAbstractMemoryTool):
    """As `MemoryTool`, for `AsyncAnthropic`."""

    def __init__(
        self,
        client: AsyncClient | None = None,
        *,
        owner: str | None = None,
        run: str | None = None,
        audience: Sequence[str] | None = None,
        internal: bool | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self.client = client or AsyncClient()
        self._begin(owner, run, audience, internal)

    async def _forward(self, command: object) -> str:
        return _content(await self.client.send(self._call_for(command)))

    async def call(self, input: object) -> str:
        return await self._forward(input)

    view = create = str_replace = insert = delete = rename = _forward
