"""Orders passages for a query. It reads no database or clock, and a `Corpus` depends on no query."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.core.text.periods import Period, period_named_by
from memadmin.core.text.search import Languages, Wanted, parse_query
from memadmin.recall.embeddings import Vectors
from memadmin.recall.relevance import Codes, head_start, relevance, word_weights

_K1 = 1.2
_B = 0.75
_LESS_EXACT = 0.7
MEANING_WEIGHT = 0.7
# The most that being new adds to a score, and the age at which half of that is left.
_RECENCY_BOOST = 0.02
_RECENCY_DAYS = 30
# How many of the best facts lift their neighbours. Among fewer than this, being next to one is mostly chance.
_SHORT_LIST = 30
# By distance, the share of the gap to the better fact that a neighbour makes up.
_LIFTS = {1: 0.4, 2: 0.32, 3: 0.26}
# Without a run, facts that were observed this close together are taken for one conversation.
_ONE_SITTING = timedelta(hours=1)
# What is left of a score outside the period that a query names. People tell of a thing some days after it.
_OTHER_TIME, _SOON_AFTER, _SOON_DAYS = 0.7, 0.9, 7
# The most that a passage with ORD-9999 scores, as a share of the best with the ORD-1234 that was asked for.
_OTHER_CODE = 0.5


class Candidate(NamedTuple):
    # A UUID, as the database gives it.
    memory_id: Any
    start: int
    end: int
    terms: str
    length: int
    # Its place in the corpus, in the order of writing.
    place: int
    is_page: bool
    run_id: UUID | str | None
    observed_at: datetime
    last_observed_at: datetime


@dataclass(frozen=True, slots=True)
class Corpus:
    """One owner's passages of one status that an agent may read, in the order of writing.

    Without vectors, `candidates` may leave out those that have no word of the query. The totals count them all.
    """

    candidates: Sequence[Candidate]
    count: int
    total_length: int
    vectors: Vectors | None
    # The similarity that a passage needs if it has no word of the query.
    floor: float


@dataclass(frozen=True, slots=True)
class Query:
    words: Sequence[Wanted]
    period: Period | None
    # Those of `words` that name the period.
    period_words: Sequence[Wanted]
    now: datetime
    vector: Any = None

    @classmethod
    def parse(cls, text: str, languages: Languages, now: datetime) -> "Query":
        words, period = parse_query(text, languages), period_named_by(text, now.date())
        return cls(words, period, parse_query(period.words, languages) if period else (), now)


class Ranked(NamedTuple):
    candidate: Candidate
    score: float
    relevance: float


def rank(query: Query, corpus: Corpus) -> Iterator[Ranked]:
    """Each memory that matches, by its best passage, best first. Relevance is worked out as they are taken."""
    candidates = corpus.candidates
    texts = [candidate.terms for candidate in candidates]
    holders = [word.holders(texts) for word in query.words]
    passages = [(candidate.terms, candidate.length) for candidate in candidates]
    by_words = bm25(query.words, passages, corpus.count, corpus.total_length, holders)
    by_meaning, cosines = _similarities(query, corpus)
    if all(word.exact for word in query.words):
        scores = blend(by_words, _words_decide(by_words, by_meaning), corpus.floor, cosines)
    else:
        scores = _lift_neighbours(blend(by_words, by_meaning, corpus.floor, cosines), corpus)
    codes = Codes([word for word in query.words if word not in query.period_words], texts)
    weights, unearned = word_weights(query.words, holders, corpus.count), head_start(holders, corpus.count)
    _demote_other_codes(scores, codes)
    for n, score in _best_first(query, candidates, scores):
        dated = query.period_words if _timeliness(query.period, candidates[n]) > _OTHER_TIME else ()
        coverage = sum(
            weight
            for word, weight, holding in zip(query.words, weights, holders, strict=True)
            if n in holding or word in dated
        )
        found = codes.factor(n) * relevance(coverage, by_meaning[n], unearned)
        yield Ranked(candidates[n], score, round(found, 4))


def bm25(
    query: Sequence[Wanted],
    passages: Sequence[tuple[str, int]],
    count: int,
    total_length: int,
    holders: Sequence[set[int]] | None = None,
) -> list[float]:
    """`passages` are spaced terms with their length: all that hold a query term, of `count` in the corpus."""
    scores, texts = [0.0] * len(passages), [terms for terms, _ in passages]
    mean_length = total_length / count if total_length else 1
    for word, holding in zip(query, holders or [word.holders(texts) for word in query], strict=True):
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


def _similarities(query: Query, corpus: Corpus) -> tuple[list[float | None], list[float]]:
    """Each passage's own part of its cosine, if it has a vector, and the whole."""
    by_meaning: list[float | None] = [None] * len(corpus.candidates)
    cosines = [0.0] * len(corpus.candidates)
    if corpus.vectors is not None and query.vector is not None:
        for n, cosine, own in corpus.vectors.compare(query.vector):
            by_meaning[n], cosines[n] = own, cosine
    return by_meaning, cosines


def blend(
    by_words: Sequence[float], by_meaning: Sequence[float | None], floor: float, cosines: Sequence[float] = ()
) -> list[float]:
    """Scale both from 0 to 1, and weight them. A passage with no vector stands on its words alone.

    Something is always nearest, so a passage with no word in common scores only from the similarity `floor`.
    That applies to `cosines`, if `by_meaning` was derived from them.
    """
    known = [similarity for similarity in by_meaning if similarity is not None]
    best_words, low, high = max(by_words) or 1, min(known, default=0), max(known, default=0)
    scores = []
    for n, (words, similarity) in enumerate(zip(by_words, by_meaning, strict=True)):
        if similarity is None or (not words and (cosines[n] if cosines else similarity) < floor):
            scores.append(words / best_words)
        else:
            meaning = (similarity - low) / (high - low) if high > low else 1
            scores.append((1 - MEANING_WEIGHT) * words / best_words + MEANING_WEIGHT * meaning)
    return scores


def _words_decide(by_words: Sequence[float], by_meaning: Sequence[float | None]) -> list[float | None]:
    """A model cannot tell one identifier from another, so all that have it are taken as equally near."""
    nearest = max((own for own in by_meaning if own is not None), default=None)
    return [nearest if words else own for words, own in zip(by_words, by_meaning, strict=True)]


def _lift_neighbours(scores: list[float], corpus: Corpus) -> list[float]:
    """What was said just before or after a good match is often about the same thing, in other words.

    A neighbour must match a little by itself, and never passes the fact that lifts it.
    """
    if corpus.count < _SHORT_LIST:
        return scores
    candidates, lifted = corpus.candidates, list(scores)
    for best in heapq.nlargest(_SHORT_LIST, range(len(scores)), key=scores.__getitem__):
        for n in range(max(0, best - len(_LIFTS)), min(len(scores), best + len(_LIFTS) + 1)):
            lift = _LIFTS.get(abs(candidates[n].place - candidates[best].place))
            if lift and scores[n] and _said_together(candidates[n], candidates[best]):
                lifted[n] = max(lifted[n], scores[n] + lift * (scores[best] - scores[n]))
    return lifted


def _said_together(one: Candidate, other: Candidate) -> bool:
    if one.is_page or other.is_page or one.run_id != other.run_id:
        return False
    return one.run_id is not None or abs(one.observed_at - other.observed_at) <= _ONE_SITTING


def _demote_other_codes(scores: list[float], codes: Codes) -> None:
    right, wrong = (max((scores[n] for n in among), default=0) for among in (codes.holders, codes.mistaken))
    if right and wrong:
        for n in codes.mistaken:
            scores[n] *= min(1, _OTHER_CODE * right / wrong)


def _best_first(
    query: Query, candidates: Sequence[Candidate], scores: Sequence[float]
) -> list[tuple[int, float]]:
    """The position and final score of each memory's best passage. Of equals, the later memory is first."""
    best: dict[Any, int] = {}
    for n, score in enumerate(scores):
        held = best.get(candidates[n].memory_id)
        if score > 0 and (held is None or score > scores[held]):
            best[candidates[n].memory_id] = n
    weighted = (
        (scores[n] * _recency(query.now, candidates[n]) * _timeliness(query.period, candidates[n]), n)
        for n in best.values()
    )
    return [(n, score) for score, n in sorted(weighted, reverse=True)]


def _recency(now: datetime, candidate: Candidate) -> float:
    age_days = max(0.0, (now - candidate.last_observed_at).total_seconds() / 86_400)
    return 1 + _RECENCY_BOOST * _RECENCY_DAYS / (_RECENCY_DAYS + age_days)


def _timeliness(period: Period | None, candidate: Candidate) -> float:
    if period is None:
        return 1
    days = {candidate.observed_at.date(), candidate.last_observed_at.date()}
    if any(map(period.holds, days)):
        return 1
    return _SOON_AFTER if any(period.holds(day, _SOON_DAYS) for day in days) else _OTHER_TIME
