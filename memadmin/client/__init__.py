"""The Python client. It imports neither Django nor any server code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memadmin.client.clients import AsyncClient, Client
from memadmin.client.compaction import Compacted, summary_prompt
from memadmin.client.errors import (
    ApiError,
    Conflict,
    ConnectionFailed,
    Erased,
    Forbidden,
    InstructionFromOutside,
    Invalid,
    MemadminError,
    NotFound,
    OwnerPaused,
    PreviouslyRejected,
    QueueFull,
    RateLimited,
    Refused,
    RuleFromOutside,
    SourceBlocked,
    TimedOut,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from memadmin.client.shapes import Context, Erasure, Memory, Proposal, Recalled, Source, Written

if TYPE_CHECKING:
    from memadmin.client.memory_tool import AsyncMemoryTool as AsyncMemoryTool
    from memadmin.client.memory_tool import MemoryTool as MemoryTool

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "Compacted",
    "Conflict",
    "ConnectionFailed",
    "Context",
    "Erased",
    "Erasure",
    "Forbidden",
    "InstructionFromOutside",
    "Invalid",
    "MemadminError",
    "Memory",
    "NotFound",
    "OwnerPaused",
    "PreviouslyRejected",
    "Proposal",
    "QueueFull",
    "RateLimited",
    "Recalled",
    "Refused",
    "RuleFromOutside",
    "Source",
    "SourceBlocked",
    "TimedOut",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Written",
    "summary_prompt",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The memory tool needs Anthropic's SDK, which is optional and slow to import."""
        if name in ("MemoryTool", "AsyncMemoryTool"):
            return getattr(import_module("memadmin.client.memory_tool"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
