"""Recall and context: what a run is given. Both are logged, except for an evaluation."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memadmin.access.lookups import again_if_moved, owner_id_for, owner_of_request
from memadmin.access.policy import current_policy
from memadmin.agent.memories import check_limit
from memadmin.agent.serializers import get_label, serialize_memories
from memadmin.core import limits, prompt
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope, SourceClass, Status
from memadmin.core.policy import Policy
from memadmin.models import Memory, Owner, sql
from memadmin.recall.filters import NO_FILTERS, Filters, check_relevance
from memadmin.recall.index import Index, loaded_index
from memadmin.recall.search import READ_ALONG, search
from memadmin.rules.queries import LoadedRules, list_procedures_within, loaded_rules
from memadmin.store.recall_log import are_plain, record_recall, record_unknown_recall

_MOST_RIVALS = 50
# A claim would replace a memory if any of these columns of its own holds that field of the memory.
_RIVALRY = {"chain": "chain", "replaces_id": "id", "slot": "slot"}
_CLAIMED_FACTS = "status = 'claimed' AND kind = 'semantic' AND path = ''"
_ASKED_THEN_NEWEST = "ORDER BY asked_at IS NULL, written_at DESC, id DESC"
DEFAULT_RESULTS = 10
CONTEXT_CLAIMS = 50


def _readable(actor: Actor, owner: Owner, now: datetime, tail: str, values: Sequence[object]) -> list[Memory]:
    visible, names = sql.visible_to(actor)
    readable = f"owner_id = %s AND NOT restricted AND (expires_at IS NULL OR expires_at > %s) AND {visible}"
    return sql.select(Memory, f"WHERE {readable} AND {tail}", [owner.pk, now, *names, *values], **READ_ALONG)


def rival_claims(actor: Actor, owner: Owner, memories: Sequence[Memory], now: datetime) -> list[Memory]:
    """The claims that would replace one of these."""
    if not memories or not owner.claimed_count:
        return []
    tests = [
        sql.one_of(column, [value for row in memories if (value := getattr(row, field))])
        for column, field in _RIVALRY.items()
    ]
    rivalry = " OR ".join(condition for condition, _ in tests)
    tail = f"{_CLAIMED_FACTS} AND ({rivalry}) {_ASKED_THEN_NEWEST} LIMIT {_MOST_RIVALS}"
    return _readable(actor, owner, now, tail, [value for _, values in tests for value in values])


def _is_rival(claim: Memory, memory: Memory) -> bool:
    return any("" != getattr(claim, column) == getattr(memory, field) for column, field in _RIVALRY.items())


def open_claims(actor: Actor, owner: Owner, now: datetime, limit: int) -> list[Memory]:
    if not owner.claimed_count:
        return []
    return _readable(actor, owner, now, f"{_CLAIMED_FACTS} {_ASKED_THEN_NEWEST} LIMIT %s", [limit])


def task_notes(actor: Actor, owner: Owner, task: str, now: datetime) -> list[Memory]:
    """The task's latest notes, oldest first."""
    tail = "status IN ('active', 'claimed') AND kind = 'working' AND task = %s"
    newest = _readable(
        actor, owner, now, f"{tail} ORDER BY written_at DESC, id DESC LIMIT %s", [task, limits.LIST_ROWS]
    )
    return newest[::-1]


@again_if_moved
def recall(
    actor: Actor,
    owner: str | None,
    query: str,
    *,
    limit: int = DEFAULT_RESULTS,
    min_relevance: float = 0,
    only: Filters = NO_FILTERS,
    run: str | None = None,
    logged: bool = True,
) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    limits.check_text("query", query, limits.QUERY_CHARS)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    check_limit(limit)
    check_relevance(min_relevance)
    only.check()
    owner_id, now = owner_id_for(actor, owner), actor.now()
    found = owner_of_request(owner_id)
    if found is None and logged:
        record_unknown_recall(actor)
    if found is None or found.hidden_from_agents:
        return {"memories": [], "claims": [], "paused": found is not None}
    hits = search(actor, found, query, now, limit, min_relevance=min_relevance, only=only)
    memories = [hit.memory for hit in hits.active]
    claims = {
        row.pk: row
        for row in (*(hit.memory for hit in hits.claimed), *rival_claims(actor, found, memories, now))
    }
    given = memories + sorted(claims.values(), key=lambda claim: claim.asked_at is None)
    ids = [row.id for row in given]
    if logged and not record_recall(actor, found, "recall", ids, run=run, is_plain=are_plain(given)):
        return {"memories": [], "claims": [], "paused": False}
    shown = serialize_memories(actor, given, owner_id, now)
    for item, hit in zip(shown, hits.active, strict=False):
        item |= {"score": round(hit.score, 4), "passage": hit.passage if hit.memory.is_page else None}
        item["relevance"] = hit.relevance
    own = {hit.memory.pk: hit.relevance for hit in hits.claimed}
    for item, claim in zip(shown[len(memories) :], given[len(memories) :], strict=True):
        # A claim is as relevant as what it would replace, whatever its words.
        as_rival = (hit.relevance for hit in hits.active if _is_rival(claim, hit.memory))
        item["relevance"] = max([own.get(claim.pk, 0.0), *as_rival])
    return {"memories": shown[: len(memories)], "claims": shown[len(memories) :], "paused": False}


@again_if_moved
def load_context(
    actor: Actor,
    owner: str | None,
    *,
    run: str | None = None,
    task: str | None = None,
    dates: bool = False,
    logged: bool = True,
) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    limits.check_text("task", task or "", limits.NAME_CHARS)
    owner_id = owner_id_for(actor, owner)
    found = owner_of_request(owner_id)
    paused = found is not None and found.hidden_from_agents
    context = _context(actor, None if paused else found, owner_id, run, task or "", dates, logged)
    # Erased while it was being read.
    return (context or _context(actor, None, owner_id, run, "", dates, logged) or {}) | {"paused": paused}


def context_for_stranger(actor: Actor) -> dict[str, Any]:
    """What the agent loads for an owner of whom nothing is known."""
    return _context(actor, None, "", None, "", dates=False, logged=False) or {}


def _context(
    actor: Actor, owner: Owner | None, owner_id: str, run: str | None, task: str, dates: bool, logged: bool
) -> dict[str, Any] | None:
    policy, now = current_policy(), actor.now()
    assert actor.agent_id is not None  # Only a key has the read scope.
    rules = loaded_rules(actor.agent_id, owner, reader=actor)
    index = loaded_index(owner, policy, now, actor, cached=True)
    notes, claims = _notes_and_claims(actor, owner, task, now)
    given = [*(line.memory_id for line in index.loaded), *(row.pk for row in (*notes, *claims))]
    procedures = list_procedures_within(rules.procedures, policy.budget)
    text = _prompt(rules, procedures.text, index, notes, policy, dates=dates)
    if logged and owner:
        is_still_here = record_recall(
            actor,
            owner,
            "context",
            given,
            run=run,
            task=task,
            playbook_version_ids=rules.version_ids,
            prompt_bytes=len(text.encode()),
            index_lines=[line.number for line in index.loaded if line.number],
        )
        if not is_still_here:
            return None
    shown = serialize_memories(actor, [*notes, *claims], owner_id, now)
    listed = [each.as_json() for each in rules.procedures[: procedures.listed]]
    return {
        "text": text,
        "rules": {"shared": rules.shared, "owner": rules.owner},
        "index": {
            "text": index.text,
            "lines_total": index.load.lines_total,
            "lines_loaded": index.load.lines_loaded,
            "bytes_total": index.bytes_total,
            "bytes_loaded": index.bytes_loaded,
            "truncated": index.load.truncated,
        },
        "notes": shown[: len(notes)],
        "claims": shown[len(notes) :],
        **({"procedures": listed, "procedures_total": len(rules.procedures)} if rules.procedures else {}),
    }


def _notes_and_claims(
    actor: Actor, owner: Owner | None, task: str, now: datetime
) -> tuple[list[Memory], list[Memory]]:
    if owner is None:
        return [], []
    return task_notes(actor, owner, task, now) if task else [], open_claims(actor, owner, now, CONTEXT_CLAIMS)


def _prompt(
    rules: LoadedRules, procedures: str, index: Index, notes: list[Memory], policy: Policy, *, dates: bool
) -> str:
    inside = [
        note
        for note in notes
        if note.status == Status.ACTIVE or policy.source_class(note.source_type) is not SourceClass.OUTSIDE
    ]
    text = index.dated_text if dates else index.text
    outdated = {number for number, line in enumerate(index.loaded) if line.outdated_by}
    return prompt.context_text(
        rules.shared, rules.owner, text, map(_note_entry, inside), outdated, procedures
    )


def _note_entry(note: Memory) -> str:
    label = f"[{get_label(note)}] " if note.status == Status.CLAIMED else ""
    subject = f"{note.subject}: " if note.subject else ""
    return prompt.list_entry(label, f"{subject}{note.text}")
