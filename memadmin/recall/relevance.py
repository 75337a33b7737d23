"""How well a passage answers a query, from 0 to 1. Unlike a score, it does not depend on what else was found."""

import math
import re
from collections.abc import Sequence

from memadmin.core.text.search import Wanted

# As if every owner had this many more passages, so that among few no word counts as common.
_PRIOR_PASSAGES = 30
# What holding every word is worth as a cosine, the sum that gives 0.5, and how steeply it rises there.
_WORDS_AS_COSINE, _MIDPOINT, _STEEPNESS = 0.3, 0.4, 9
# A word that many passages have, such as the person's name, raises all their cosines by up to this much.
_SHARED_WORD_COSINE, _MOST_SHARED = 0.12, 0.4
# What is left of a passage's relevance if it has none of the query's codes, and if it has another like them.
_NO_CODE, _OTHER_CODE = 0.7, 0.15
# Each is a scan of every passage.
_MOST_SHAPES = 8
_YEAR = r"(?:19|20)\d\d\b"
# A round number is an amount.
_CODE = re.compile(rf"(?!{_YEAR}|\d{{1,5}}00$)(?:\d{{3,}}$|.*(?:[a-z]\d\d|\d{{5}}))")


class Codes:
    """A query's order numbers, phone numbers and addresses. To a model, one is as good as another."""

    def __init__(self, words: Sequence[Wanted], texts: Sequence[str]) -> None:
        by_shape: dict[str, set[int]] = {}
        shapes = [_shape(word) for word in words]
        for word, shape in zip(words, shapes, strict=True):
            if shape:
                by_shape.setdefault(shape, set()).update(word.holders(texts))
        self.holders = set().union(*by_shape.values())
        self._without = 1.0 if not by_shape else 0.0 if all(shapes) else _NO_CODE
        # The passages that have ORD-9999 where the query has ORD-1234.
        self.mistaken: set[int] = set()
        for shape, holders in list(by_shape.items())[:_MOST_SHAPES]:
            alike = re.compile(shape).search
            self.mistaken.update(n for n, text in enumerate(texts) if n not in holders and alike(text))
        if len(by_shape) > 1:
            # One that has the order asked for may well give another amount.
            self.mistaken -= self.holders

    def factor(self, position: int) -> float:
        if position in self.holders:
            return 1.0
        return min(self._without, _OTHER_CODE) if position in self.mistaken else self._without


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


def word_weights(words: Sequence[Wanted], holders: Sequence[set[int]], count: int) -> list[float]:
    """Each word's share of the query. One that most of the owner's passages have, such as a name, has little."""
    weights = [
        word.weight * math.log((count + _PRIOR_PASSAGES) / (len(holding) + 2))
        for word, holding in zip(words, holders, strict=True)
    ]
    total = sum(weights)
    return [weight / total for weight in weights]


def head_start(holders: Sequence[set[int]], count: int) -> float:
    """The part of a similarity that comes of the query's commonest word, and says nothing of an answer."""
    share = max(map(len, holders), default=0) / (count + _PRIOR_PASSAGES)
    return _SHARED_WORD_COSINE * min(1, share / _MOST_SHARED)


def relevance(coverage: float, similarity: float | None, unearned: float) -> float:
    """`coverage` is the share of the query's words that the passage has. A model can only add to it."""
    if similarity is None:
        return coverage
    evidence = similarity - unearned + _WORDS_AS_COSINE * coverage - _MIDPOINT
    return max(coverage, 0.5 + math.tanh(_STEEPNESS * evidence / 2) / 2)
