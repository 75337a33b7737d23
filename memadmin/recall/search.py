"""Finds an owner's memories for a query. It narrows to the owner first, then ranks every candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from memadmin.access.lookups import owner_after_read
from memadmin.access.policy import current_policy
from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.paths import is_index_file
from memadmin.models import Memory, Owner, sql
from memadmin.recall.cache.passages import Model, corpus_of
from memadmin.recall.cache.table import among_ids
from memadmin.recall.cache.versions import TOKEN_CHARS, Version
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.embeddings import embedder
from memadmin.recall.filters import NO_FILTERS, Filters
from memadmin.recall.ranking import Query, Ranked, rank

# Read with a memory, they save its serializer two statements, and the recall log one.
READ_ALONG = {
    "agent_name": "SELECT name FROM memadmin_agent WHERE id = memadmin_memory.agent_id",
    "run_name": "SELECT name FROM memadmin_run WHERE id = memadmin_memory.run_id",
    "is_of_unlinked_owner": "SELECT linked_at IS NULL FROM memadmin_owner WHERE id = memadmin_memory.owner_id",
}
_TOKEN = (
    f"SELECT substr(recent_changes, length(recent_changes) - {TOKEN_CHARS - 1}) "
    "FROM memadmin_owner WHERE id = memadmin_memory.owner_id"
)
_TRIED = 100
_MOST_LOOKS = 4
# An unrelated claim in front of the model does more harm than an unrelated fact.
_SIMILARITY_FLOOR: dict[Status, float] = {Status.ACTIVE: 0.1, Status.CLAIMED: 0.35}


@dataclass(frozen=True, slots=True)
class Hit:
    memory: Memory
    score: float
    relevance: float
    # The stretch of the text that matched best. For a fact, all of it.
    passage: str


@dataclass(frozen=True, slots=True)
class Found:
    active: list[Hit]
    claimed: list[Hit]


def search(
    agent: Actor,
    owner: Owner,
    query: str,
    now: datetime,
    limit: int = 10,
    *,
    min_relevance: float = 0,
    only: Filters = NO_FILTERS,
) -> Found:
    """The best active memories and claimed facts. Restricted rows, drafts and working notes are left out."""
    languages = current_policy().languages
    asked, model = Query.parse(query, languages, now), embedder() if any(map(str.isalnum, query)) else None
    if not (asked.words or model) or not (owner.active_count or owner.claimed_count):
        return Found([], [])
    if model:
        asked = replace(asked, vector=model.embed_query(query))
    meaning = (model.tag, model.range) if model else None
    # A fact that is replaced during a look is left out, and its successor was not ranked.
    for _ in range(_MOST_LOOKS):
        found = _look(agent, owner, asked, meaning, now, limit, min_relevance, only)
        if _shows_no_change(found, owner):
            break
        if (current := owner_after_read(agent, owner)) is None:
            return Found([], [])
        if Version.of(current) == Version.of(owner) or current.hidden_from_agents:
            break
        owner = current
    return found


def _shows_no_change(found: Found, owner: Owner) -> bool:
    """The end of the owner's version is read with the rows, which saves most calls a statement."""
    token = owner.recent_changes[-TOKEN_CHARS:]
    return bool(token) and any(getattr(hit.memory, "token", "") == token for hit in found.active)


def _look(
    agent: Actor,
    owner: Owner,
    asked: Query,
    meaning: Model | None,
    now: datetime,
    limit: int,
    min_relevance: float,
    only: Filters,
) -> Found:
    languages = current_policy().languages

    def best(status: Status, most: int, allowed: set[UUID] | None = None) -> list[Ranked]:
        with corpus_of(owner, agent, status, now, languages, meaning) as corpus:
            return (
                rank(asked, corpus, _SIMILARITY_FLOOR[status], most, min_relevance, allowed) if corpus else []
            )

    def wanted(status: Status) -> list[Ranked]:
        if only == NO_FILTERS:
            return best(status, limit)
        # Most filters leave enough of the best, and then the owner's other rows need not be read.
        tried, readable = best(status, limit + _TRIED), Memory.objects.readable_by(agent, owner, now)
        allowed = only.matching(readable.filter(pk__in=[found.memory_id for found in tried]))
        if len(allowed) < limit and len(tried) == limit + _TRIED:
            return best(status, limit, only.matching(readable.filter(status=status)))
        return [found for found in tried if UUID(found.memory_id) in allowed][:limit]

    # Ranked apart, so that untrusted text has no say in the order of what is believed.
    active, claimed = wanted(Status.ACTIVE), wanted(Status.CLAIMED) if owner.claimed_count else []
    rows = _read([found.memory_id for found in (*active, *claimed)])
    facts = _hits(agent, owner, Status.ACTIVE, active, rows)
    if any(hit.memory.outdated_by_id for hit in facts):
        facts = _below_newer(_with_newer(agent, owner, facts, only, now))[:limit]
    return Found(facts, _hits(agent, owner, Status.CLAIMED, claimed, rows))


def _with_newer(agent: Actor, owner: Owner, hits: list[Hit], only: Filters, now: datetime) -> list[Hit]:
    """A query that finds a possibly outdated fact gets the newer one too, as relevant, whatever its words."""
    scores, relevances = {}, dict[UUID, float]()
    for hit in reversed(hits):
        if pk := hit.memory.outdated_by_id:
            scores[pk], relevances[pk] = hit.score, max(hit.relevance, relevances.get(pk, 0))
    hits = [replace(hit, relevance=max(hit.relevance, relevances.get(hit.memory.pk, 0))) for hit in hits]
    missing = scores.keys() - {hit.memory.pk for hit in hits}
    newer = Memory.objects.readable_by(agent, owner, now).filter(pk__in=missing)
    if only != NO_FILTERS:
        newer = newer.filter(pk__in=only.matching(newer))
    return [*hits, *(Hit(row, scores[row.pk], relevances[row.pk], row.text) for row in newer)]


def _read(ids: Sequence[str]) -> dict[str, Memory]:
    among, values = among_ids("id", ids)
    rows = sql.select(Memory, f"WHERE {among}", values, token=_TOKEN, **READ_ALONG) if ids else []
    return {row.pk.hex: row for row in rows}


def _hits(
    agent: Actor, owner: Owner, status: Status, ranked: list[Ranked], rows: dict[str, Memory]
) -> list[Hit]:
    hits = []
    for memory_id, start, end, score, relevance in ranked:
        memory = rows.get(memory_id)
        # It may have been erased or decided since the owner was read.
        if (
            memory
            and memory.owner_id == owner.pk
            and memory.status == status
            and not memory.restricted
            and audiences.may_read(agent, memory)
        ):
            Memory.owner.field.set_cached_value(memory, owner)
            passage = memory.text[start:end]
            if is_index_file(memory.path):
                passage = DisputedLinks(owner.pk, agent).hide(memory.text, start, end)
            hits.append(Hit(memory, score, relevance, passage))
    return hits


def _below_newer(hits: list[Hit]) -> list[Hit]:
    """A possibly outdated fact ranks, and scores, below the fact that may have ended it."""
    by_id = {hit.memory.pk: hit for hit in hits}

    def rank(hit: Hit, depth: int = 0) -> tuple[float, int]:
        newer = by_id.get(hit.memory.outdated_by_id) if hit.memory.outdated_by_id else None
        if newer is None or depth == len(hits):
            return hit.score, 0
        score, steps = rank(newer, depth + 1)
        return min((hit.score, 0), (score, steps - 1))

    ranks = {pk: rank(hit) for pk, hit in by_id.items()}
    ranked = sorted(hits, key=lambda hit: ranks[hit.memory.pk], reverse=True)
    return [replace(hit, score=ranks[hit.memory.pk][0]) for hit in ranked]
