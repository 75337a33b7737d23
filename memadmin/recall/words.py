"""Which texts hold a query's words, and their BM25 scores."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from memadmin.core.text.search import Wanted
from memadmin.recall.cache.postings import Postings
from memadmin.recall.cache.table import Array

_K1 = 1.2
_B = 0.75
_LESS_EXACT = 0.7
_NONE = np.empty(0, np.intp)


class Holders(NamedTuple):
    """The texts that have one word of a query."""

    places: Array
    times: Array
    # 0 for those that have it most exactly, then 1, and so on. None if all are alike.
    grades: Array | None = None

    @classmethod
    def of(cls, word: Wanted, find: Callable[[str], Array], size: int) -> "Holders":
        """`find` gives the places that hold a term, each as often as it does. All are below `size`."""
        found = {term: find(term) for terms in (*word.ways, word.exact) for term in terms}
        if not (ways := [way for way in word.ways if all(len(found[term]) for term in way)]):
            return cls(_NONE, _NONE)
        counts = {term: np.bincount(places, minlength=size) for term, places in found.items()}
        if len(counts) == 1:
            [times] = counts.values()
            [places] = times.nonzero()
            return cls(places, times.take(places))
        held = reduce(np.logical_or, (reduce(np.minimum, map(counts.__getitem__, way)) > 0 for way in ways))
        [places] = held.nonzero()
        times = reduce(np.maximum, (counts[way[0]].take(places) for way in word.ways))
        if not word.exact:
            return cls(places, times)
        lacking = reduce(
            lambda high, low: 2 * high + low, (1 * (counts[t].take(places) == 0) for t in word.exact)
        )
        kinds, grades = np.unique(lacking, return_inverse=True)
        return cls(places, times, grades if len(kinds) > 1 else None)

    def include(self, places: Array) -> Array | bool:
        if not len(self.places):
            return False
        return self.places.take(self.places.searchsorted(places), mode="clip") == places


def word_scores(
    words: Sequence[Wanted],
    holders: Sequence[Holders],
    lengths_at: Callable[[Array], Array],
    size: int,
    totals: tuple[int, int],
) -> Array:
    """By place. `totals` are the number of texts in the corpus, which may be more than `size`, and their length."""
    scores, (count, total_length) = np.zeros(size), totals
    mean_length = total_length / count if total_length else 1
    for word, (places, times, grades) in zip(words, holders, strict=True):
        if not len(places):
            continue
        rarity = word.weight * math.log(1 + (count - len(places) + 0.5) / (len(places) + 0.5))
        share = times / (times + _K1 * (1 - _B + _B * lengths_at(places) / mean_length))
        if grades is None:
            scores[places] += rarity * (_K1 + 1) * share
        else:
            # So narrow a range that no length or repetition lifts a match above a more exact one.
            scores[places] += rarity * _LESS_EXACT**grades * (0.85 + 0.3 * share)
    return scores


def bm25(
    query: Sequence[Wanted], passages: Sequence[tuple[str, int]], count: int, total_length: int
) -> list[float]:
    """`passages` are spaced terms with their length: all that hold a query term, of `count` in the corpus."""
    sought = {term for word in query for terms in (*word.ways, word.exact) for term in terms}
    postings, lengths = Postings(), np.array([length for _, length in passages])
    postings.add([list(filter(sought.__contains__, terms.split())) for terms, _ in passages])
    holders = [Holders.of(word, postings.find, len(passages)) for word in query]
    return word_scores(query, holders, lengths.take, len(passages), (count, total_length)).tolist()
