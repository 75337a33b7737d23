"""Turns the messages of OpenAI's, Anthropic's and the Vercel AI SDK's APIs into transcript events."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memadmin.agent.transcripts import Event
from memadmin.core import limits
from memadmin.core.errors import Invalid

MESSAGES_IN_A_CALL = 1_000
PARTS_IN_A_CALL = 5_000
MESSAGE_CHARS = 500_000

CUSTOMER, ASSISTANT, SYSTEM = "user", "assistant", "system"
# Every role from here on is outside text. The first two are read for facts, and are their source's type.
TOOL, DOCUMENT = "tool", "document"
# An image or a file, of which only a placeholder is kept.
ATTACHMENT = "attachment"
# What a memory tool gave back. Reading it would store the agent's own memories again.
MEMORY_TOOL = "memory_tool"

_ROLES = {
    "user": CUSTOMER,
    "human": CUSTOMER,
    "assistant": ASSISTANT,
    "ai": ASSISTANT,
    "system": SYSTEM,
    "developer": SYSTEM,
    "tool": TOOL,
    "function": TOOL,
}
_TEXT = ("text", "input_text", "output_text", "refusal")
_NOT_SAID = ("thinking", "redacted_thinking", "reasoning", "item_reference", "step-start", "mcp_list_tools")
_CALL = re.compile(r"(?:tool_use|[_-]call)$")
_RESULT = re.compile(r"(?:tool[_-]result|_call_output)$")
# The host runs these calls, and sends each result as an item of its own. The provider runs the others.
_HOST_CALLS = re.compile(r"(?:tool_use|tool[_-]call|function_call)$")
_CALL_IDS = ("tool_call_id", "tool_use_id", "toolCallId", "call_id", "id")
_MEMORY_TOOLS = re.compile(r"memor(?:y|ies)|memadmin|(?:^|[_.-])(?:recall|remember|transcripts)$", re.I)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_DEEPEST = 20


def parse_messages(messages: Sequence[Any], *, with_calls: bool = True) -> list[Event]:
    """In order. A message gives an event for each kind of text in it, and none for a model's reasoning."""
    if not 1 <= len(messages) <= MESSAGES_IN_A_CALL:
        raise Invalid(
            f"'messages' has {len(messages):,} items; send from 1 to {MESSAGES_IN_A_CALL:,} in one call. "
            "Of a longer conversation, send the latest."
        )
    parser, events = _Parser(with_calls), []
    for number, message in enumerate(messages):
        spoken: list[Event] = []
        for role, text in parser.message(message, f"messages.{number}"):
            if not text.strip():
                continue
            if spoken and spoken[-1].role == role and role in (CUSTOMER, ASSISTANT, SYSTEM):
                text = f"{spoken.pop().text}\n{text}"
            spoken.append(Event(role, text))
        for event in spoken:
            # Not refused, as one binary tool result would then block the rest of its conversation.
            events.append(Event(event.role, _UNSTORABLE.sub("\ufffd", event.text)))
            limits.check_text(f"messages.{number}.content", events[-1].text, MESSAGE_CHARS)
    return events


class _Parser:
    def __init__(self, with_calls: bool) -> None:
        self._with_calls = with_calls
        self._tool_names: dict[str, str] = {}
        self._parts = 0

    def message(self, message: Any, place: str) -> Iterator[tuple[str, str]]:
        if not isinstance(message, Mapping):
            raise Invalid(f"'{place}' must be an object with a 'role' and its 'content'.")
        named = message.get("role") or message.get("type")
        role = _ROLES.get(str(named).lower())
        if role is None:
            kind = str(named)
            if message.get("role") or not (kind in _NOT_SAID or "_" in kind or kind == "compaction"):
                raise Invalid(f"'{place}.role' must be user, assistant, system, developer, tool or function.")
            yield from self._part(message, ASSISTANT, place)  # An item of the Responses API.
            return
        content = message.get("content", message.get("parts"))
        if role == TOOL and not _holds_results(content):
            yield self._result(message, content)
        elif isinstance(content, str):
            yield role, content
        elif isinstance(content, list | Mapping):
            for number, part in enumerate(content if isinstance(content, list) else [content]):
                yield from self._part(part, role, f"{place}.content.{number}")
        elif content is not None or role != ASSISTANT:
            raise Invalid(f"'{place}.content' must be text, or a list of parts.")
        calls = message.get("tool_calls") or message.get("function_call") or []
        for call in calls if isinstance(calls, list) else [calls]:
            self._count_part()
            if isinstance(call, Mapping):
                yield self._call(call)

    def _count_part(self) -> None:
        self._parts += 1
        if self._parts > PARTS_IN_A_CALL:
            raise Invalid(
                f"'messages' has more than {PARTS_IN_A_CALL:,} parts. Send only the latest messages."
            )

    def _part(self, part: Any, role: str, place: str) -> Iterator[tuple[str, str]]:
        self._count_part()
        if isinstance(part, str):
            yield role, part
            return
        if not isinstance(part, Mapping):
            raise Invalid(f"'{place}' must be text, or an object with a 'type'.")
        kind = str(part.get("type", "text"))
        if kind in _TEXT:
            if not isinstance(text := part.get("text", part.get("refusal")), str):
                raise Invalid(f"'{place}.text' must be text.")
            yield role, text
        elif _RESULT.search(kind):
            yield self._result(part, _first(part, "content", "output", "result"))
        elif _CALL.search(kind) or kind.startswith(("tool-", "dynamic-tool")):
            yield self._call(part)
            if not _HOST_CALLS.search(kind):
                yield self._result(part, _first(part, "output", "outputs", "results"))
        elif kind in ("document", "search_result") and (text := _document_text(part)):
            yield DOCUMENT, text
        elif kind not in _NOT_SAID:
            yield ATTACHMENT, _placeholder(kind)

    def _call(self, call: Mapping[str, Any]) -> tuple[str, str]:
        inner = _first(call, "function", "custom")
        details = inner if isinstance(inner, Mapping) else call
        name = str(_first(details, "name", "toolName", "type") or "tool")
        self._tool_names[str(_first(call, *_CALL_IDS))] = name
        arguments = _as_text(_first(details, "arguments", "input", "args", "action"))
        return ASSISTANT, f"{name}({arguments})" if self._with_calls else ""

    def _result(self, holder: Mapping[str, Any], output: Any) -> tuple[str, str]:
        name = _first(holder, "name", "toolName") or self._tool_names.get(str(_first(holder, *_CALL_IDS)), "")
        if not (text := _as_text(output)).strip():
            return ATTACHMENT, "[tool output with no text]"
        return MEMORY_TOOL if _MEMORY_TOOLS.search(str(name)) else TOOL, text


def _first(holder: Mapping[str, Any], *names: str) -> Any:
    return next((holder[name] for name in names if holder.get(name) is not None), None)


def _holds_results(content: Any) -> bool:
    """The Vercel AI SDK puts several tools' results in one message."""
    return isinstance(content, list) and any(
        isinstance(part, Mapping) and part.get("type") == "tool-result" for part in content
    )


def _placeholder(kind: str) -> str:
    return next((f"[{name}]" for name in ("image", "audio", "video") if name in kind), "[file]")


def _document_text(part: Mapping[str, Any], depth: int = 0) -> str:
    source = part.get("source")
    if isinstance(source, Mapping):
        return _as_text(source.get("data") if source.get("type") == "text" else source.get("content"), depth)
    return _as_text(part.get("content"), depth)


def _as_text(value: Any, depth: int = 0) -> str:
    """A tool's input or output, which may be text, content parts or any JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if depth < _DEEPEST and isinstance(value, list):
        return "\n".join(_as_text(item, depth + 1) for item in value)
    if depth < _DEEPEST and isinstance(value, Mapping):
        kind = str(value.get("type"))
        if kind in (*_TEXT, "json", "content", "error-text", "error-json") and (
            inner := _first(value, "text", "value")
        ):
            return _as_text(inner, depth + 1)
        if kind in ("document", "search_result") and (text := _document_text(value, depth + 1)):
            return text
        if value.keys() & {"source", "data", "image_url", "file_data"} and re.search(
            "image|screenshot|audio|media|file|document", kind
        ):
            return _placeholder(kind)
        value = {name: item for name, item in value.items() if name != "encrypted_content"}
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        raise Invalid("'messages' holds a tool's input or output that is nested too deeply.") from None
