"""How well a passage answers a query, from 0 to 1. Unlike a score, it does not depend on what else was found."""

import math
import re
from collections.abc import Sequence

import numpy as np

from memadmin.core.text.search import Wanted
from memadmin.recall.cache.passages import Corpus
from memadmin.recall.cache.table import Array
from memadmin.recall.words import Holders

# As if every owner had this many more passages, so that among few no word counts as common.
_PRIOR_PASSAGES = 30
# What holding every word is worth as a cosine, the sum that gives 0.5, and how steeply it rises there.
_WORDS_AS_COSINE, _MIDPOINT, _STEEPNESS = 0.3, 0.4, 9
# A word that many passages have, such as the person's name, raises all their cosines by up to this much.
_SHARED_WORD_COSINE, _MOST_SHARED = 0.12, 0.4
# What is left of a passage's relevance if it has none of the query's codes, and if it has another like them.
_NO_CODE, _OTHER_CODE = 0.7, 0.15
# Each new one is a scan of every passage.
_MOST_SHAPES = 8
_YEAR = r"(?:19|20)\d\d\b"
# A round number is an amount.
_CODE = re.compile(rf"(?!{_YEAR}|\d{{1,5}}00$)(?:\d{{3,}}$|.*(?:[a-z]\d\d|\d{{5}}))")


class Codes:
    """A query's order numbers, phone numbers and addresses. To a model, one is as good as another."""

    def __init__(self, words: Sequence[tuple[Wanted, Holders]], corpus: Corpus) -> None:
        by_shape: dict[str, list[Array]] = {}
        shapes = [_shape(word) for word, _ in words]
        for (_, holding), shape in zip(words, shapes, strict=True):
            if shape:
                by_shape.setdefault(shape, []).append(holding.places)
        self._without = 0.0 if all(shapes) else _NO_CODE
        # By place: whether it has one of them, and whether it has only ORD-9999 where the query has ORD-1234.
        self.holders: Array | None = None
        self.mistaken: Array | None = None
        if by_shape:
            self.holders = np.zeros(corpus.count, bool)
            self.holders[np.concatenate([places for each in by_shape.values() for places in each])] = True
            alike = np.any([corpus.matching(shape) for shape in list(by_shape)[:_MOST_SHAPES]], 0)
            # One that has the order asked for may well give another amount.
            self.mistaken = alike & ~self.holders

    def factors(self, places: Array) -> Array | float:
        if self.holders is None or self.mistaken is None:
            return 1
        without = np.where(self.mistaken.take(places), min(self._without, _OTHER_CODE), self._without)
        return np.where(self.holders.take(places), 1, without)


def _shape(word: Wanted) -> str:
    """A pattern for the stored terms of codes like this one. Empty if the word is no code."""
    if any("@" in term for term in word.exact):
        return "@"
    whole = word.whole_identifier
    if not _CODE.match(whole):
        return ""
    return rf" (?!{_YEAR})\d{{{len(whole)}}} " if whole.isdigit() else f" {_any_digits(whole)} "


def _any_digits(code: str) -> str:
    return r"\d+".join(map(re.escape, re.split(r"\d+", code)))


def word_weights(words: Sequence[Wanted], holders: Sequence[Holders], count: int) -> list[float]:
    """Each word's share of the query. One that most of the owner's passages have, such as a name, has little."""
    weights = [
        word.weight * math.log((count + _PRIOR_PASSAGES) / (len(holding.places) + 2))
        for word, holding in zip(words, holders, strict=True)
    ]
    total = sum(weights)
    return [weight / total for weight in weights]


def head_start(holders: Sequence[Holders], count: int) -> float:
    """The part of a similarity that comes of the query's commonest word, and says nothing of an answer."""
    share = max((len(holding.places) for holding in holders), default=0) / (count + _PRIOR_PASSAGES)
    return _SHARED_WORD_COSINE * min(1, share / _MOST_SHARED)


def relevance(coverage: Array, similarity: Array | None, unearned: float) -> Array:
    """`coverage` is the share of the query's words that the passage has. A model can only add to it."""
    if similarity is None:
        return coverage
    evidence = similarity - unearned + _WORDS_AS_COSINE * coverage - _MIDPOINT
    return np.fmax(coverage, 0.5 + np.tanh(_STEEPNESS * evidence / 2) / 2)
