"""Orders passages for a query. It reads no database or clock, and a `Corpus` depends on no query."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from memadmin.core.text.periods import Period, period_named_by
from memadmin.core.text.search import Languages, Wanted, parse_query
from memadmin.recall.cache.passages import Corpus
from memadmin.recall.cache.table import Array, as_time
from memadmin.recall.relevance import Codes, head_start, relevance, word_weights
from memadmin.recall.words import Holders, word_scores

MEANING_WEIGHT = 0.7
# The most that being new adds to a score, and the age at which half of that is left.
_RECENCY_BOOST = 0.02
_RECENCY_DAYS = 30
# How many of the best facts lift their neighbours. Among fewer than this, being next to one is mostly chance.
_SHORT_LIST = 30
# By distance, the share of the gap to the better fact that a neighbour makes up.
_DISTANCES, _LIFTS = np.array([-3, -2, -1, 1, 2, 3]), np.array([0.26, 0.32, 0.4, 0.4, 0.32, 0.26])
# Without a run, facts that were observed this close together are taken for one conversation.
_ONE_SITTING = np.timedelta64(1, "h")
# What is left of a score outside the period that a query names. People tell of a thing some days after it.
_OTHER_TIME, _SOON_AFTER, _SOON_DAYS = 0.7, 0.9, 7
# The most that a passage with ORD-9999 scores, as a share of the best with the ORD-1234 that was asked for.
_OTHER_CODE = 0.5
_SECOND = np.timedelta64(1, "s")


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
    # In hex.
    memory_id: str
    # Of its best passage.
    start: int
    end: int
    score: float
    relevance: float


def rank(
    query: Query,
    corpus: Corpus,
    floor: float,
    limit: int,
    min_relevance: float = 0,
    allowed: Collection[UUID] | None = None,
) -> list[Ranked]:
    """The best memories that match, each by its best passage. `floor` is as for `blend`.

    Those that are not `allowed` are still scored, so that a filter changes no memory's score or relevance.
    """
    count, words = corpus.count, query.words
    holders = [Holders.of(word, corpus.find, count) for word in words]
    by_words = word_scores(
        words, holders, partial(corpus.column, "length"), count, (count, corpus.total_length)
    )
    by_meaning, cosines = _similarities(query, corpus)
    only_identifiers = all(word.exact for word in words)
    if by_meaning is None:
        scores = by_words / (by_words.max() or 1)
    else:
        # A model cannot tell one identifier from another, so all that have it are taken as equally near.
        near = np.where(by_words > 0, np.nanmax(by_meaning), by_meaning) if only_identifiers else by_meaning
        scores = blend(by_words, near, floor, cosines)
    if not scores.any():
        return []
    if not only_identifiers and count >= _SHORT_LIST:
        _lift_neighbours(scores, corpus)
    dating = [word in query.period_words for word in words]
    codes = Codes([(words[n], holders[n]) for n, is_date in enumerate(dating) if not is_date], corpus)
    _demote_other_codes(scores, codes)
    places = _best_passages(scores, corpus)
    if allowed is not None:
        wanted = {pk.hex.encode() for pk in allowed}
        places = places[np.array([pk in wanted for pk in corpus.column("id", places).tolist()], bool)]

    def relevance_at(places: Array) -> Array:
        is_dated = _timeliness(query.period, corpus, places) > _OTHER_TIME
        coverage = np.zeros(len(places))
        for weight, holding, is_date in zip(
            word_weights(words, holders, count), holders, dating, strict=True
        ):
            coverage += weight * (holding.include(places) | (is_date and is_dated))
        similarity = None if by_meaning is None else by_meaning.take(places)
        return (codes.factors(places) * relevance(coverage, similarity, head_start(holders, count))).round(4)

    if min_relevance:
        places = places[relevance_at(places) >= min_relevance]
    places, final = _best_first(query, corpus, places, scores.take(places), limit)
    ids, starts, ends = (corpus.column(name, places).tolist() for name in ("id", "start", "end"))
    return list(
        map(Ranked, map(bytes.decode, ids), starts, ends, final.tolist(), relevance_at(places).tolist())
    )


def _similarities(query: Query, corpus: Corpus) -> tuple[Array | None, Array | None]:
    """Each passage's own part of its cosine, and the whole. NaN for one that has no vector."""
    if query.vector is None or corpus.meanings is None:
        return None, None
    by_meaning, cosines = np.full((2, corpus.count), np.nan)
    cosines[corpus.meanings.places], by_meaning[corpus.meanings.places] = corpus.meanings.compare(
        query.vector
    )
    return by_meaning, cosines


def blend(by_words: Any, by_meaning: Any, floor: float, cosines: Array | None = None) -> Array:
    """Scale both from 0 to 1, and weight them. A passage with no vector, None or NaN, stands on its words alone.

    Something is always nearest, so a passage with no word in common scores only from the similarity `floor`.
    That applies to `cosines`, if `by_meaning` was derived from them.
    """
    words, similarity = np.asarray(by_words, float), np.asarray(by_meaning, float)
    best_words, low, high = words.max() or 1, np.fmin.reduce(similarity), np.fmax.reduce(similarity)
    meaning = (similarity - low) / (high - low) if high > low else 1
    too_far = (words == 0) & ((similarity if cosines is None else cosines) < floor)
    both = (1 - MEANING_WEIGHT) * words / best_words + MEANING_WEIGHT * meaning
    return np.where(np.isnan(similarity) | too_far, words / best_words, both)


def _at_least_nth(values: Array, n: int, share: float = 1) -> Array:
    """The positions of the values that reach a share of the nth largest."""
    least = np.partition(values, -n)[-n] * share if len(values) > n else 0
    return (values >= least).nonzero()[0]


def _lift_neighbours(scores: Array, corpus: Corpus) -> None:
    """What was said just before or after a good match is often about the same thing, in other words.

    A neighbour must match a little by itself, and never passes the fact that lifts it.
    """
    [best] = (scores > 0).nonzero()
    if len(best) > _SHORT_LIST:
        best = best.take(_at_least_nth(scores.take(best), _SHORT_LIST))
        best = best.take((-scores.take(best)).argsort(kind="stable")[:_SHORT_LIST])
    around = best[:, None] + _DISTANCES
    row, side = ((around >= 0) & (around < corpus.count) & (scores.take(around, mode="clip") > 0)).nonzero()
    if not len(row):
        return
    pairs = np.array((best.take(row), around[row, side]))
    (better, own), (runs, other_runs) = scores.take(pairs), corpus.column("run", pairs)
    one_sitting = abs(np.subtract(*corpus.column("observed_at", pairs))) <= _ONE_SITTING
    together = (runs == other_runs) & ((runs != 0) | one_sitting) & ~corpus.column("is_page", pairs).any(0)
    np.maximum.at(scores, pairs[1][together], (own + _LIFTS.take(side) * (better - own))[together])


def _demote_other_codes(scores: Array, codes: Codes) -> None:
    if codes.mistaken is not None:
        right, wrong = ((scores * among).max() for among in (codes.holders, codes.mistaken))
        if right and wrong:
            scores[codes.mistaken] *= min(1, _OTHER_CODE * right / wrong)


def _best_passages(scores: Array, corpus: Corpus) -> Array:
    """The places that match, with only the best, and then the first, of each page."""
    [places] = (scores > 0).nonzero()
    if not corpus.has_pages:
        return places
    is_page = corpus.column("is_page", places)
    pages = places[is_page]
    pages = pages.take((-scores.take(pages)).argsort(kind="stable"))
    _, firsts = np.unique(corpus.column("id", pages), return_index=True)
    return np.concatenate((places[~is_page], pages.take(firsts)))


def _best_first(
    query: Query, corpus: Corpus, places: Array, scores: Array, limit: int
) -> tuple[Array, Array]:
    """The best places, and their final scores. Of equals, the later memory is first."""
    if len(places) > 8 * limit > 0:
        # The rest are too far behind for time to make up.
        near = _at_least_nth(scores, limit, (_OTHER_TIME if query.period else 1) / (1.001 + _RECENCY_BOOST))
        places, scores = places.take(near), scores.take(near)
    ages: Array = as_time(query.now) - corpus.column("last_observed_at", places)
    age_days = np.maximum(0, ages / _SECOND / 86_400)
    recency = 1 + _RECENCY_BOOST * _RECENCY_DAYS / (_RECENCY_DAYS + age_days)
    scores = scores * recency * _timeliness(query.period, corpus, places)
    best = np.lexsort((places, scores))[::-1][:limit]
    return places.take(best), scores.take(best)


def _timeliness(period: Period | None, corpus: Corpus, places: Array) -> Array | float:
    if period is None:
        return 1
    days = np.array([corpus.column(name, places) for name in ("observed_at", "last_observed_at")], "M8[D]")
    firsts, ends = np.array(period.spans, "M8[D]").T[:, :, None, None]
    during, soon_after = (((firsts <= days) & (days < ends + late)).any((0, 1)) for late in (0, _SOON_DAYS))
    return np.where(during, 1, np.where(soon_after, _SOON_AFTER, _OTHER_TIME))
