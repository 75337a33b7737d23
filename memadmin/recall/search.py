"""Finds an owner's memories for a query. It narrows to the owner first, then scores every candidate exactly."""

import heapq
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.core import ranking
from memadmin.core.terms import query_terms
from memadmin.core.vocabulary import Status
from memadmin.models import sql
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.recall.meaning import Embedder, embedder

# With more terms than this, nearly every passage matches, and the database's filter only costs time.
_FILTERED_TERMS = 48
# An unrelated claim in front of the model does more harm than an unrelated fact.
_SIMILARITY_FLOOR: dict[str, float] = {Status.ACTIVE: 0.1, Status.CLAIMED: 0.35}


@dataclass(frozen=True, slots=True)
class Hit:
    memory: Memory
    score: float
    # The stretch of the text that matched best. For a fact, all of it.
    passage: str


@dataclass(frozen=True, slots=True)
class Found:
    active: list[Hit]
    claimed: list[Hit]


class _Candidate(NamedTuple):
    memory_id: Any
    status: str
    observed_at: datetime
    start: int
    end: int
    terms: str
    length: int
    corpus_count: int
    corpus_length: int
    vector: bytes | None


def search(owner: Owner, query: str, now: datetime, limit: int = 10) -> Found:
    """The best active memories and claimed facts. Restricted rows, drafts and working notes are left out."""
    terms, model = query_terms(query), embedder() if any(map(str.isalnum, query)) else None
    candidates = _candidates(owner, terms, model, now) if terms or model else []
    embedded = [candidate.vector for candidate in candidates if candidate.vector]
    similarities = iter(model.similarities(query, embedded) if model and embedded else ())
    paired = [(candidate, next(similarities) if candidate.vector else None) for candidate in candidates]
    # Ranked apart, so that untrusted text has no say in the order of what is believed.
    active, claimed = (
        _best([pair for pair in paired if pair[0].status == status], terms, now, limit)
        for status in (Status.ACTIVE, Status.CLAIMED)
    )
    ids = [sql.as_uuid(candidate.memory_id) for _, candidate in (*active, *claimed)]
    rows = {row.pk: row for row in sql.select(Memory, f"WHERE id IN ({sql.marks(ids)})", ids)} if ids else {}
    return Found(_hits(owner, active, rows), _hits(owner, claimed, rows))


def _candidates(owner: Owner, terms: list[str], model: Embedder | None, now: datetime) -> list[_Candidate]:
    find = "strpos" if sql.database().vendor == "postgresql" else "instr"
    needles = [] if model or len(terms) > _FILTERED_TERMS else [f" {term} " for term in terms]
    rows = sql.rows(
        'SELECT * FROM (SELECT m.id, m.status, m.last_observed_at, p.start, p."end", p.terms, p.length, '
        "count(*) OVER corpus, sum(p.length) OVER corpus, CASE WHEN p.vector_model = %s THEN p.vector END "
        "FROM memadmin_passage p JOIN memadmin_memory m ON m.id = p.memory_id "
        "WHERE p.owner_id = %s AND NOT m.restricted "
        "AND (m.status = 'active' OR m.status = 'claimed' AND m.path = '') "
        "AND (m.expires_at IS NULL OR m.expires_at > %s) WINDOW corpus AS (PARTITION BY m.status)) readable "
        f"WHERE {' OR '.join([f'{find}(terms, %s) > 0'] * len(needles)) or 'true'}",
        [model.tag if model else "none", owner.pk, now, *needles],
    )
    return [_Candidate._make(row) for row in rows]


def _best(
    paired: list[tuple[_Candidate, float | None]], terms: list[str], now: datetime, limit: int
) -> list[tuple[float, _Candidate]]:
    if not paired:
        return []
    candidates, similarities = zip(*paired, strict=True)
    corpus = candidates[0]
    passages = [(candidate.terms, candidate.length) for candidate in candidates]
    by_words = ranking.bm25(terms, passages, corpus.corpus_count, corpus.corpus_length)
    scores = ranking.blend(by_words, similarities, _SIMILARITY_FLOOR[corpus.status])
    best: dict[UUID, tuple[float, _Candidate]] = {}
    for score, candidate in zip(scores, candidates, strict=True):
        held = best.get(candidate.memory_id)
        if score > 0 and (held is None or (score, -candidate.start) > (held[0], -held[1].start)):
            best[candidate.memory_id] = score, candidate
    weighted = [(ranking.with_recency(score, _age_days(c.observed_at, now)), c) for score, c in best.values()]
    return heapq.nlargest(limit, weighted, key=lambda pair: (pair[0], pair[1].memory_id))


def _age_days(moment: datetime, now: datetime) -> float:
    return (now - (moment if moment.tzinfo else moment.replace(tzinfo=UTC))).total_seconds() / 86_400


def _hits(owner: Owner, ranked: list[tuple[float, _Candidate]], rows: dict[UUID, Memory]) -> list[Hit]:
    hits = []
    for score, candidate in ranked:
        memory = rows.get(sql.as_uuid(candidate.memory_id))
        # It may have been erased or decided between the two statements.
        if (
            memory
            and memory.owner_id == owner.pk
            and memory.status == candidate.status
            and not memory.restricted
        ):
            memory.owner = owner
            hits.append(Hit(memory, score, memory.text[candidate.start : candidate.end]))
    return hits
