"""Finds an owner's memories for a query. It narrows to the owner first, then ranks every candidate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.access.policy import current_policy
from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.paths import is_index_file
from memadmin.core.text.search import Languages, Wanted, needles, terms_version
from memadmin.models import Memory, Owner, sql
from memadmin.recall import stale_terms
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.embeddings import Embedder, Vectors, embedder
from memadmin.recall.filters import NO_FILTERS, Filters
from memadmin.recall.ranking import Candidate, Corpus, Query, Ranked, rank

# With more terms than this, nearly every passage matches, and the database's filter only costs time.
_FILTERED_TERMS = 48
# An unrelated claim in front of the model does more harm than an unrelated fact.
_SIMILARITY_FLOOR: dict[str, float] = {Status.ACTIVE: 0.1, Status.CLAIMED: 0.35}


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


class _Row(NamedTuple):
    status: str
    passages: int
    total_length: int
    vector: bytes | None
    is_stale: bool
    candidate: Candidate

    @classmethod
    def of(cls, row: tuple[Any, ...]) -> "_Row":
        # SQLite's times have no zone.
        times = row[-2:] if row[-1].tzinfo else (row[-2].replace(tzinfo=UTC), row[-1].replace(tzinfo=UTC))
        return cls._make((*row[:5], Candidate._make((*row[5:-2], *times))))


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
    corpora = _corpora(agent, owner, asked.words, languages, model, now) if asked.words or model else {}
    if model and any(corpus.vectors for corpus in corpora.values()):
        asked = replace(asked, vector=model.embed_query(query))
    # The rest are still ranked, so that a filter changes no memory's score or relevance.
    allowed = None if only == NO_FILTERS else only.matching(Memory.objects.readable_by(agent, owner, now))

    def is_wanted(found: Ranked) -> bool:
        return found.relevance >= min_relevance and (
            allowed is None or sql.as_uuid(found.candidate.memory_id) in allowed
        )

    # Ranked apart, so that untrusted text has no say in the order of what is believed.
    active, claimed = (
        list(islice(filter(is_wanted, rank(asked, corpora[status])), limit)) if status in corpora else []
        for status in (Status.ACTIVE, Status.CLAIMED)
    )
    ids = [sql.as_uuid(found.candidate.memory_id) for found in (*active, *claimed)]
    rows = {row.pk: row for row in sql.select(Memory, f"WHERE id IN ({sql.marks(ids)})", ids)} if ids else {}
    facts = _with_newer(agent, owner, _hits(agent, owner, Status.ACTIVE, active, rows), allowed, now)
    return Found(_below_newer(facts)[:limit], _hits(agent, owner, Status.CLAIMED, claimed, rows))


def _with_newer(
    agent: Actor, owner: Owner, hits: list[Hit], allowed: set[UUID] | None, now: datetime
) -> list[Hit]:
    """A query that finds a possibly outdated fact gets the newer one too, as relevant, whatever its words."""
    scores, relevances = {}, dict[UUID, float]()
    for hit in reversed(hits):
        if (pk := hit.memory.outdated_by_id) and (allowed is None or pk in allowed):
            scores[pk], relevances[pk] = hit.score, max(hit.relevance, relevances.get(pk, 0))
    hits = [replace(hit, relevance=max(hit.relevance, relevances.get(hit.memory.pk, 0))) for hit in hits]
    missing = scores.keys() - {hit.memory.pk for hit in hits}
    newer = Memory.objects.readable_by(agent, owner, now).filter(pk__in=missing) if missing else ()
    return [*hits, *(Hit(row, scores[row.pk], relevances[row.pk], row.text) for row in newer)]


def _corpora(
    agent: Actor,
    owner: Owner,
    terms: Sequence[Wanted],
    languages: Languages,
    model: Embedder | None,
    now: datetime,
) -> dict[str, Corpus]:
    """By status."""
    find = "strpos" if sql.database().vendor == "postgresql" else "instr"
    sought = [] if model or len(needles(terms)) > _FILTERED_TERMS else needles(terms)
    visible, values = sql.visible_to(agent, "m.")
    rows = sql.rows(
        "SELECT * FROM (SELECT m.status, count(*) OVER corpus, sum(p.length) OVER corpus, "
        "CASE WHEN p.vector_model = %s THEN p.vector END, coalesce(p.terms_version, 0) <> %s AS stale, "
        'm.id, p.start, p."end", p.terms, p.length, '
        "row_number() OVER (PARTITION BY m.status ORDER BY m.id, p.start) AS place, "
        "m.path <> '', m.run_id, m.observed_at, m.last_observed_at "
        "FROM memadmin_passage p JOIN memadmin_memory m ON m.id = p.memory_id "
        f"WHERE p.owner_id = %s AND NOT m.restricted AND {visible} "
        "AND (m.status = 'active' OR m.status = 'claimed' AND m.path = '') "
        "AND (m.expires_at IS NULL OR m.expires_at > %s) WINDOW corpus AS (PARTITION BY m.status)) readable "
        f"WHERE stale OR {' OR '.join([f'{find}(terms, %s) > 0'] * len(sought)) or 'true'}",
        [model.tag if model else "none", terms_version(languages), owner.pk, *values, now, *sought],
    )
    by_status = defaultdict(list)
    for row in map(_Row.of, rows):
        by_status[row.status].append(row)
    return {status: _corpus(listed, languages, model) for status, listed in by_status.items()}


def _corpus(rows: list[_Row], languages: Languages, model: Embedder | None) -> Corpus:
    rows.sort(key=lambda row: row.candidate.place)
    candidates = [row.candidate for row in rows]
    stale = [n for n, row in enumerate(rows) if row.is_stale][::-1][: stale_terms.MOST_ROWS]
    texts = stale_terms.passage_texts(
        (n, sql.as_uuid(candidates[n].memory_id), candidates[n].start, candidates[n].end) for n in stale
    )
    for n, terms in stale_terms.current_terms(texts.items(), languages).items():
        candidates[n] = candidates[n]._replace(terms=terms)
    stored = {n: row.vector for n, row in enumerate(rows) if row.vector}
    vectors = Vectors.of(stored, model.range) if model and stored else None
    first = rows[0]
    return Corpus(candidates, first.passages, first.total_length, vectors, _SIMILARITY_FLOOR[first.status])


def _hits(
    agent: Actor, owner: Owner, status: Status, ranked: list[Ranked], rows: dict[UUID, Memory]
) -> list[Hit]:
    hits = []
    for candidate, score, relevance in ranked:
        memory = rows.get(sql.as_uuid(candidate.memory_id))
        # It may have been erased or decided between the two statements.
        if (
            memory
            and memory.owner_id == owner.pk
            and memory.status == status
            and not memory.restricted
            and audiences.may_read(agent, memory)
        ):
            memory.owner = owner
            passage = memory.text[candidate.start : candidate.end]
            if is_index_file(memory.path):
                passage = DisputedLinks(owner.pk, agent).hide(memory.text, candidate.start, candidate.end)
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
