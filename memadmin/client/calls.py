"""Each call of the API, as a request and the shape of its reply. The two clients only send them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import quote

from memadmin.client import shapes
from memadmin.client.shapes import Source

T = TypeVar("T")


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    gives: type[T]
    fields: dict[str, Any]
    # It changes nothing, so a retry needs no Idempotency-Key.
    reads: bool


def _call(
    method: str, path: str, gives: type[T], given: Mapping[str, Any], *, reads: bool = False
) -> Call[T]:
    """`given` is the caller's `locals()`: its parameters are named as the API's fields are."""
    fields = {name: value for name, value in given.items() if value is not None}
    for name in re.findall(r"{(\w+)}", path):
        # An id of dots would otherwise climb the path.
        path = path.format_map({name: quote(str(fields.pop(name)), safe="").replace(".", "%2E")})
    if isinstance(source := fields.get("source"), str | Source):
        fields["source"] = asdict(Source(source) if isinstance(source, str) else source)
    return Call(method, path, gives, fields, reads or method == "GET")


def remember(
    text: str,
    *,
    source: str | Source,
    owner: str | None = None,
    subject: str | None = None,
    kind: shapes.Kind | None = None,
    supersedes: str | None = None,
    evidence: str | None = None,
    run: str | None = None,
    task: str | None = None,
    observed_at: datetime | None = None,
    expires_at: datetime | None = None,
    metadata: dict[str, Any] | None = None,
    mode: Literal["replace", "add", "auto"] | None = None,
    key: str | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.Written]:
    """Write a fact. It is active if its source is trusted and the key may vouch, and a claim otherwise."""
    return _call("POST", "/memories", shapes.Written, locals())


def remember_many(writes: Sequence[Mapping[str, Any]], *, owner: str | None = None) -> Call[shapes.Batch]:
    """Up to 200 writes, each given as the arguments of `remember`. A refusal is a result, and is not raised."""
    writes = [_call("POST", "", dict, write).fields for write in writes]
    return _call("POST", "/memories/batch", shapes.Batch, locals())


def list_memories(
    *,
    owner: str | None = None,
    status: shapes.Status | Literal["all"] | None = None,
    kind: shapes.Kind | None = None,
    limit: int | None = None,
    cursor: str | None = None,
    key: str | None = None,
    for_run: str | None = None,
) -> Call[shapes.MemoryList]:
    """One page of facts and pages, newest first."""
    return _call("GET", "/memories", shapes.MemoryList, locals())


def get_memory(id: str, *, owner: str | None = None, for_run: str | None = None) -> Call[shapes.Memory]:
    return _call("GET", "/memories/{id}", shapes.Memory, locals())


def confirm(id: str, *, owner: str | None = None, run: str | None = None) -> Call[shapes.Memory]:
    """Relay that the owner says a claimed fact is true."""
    return _call("POST", "/memories/{id}/confirm", shapes.Memory, locals())


def deny(id: str, *, owner: str | None = None, run: str | None = None) -> Call[shapes.Memory]:
    """Relay that the owner says a claimed fact is false."""
    return _call("POST", "/memories/{id}/deny", shapes.Memory, locals())


def retract(id: str, *, owner: str | None = None) -> Call[shapes.Memory]:
    """Withdraw a memory. It stays in the history."""
    return _call("POST", "/memories/{id}/retract", shapes.Memory, locals())


def put_value(
    key: str,
    value: Mapping[str, Any],
    *,
    source: str | Source,
    owner: str | None = None,
    subject: str | None = None,
    run: str | None = None,
    expires_at: datetime | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.Written]:
    """Write a JSON object as the fact with this key."""
    return _call("PUT", "/values", shapes.Written, locals())


def get_value(key: str, *, owner: str | None = None, run: str | None = None) -> Call[shapes.ValueList]:
    """One item or none. A value that waits for review is given only to the run that wrote it."""
    return _call("GET", "/values", shapes.ValueList, locals())


def search_values(
    *,
    owner: str | None = None,
    prefix: str | None = None,
    query: str | None = None,
    filter: Mapping[str, Any] | None = None,
    min_relevance: float | None = None,
    limit: int | None = None,
    offset: int | None = None,
    run: str | None = None,
) -> Call[shapes.ValueList]:
    """Active values whose keys start with `prefix`. Those that match the query come first."""
    return _call("POST", "/values/search", shapes.ValueList, locals(), reads=True)


def list_keys(*, owner: str | None = None, prefix: str | None = None) -> Call[shapes.KeyList]:
    return _call("GET", "/values/keys", shapes.KeyList, locals())


def delete_value(key: str, *, owner: str | None = None) -> Call[shapes.ValueDeleted]:
    """Retract a key's value. It stays in the history."""
    return _call("DELETE", "/values", shapes.ValueDeleted, locals())


def recall(
    query: str,
    *,
    owner: str | None = None,
    limit: int | None = None,
    run: str | None = None,
    min_relevance: float | None = None,
    kind: Literal["semantic", "episodic"] | None = None,
    subject: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> Call[shapes.Recalled]:
    """The best active memories for a query, with labelled claims beside them. Filters apply before `limit`."""
    return _call("POST", "/recall", shapes.Recalled, locals(), reads=True)


def get_context(
    *, owner: str | None = None, run: str | None = None, task: str | None = None, dates: bool | None = None
) -> Call[shapes.Context]:
    """What a run loads at its start. `text` is ready for a system prompt."""
    return _call("GET", "/context", shapes.Context, locals())


def end_task(task: str, *, owner: str | None = None) -> Call[shapes.TaskEnded]:
    """Expire a task's working notes."""
    return _call("POST", "/tasks/end", shapes.TaskEnded, locals())


def run_memory_tool(
    input: Mapping[str, Any],
    *,
    run: str,
    source: str | Source,
    owner: str | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.ToolResult]:
    """Carry out one command of the memory tool, as the model sent it."""
    return _call("POST", "/memory-tool", shapes.ToolResult, locals(), reads=input.get("command") == "view")


def list_pages(
    *, owner: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[shapes.MemoryList]:
    return _call("GET", "/pages", shapes.MemoryList, locals())


def put_page(
    path: str,
    text: str,
    *,
    source: str | Source,
    run: str,
    owner: str | None = None,
    if_sha256: str | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.Written]:
    """Write a whole page. `if_sha256` is the hash of the text that it replaces, or empty for a new page."""
    return _call("PUT", "/pages", shapes.Written, locals())


def propose_rule(
    *,
    reason: str,
    source: str | Source,
    owner: str | None = None,
    shared: bool | None = None,
    run: str | None = None,
    append: str | None = None,
    old: str | None = None,
    new: str | None = None,
    procedure: str | None = None,
    description: str | None = None,
    body: str | None = None,
) -> Call[shapes.Proposed]:
    """Ask an admin to change a playbook. Give `append`, or `old` with `new`.

    `procedure` names one to change instead. A new one takes `description` and `body`.
    """
    return _call("POST", "/proposals", shapes.Proposed, locals())


def get_proposal(id: str, *, owner: str | None = None) -> Call[shapes.Proposal]:
    return _call("GET", "/proposals/{id}", shapes.Proposal, locals())


def list_procedures(
    *, owner: str | None = None, query: str | None = None, limit: int | None = None
) -> Call[shapes.ProcedureList]:
    """Names and descriptions. With `query`, the best match comes first."""
    return _call("GET", "/procedures", shapes.ProcedureList, locals())


def get_procedure(name: str, *, owner: str | None = None, run: str | None = None) -> Call[shapes.Procedure]:
    """One procedure with its body. The use is recorded, and the outcome of `run` counts for it."""
    return _call("GET", "/procedures/{name}", shapes.Procedure, locals())


def append_transcript(
    events: Sequence[shapes.Event],
    *,
    run: str,
    owner: str | None = None,
    task: str | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.Appended]:
    return _call("POST", "/transcripts", shapes.Appended, locals())


def search_transcripts(
    query: str,
    *,
    owner: str | None = None,
    limit: int | None = None,
    run: str | None = None,
    for_run: str | None = None,
) -> Call[shapes.FoundEvents]:
    """Search raw history, which nobody has reviewed. `run` narrows it to one run; `for_run` is its reader."""
    return _call("POST", "/transcripts/search", shapes.FoundEvents, locals(), reads=True)


def send_feedback(
    outcome: Literal["good", "bad"],
    *,
    run: str,
    owner: str | None = None,
    comment: str | None = None,
    memories: Sequence[str] | None = None,
) -> Call[shapes.Feedback]:
    """Say how a run turned out. Staff look into a bad one; no memory changes until they do."""
    return _call("POST", "/feedback", shapes.Feedback, locals())


def add_conversation(
    messages: Sequence[Any],
    *,
    owner: str | None = None,
    run: str | None = None,
    task: str | None = None,
    observed_at: datetime | None = None,
    expires_at: datetime | None = None,
    metadata: dict[str, Any] | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.Conversation]:
    """Have OpenAI's or Anthropic's messages read for facts, in the background. Those sent before are skipped."""
    return _call("POST", "/conversations", shapes.Conversation, locals())


def get_conversation(id: str, *, owner: str | None = None) -> Call[shapes.Conversation]:
    return _call("GET", "/conversations/{id}", shapes.Conversation, locals())


def put_owner(
    *,
    owner: str | None = None,
    name: str | None = None,
    email: str | None = None,
    remember: bool | None = None,
) -> Call[shapes.Owner]:
    return _call("PUT", "/owners", shapes.Owner, locals())


def merge_owners(owner: str, *, into: str) -> Call[shapes.Merged]:
    """Make two owners one person, as when a visitor signs in. Only staff can split them again."""
    return _call("POST", "/owners/merge", shapes.Merged, locals())


def create_portal_link(*, owner: str | None = None) -> Call[shapes.PortalLink]:
    """A single-use link that signs the owner in to see their own memories."""
    return _call("POST", "/portal-links", shapes.PortalLink, locals())


def export_owner(*, owner: str | None = None) -> Call[dict[str, Any]]:
    return _call("GET", "/export", dict, locals())


def erase_memory(
    id: str, *, owner: str | None = None, everywhere: bool | None = None
) -> Call[shapes.Erasure]:
    """Erase a memory with all of its versions, for good."""
    return _call("DELETE", "/memories/{id}", shapes.Erasure, locals())


def erase_owner(*, owner: str | None = None, stop_remembering: bool | None = None) -> Call[shapes.Erasure]:
    """Erase everything about an owner, for good."""
    return _call("POST", "/erasures", shapes.Erasure, locals())


def get_erasure(id: str) -> Call[shapes.Erasure]:
    return _call("GET", "/erasures/{id}", shapes.Erasure, locals())


def list_revisions(*, folder: str, source: str | Source, owner: str | None = None) -> Call[shapes.Revisions]:
    """For `sync`: a mark for each page that changes when the page does."""
    return _call("POST", "/sync/revisions", shapes.Revisions, locals(), reads=True)


def acknowledge_erasures(erasures: Sequence[str], *, folder: str) -> Call[shapes.Acknowledged]:
    """For `sync`: the folder has no file left that these erasures could concern."""
    return _call("POST", "/sync/acknowledgements", shapes.Acknowledged, locals())


def sync_file(
    path: str,
    *,
    folder: str,
    source: str | Source,
    owner: str | None = None,
    text: str | None = None,
    base: str | None = None,
    edited: bool | None = None,
    modified_at: datetime | None = None,
    allow: bool | None = None,
    dry_run: bool | None = None,
    audience: Sequence[str] | None = None,
    internal: bool | None = None,
) -> Call[shapes.SyncedFile]:
    """For `sync`: settle one file, and learn what to do with the local copy."""
    return _call("POST", "/sync/file", shapes.SyncedFile, locals(), reads=bool(dry_run))
