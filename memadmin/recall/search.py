"""Finds and ranks an owner's memories for a query. It narrows to the owner first, then scores every candidate."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.access.policy import current_policy
from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.paths import INDEX_PATH
from memadmin.core.text.search import Languages, Wanted, needles, parse_query, terms_version
from memadmin.models import Memory, Owner, sql
from memadmin.recall import stale_terms
from memadmin.recall.disputed_links import DisputedLinks
from memadmin.recall.embeddings import Embedder, embedder

_K1 = 1.2
_B = 0.75
_LESS_EXACT = 0.7
MEANING_WEIGHT = 0.7
# The most that being new adds to a score, and the age at which half of that is left.
_RECENCY_BOOST = 0.02
_RECENCY_DAYS = 30
# With more terms than this, nearly every passage matches, and the database's filter only costs time.
_FILTERED_TERMS = 48
# An unrelated claim in front of the model does more harm than an unrelated fact.
_SIMILARITY_FLOOR: dict[str, float] = {Status.ACTIVE: 0.1, Status.CLAIMED: 0.35}


def bm25(
    query: Sequence[Wanted], passages: Sequence[tuple[str, int]], count: int, total_length: int
) -> list[float]:
    """`passages` are spaced terms with their length: all that hold a query term, of `count` in the corpus."""
    scores, texts = [0.0] * len(passages), [terms for terms, _ in passages]
    mean_length = total_length / count if total_length else 1
    for word in query:
        holding = word.holders(texts)
        rarity = word.weight * math.log(1 + (count - len(holding) + 0.5) / (len(holding) + 0.5))
        exactness = {n: tuple(f" {term} " in texts[n] for term in word.exact) for n in holding}
        grades = sorted(set(exactness.values()), reverse=True)
        for position in holding:
            terms, length = passages[position]
            held = terms.split()
            times = max(1, *(held.count(way[0]) for way in word.ways))
            share = times / (times + _K1 * (1 - _B + _B * length / mean_length))
            if len(grades) > 1:
                # So narrow a range that no length or repetition lifts a match above a more exact one.
                grade = _LESS_EXACT ** grades.index(exactness[position])
                scores[position] += rarity * grade * (0.85 + 0.3 * share)
            else:
                scores[position] += rarity * (_K1 + 1) * share
    return scores


def blend(by_words: Sequence[float], by_meaning: Sequence[float | None], floor: float) -> list[float]:
    """Scale both from 0 to 1, and weight them. A passage with no vector stands on its words alone.

    Something is always nearest, so a passage with no word in common scores only from the similarity `floor`.
    """
    known = [similarity for similarity in by_meaning if similarity is not None]
    best_words, low, high = max(by_words) or 1, min(known, default=0), max(known, default=0)
    scores = []
    for words, similarity in zip(by_words, by_meaning, strict=True):
        if similarity is None or (not words and similarity < floor):
            scores.append(words / best_words)
        else:
            meaning = (similarity - low) / (high - low) if high > low else 1
            scores.append((1 - MEANING_WEIGHT) * words / best_words + MEANING_WEIGHT * meaning)
    return scores


def with_recency(score: float, age_days: float) -> float:
    return score * (1 + _RECENCY_BOOST * _RECENCY_DAYS / (_RECENCY_DAYS + max(0.0, age_days)))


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
    is_stale: bool


def search(agent: Actor, owner: Owner, query: str, now: datetime, limit: int = 10) -> Found:
    """The best active memories and claimed facts. Restricted rows, drafts and working notes are left out."""
    languages = current_policy().languages
    terms, model = parse_query(query, languages), embedder() if any(map(str.isalnum, query)) else None
    candidates = _candidates(agent, owner, terms, languages, model, now) if terms or model else []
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
    facts = _below_newer(_with_newer(agent, owner, _hits(agent, owner, active, rows), now))
    return Found(facts[:limit], _hits(agent, owner, claimed, rows))


def _with_newer(agent: Actor, owner: Owner, hits: list[Hit], now: datetime) -> list[Hit]:
    """A query that finds a possibly outdated fact gets the newer one too, whatever its words."""
    found = {hit.memory.pk for hit in hits}
    scores = {
        pk: hit.score for hit in reversed(hits) if (pk := hit.memory.outdated_by_id) and pk not in found
    }
    if not scores:
        return hits
    newer = Memory.objects.readable_by(agent, owner, now).filter(pk__in=scores)
    return [*hits, *(Hit(memory, scores[memory.pk], memory.text) for memory in newer)]


def _candidates(
    agent: Actor,
    owner: Owner,
    terms: list[Wanted],
    languages: Languages,
    model: Embedder | None,
    now: datetime,
) -> list[_Candidate]:
    find = "strpos" if sql.database().vendor == "postgresql" else "instr"
    sought = [] if model or len(needles(terms)) > _FILTERED_TERMS else needles(terms)
    visible, values = sql.visible_to(agent, "m.audience")
    rows = sql.rows(
        'SELECT * FROM (SELECT m.id, m.status, m.last_observed_at, p.start, p."end", p.terms, p.length, '
        "count(*) OVER corpus, sum(p.length) OVER corpus, CASE WHEN p.vector_model = %s THEN p.vector END, "
        "coalesce(p.terms_version, 0) <> %s AS stale "
        "FROM memadmin_passage p JOIN memadmin_memory m ON m.id = p.memory_id "
        f"WHERE p.owner_id = %s AND NOT m.restricted AND {visible} "
        "AND (m.status = 'active' OR m.status = 'claimed' AND m.path = '') "
        "AND (m.expires_at IS NULL OR m.expires_at > %s) WINDOW corpus AS (PARTITION BY m.status)) readable "
        f"WHERE stale OR {' OR '.join([f'{find}(terms, %s) > 0'] * len(sought)) or 'true'}",
        [model.tag if model else "none", terms_version(languages), owner.pk, *values, now, *sought],
    )
    return _up_to_date([_Candidate._make(row) for row in rows], languages)


def _up_to_date(candidates: list[_Candidate], languages: Languages) -> list[_Candidate]:
    stale = [(n, sql.as_uuid(c.memory_id), c.start, c.end) for n, c in enumerate(candidates) if c.is_stale]
    newest = heapq.nlargest(stale_terms.MOST_ROWS, stale, key=lambda row: row[1])
    for n, terms in stale_terms.current_terms(stale_terms.passage_texts(newest).items(), languages).items():
        candidates[n] = candidates[n]._replace(terms=terms)
    return candidates


def _best(
    paired: list[tuple[_Candidate, float | None]], terms: list[Wanted], now: datetime, limit: int
) -> list[tuple[float, _Candidate]]:
    if not paired:
        return []
    candidates, similarities = zip(*paired, strict=True)
    corpus = candidates[0]
    passages = [(candidate.terms, candidate.length) for candidate in candidates]
    by_words = bm25(terms, passages, corpus.corpus_count, corpus.corpus_length)
    if all(word.exact for word in terms):
        # A model cannot tell one identifier from another, so the words decide among those that have it.
        nearest = max(filter(None, similarities), default=None)
        similarities = tuple(
            nearest if words else own for words, own in zip(by_words, similarities, strict=True)
        )
    scores = blend(by_words, similarities, _SIMILARITY_FLOOR[corpus.status])
    best: dict[UUID, tuple[float, _Candidate]] = {}
    for score, candidate in zip(scores, candidates, strict=True):
        held = best.get(candidate.memory_id)
        if score > 0 and (held is None or (score, -candidate.start) > (held[0], -held[1].start)):
            best[candidate.memory_id] = score, candidate
    weighted = [(with_recency(score, _age_days(c.observed_at, now)), c) for score, c in best.values()]
    return heapq.nlargest(limit, weighted, key=lambda pair: (pair[0], pair[1].memory_id))


def _age_days(moment: datetime, now: datetime) -> float:
    return (now - (moment if moment.tzinfo else moment.replace(tzinfo=UTC))).total_seconds() / 86_400


def _hits(
    agent: Actor, owner: Owner, ranked: list[tuple[float, _Candidate]], rows: dict[UUID, Memory]
) -> list[Hit]:
    hits = []
    for score, candidate in ranked:
        memory = rows.get(sql.as_uuid(candidate.memory_id))
        # It may have been erased or decided between the two statements.
        if (
            memory
            and memory.owner_id == owner.pk
            and memory.status == candidate.status
            and not memory.restricted
            and audiences.may_read(agent, memory)
        ):
            memory.owner = owner
            passage = memory.text[candidate.start : candidate.end]
            if memory.path == INDEX_PATH:
                passage = DisputedLinks(owner.pk, agent).hide(memory.text, candidate.start, candidate.end)
            hits.append(Hit(memory, score, passage))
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
