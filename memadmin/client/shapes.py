"""What calls take and give. Fields that a newer server adds are ignored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict

Kind = Literal["semantic", "episodic", "working", "procedural"]
Status = Literal["active", "claimed", "superseded", "rejected", "retracted", "expired"]


@dataclass(frozen=True, slots=True)
class Source:
    """Where text came from. `ref` names one message or document; `url` is where staff can open it."""

    type: str
    ref: str | None = None
    sender: str | None = None
    url: str | None = None


class Event(TypedDict):
    role: str
    text: str
    at: NotRequired[datetime]


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Provenance(Reply):
    type: str
    ref: str | None
    sender: str | None
    url: str | None
    trusted: bool
    named_type: str | None


class Memory(Reply):
    id: str
    owner: str
    kind: Kind
    subject: str | None
    path: str | None
    text: str
    status: Status
    label: str | None
    ask_owner: bool
    source: Provenance
    agent: str | None
    run: str | None
    task: str | None
    observed_at: datetime
    written_at: datetime
    confirmed_at: datetime | None
    expires_at: datetime | None
    supersedes: str | None
    repeats: int
    pinned: bool
    metadata: dict[str, Any]
    review_url: str
    outdated_by: str | None = None
    accepted_by: str | None = None
    key: str | None = None
    audience: list[str] | None = None
    internal: bool = False


class MemoryList(Reply):
    items: list[Memory]
    next_cursor: str | None
    total: int


class Decision(Reply):
    at: datetime
    reason: str | None
    edited: bool
    version: int | None


class Proposal(Reply):
    id: str
    status: str
    diff: str
    owner: str | None
    shared: bool
    run: str | None
    reason: str
    base_version: int
    repeats: int
    created_at: datetime
    decision: Decision | None
    review_url: str
    procedure: str | None = None


class Proposed(Reply):
    outcome: str
    proposal: Proposal
    notices: list[str]


class Reference(Reply):
    id: str
    text: str | None


class Written(Reply):
    outcome: Literal["stored", "claimed", "repeated", "proposed"]
    memory: Memory | None
    proposal: Proposal | None
    notices: list[str]
    replaced: list[Reference] = []
    conflicts: list[Reference] = []


class Refusal(Reply):
    code: str
    detail: str


class BatchResult(Reply):
    status: int
    outcome: Literal["stored", "claimed", "repeated", "proposed", "refused"]
    memory: Memory | None
    proposal: Proposal | None
    replaced: list[Reference]
    conflicts: list[Reference]
    notices: list[str]
    error: Refusal | None


class Batch(Reply):
    results: list[BatchResult]


class Value(Reply):
    id: str
    key: str
    value: dict[str, Any]
    status: Literal["active", "claimed"]
    written_at: datetime
    score: float | None
    relevance: float | None = None


class ValueList(Reply):
    items: list[Value]
    paused: bool


class KeyList(Reply):
    keys: list[str]


class ValueDeleted(Reply):
    retracted: int


class RelevantMemory(Memory):
    # None from a server that is older than this client.
    relevance: float | None = None

    def __eq__(self, other: object) -> bool:
        """A recalled claim is the same claim, whatever the query."""
        return isinstance(other, Memory) and all(
            getattr(self, name) == getattr(other, name) for name in Memory.model_fields
        )


class Hit(Memory):
    relevance: float | None = None
    score: float
    passage: str | None


class Recalled(Reply):
    memories: list[Hit]
    claims: list[RelevantMemory]
    paused: bool


class Rules(Reply):
    shared: str
    owner: str


class Index(Reply):
    text: str
    lines_total: int
    lines_loaded: int
    bytes_total: int
    bytes_loaded: int
    truncated: bool


class ProcedureSummary(Reply):
    name: str
    description: str
    shared: bool
    version: int


class Procedure(ProcedureSummary):
    body: str


class RankedProcedure(ProcedureSummary):
    score: float | None


class ProcedureList(Reply):
    items: list[RankedProcedure]
    paused: bool


class Context(Reply):
    text: str
    rules: Rules
    procedures: list[ProcedureSummary] = []
    procedures_total: int = 0
    index: Index
    notes: list[Memory]
    claims: list[Memory]
    paused: bool


class ToolResult(Reply):
    content: str
    is_error: bool


class TaskEnded(Reply):
    expired: int


class Appended(Reply):
    run: str
    appended: int
    total: int
    expires_at: datetime
    notices: list[str]


class Feedback(Reply):
    run: str
    outcome: str
    review_url: str
    notices: list[str]


class WrittenFact(Reply):
    id: str
    outcome: str
    memory: Memory | None


class DiscardedFact(Reply):
    reason: str
    text: str | None


class Conversation(Reply):
    id: str
    owner: str
    run: str
    # One of waiting, done, kept, stopped and failed.
    status: str
    detail: str | None
    messages: int
    new_messages: int
    written: list[WrittenFact]
    discarded: list[DiscardedFact]
    notices: list[str]
    received_at: datetime
    finished_at: datetime | None


class FoundEvent(Reply):
    id: str
    run: str
    agent: str | None
    position: int
    role: str
    text: str
    truncated: bool
    at: datetime
    score: float
    label: str


class FoundEvents(Reply):
    events: list[FoundEvent]
    notice: str
    paused: bool


class Owner(Reply):
    id: str
    owner: str
    name: str | None
    email: str | None
    paused: bool
    created_at: datetime
    review_url: str


class Merged(Reply):
    id: str
    owner: str
    ids: list[str]
    merged: bool
    memories: int
    questions: int
    keys_suspended: int
    paused: bool
    review_url: str


class PortalLink(Reply):
    url: str
    expires_at: datetime


class SystemState(Reply):
    name: str
    state: str
    due_at: datetime
    acknowledged_at: datetime | None


class Erasure(Reply):
    id: str
    scope: str
    status: Literal["pending", "held", "completed", "withdrawn"]
    counts: dict[str, int]
    requested_at: datetime
    requested_by: str
    due_at: datetime
    hold_reason: str | None
    erased_at: datetime | None
    erased_by: str | None
    completed_at: datetime | None
    stop_remembering: bool
    mentions_left: int
    owners_left: int = 0
    rules_awaiting_review: int
    systems: list[SystemState] = []
    receipt_url: str | None


class Revisions(Reply):
    owner: str
    revisions: dict[str, str]
    erasures: list[str] = []


class Acknowledged(Reply):
    acknowledged: int


class SyncedFile(Reply):
    action: Literal["keep", "write", "remove", "hold"]
    sent: Literal["stored", "claimed", "retracted"] | None
    cause: Literal["changed", "merged", "conflict", "rejected", "erased", "withdrawn"] | None
    text: str | None
    base: str | None
    revision: str | None
    notices: list[str]
