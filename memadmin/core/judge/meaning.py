"""A closer look, with the embedding model, at a pair that may be a paraphrase.

The stored vectors include the subjects, and say nothing about single words. Here the texts are embedded alone, and so
are their words. A small network weighs each word that only one text has against the other text, so that a synonym or
a turn of phrase counts for little and a new detail for much. Fit the weights again after any change here.

numpy comes with the embedding model, so it is imported only where there is one.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from math import tanh
from typing import Any, NamedTuple

from memadmin.core.judge.classifier import DIMENSIONS, Chances, inputs
from memadmin.core.judge.facts import Fact, Reading
from memadmin.core.judge.pairs import LIGHT, Pair
from memadmin.core.judge.repeats import doubts, may_repeat
from memadmin.core.judge.words import is_unspaced

Embed = Callable[[Sequence[str]], list[bytes]]
WEIGHTS = "meaning.npz"
# A pair with more words of its own on either side is never folded.
MOST_WORDS = 6
_WORD_FEATURES = 10
# A look costs two calls to the model, so few pairs get one.
_WORTH_A_LOOK = 0.2


class Look(NamedTuple):
    """What the network reads of a pair."""

    features: dict[str, float]
    # From the older text's vector to the newer's.
    shift: Any
    # For the older and the newer, a row for each word of its own: how it matches the other text, and its vector.
    words: Any


def is_worth_a_look(pair: Pair, first: Chances) -> bool:
    few_words = max(len(pair.dropped), len(pair.added)) <= MOST_WORDS
    return first.repeat >= _WORTH_A_LOOK and first.change < 0.5 and few_words and may_repeat(pair)


def vectors_for(facts: Sequence[Fact], pairs: Sequence[Pair], embed: Embed) -> dict[str, Any]:
    """Of unit length, for the facts' texts and the pairs' words."""
    import numpy

    found = {fact.text: fact.vector for fact in facts if fact.vector and not fact.subject}
    texts = {fact.text for fact in facts}
    words = {word for p in pairs if p.added or p.dropped for _, word in (*p.old.written, *p.new.written)}
    # In one batch, each word would be padded to the length of a text.
    for batch in (texts, words):
        if missing := sorted(batch - found.keys()):
            found.update(zip(missing, embed(missing), strict=True))
    rows = numpy.array([numpy.frombuffer(vector, "int8") for vector in found.values()], "float32")
    return dict(zip(found, rows / numpy.linalg.norm(rows, axis=1, keepdims=True).clip(1), strict=True))


def look(old: Fact, new: Fact, pair: Pair, similarity: float, vectors: Mapping[str, Any]) -> Look:
    import numpy

    texts, readings, own = (
        (vectors[old.text], vectors[new.text]),
        (pair.old, pair.new),
        (pair.dropped, pair.added),
    )
    features = inputs(pair, similarity) | doubts(pair) | {"texts": float(texts[0] @ texts[1])}
    features["foreign"] = not (old.text + new.text).isascii()
    features["unspaced"] = any(map(is_unspaced, pair.dropped | pair.added))
    words = numpy.zeros((2, MOST_WORDS, _WORD_FEATURES + DIMENSIONS), "float32")
    for side, other in ((0, 1), (1, 0)):
        reading = readings[side]
        for row, (stem, word) in enumerate(entry for entry in reading.written if entry[0] in own[side]):
            vector = vectors[word]
            near = {theirs: vector @ vectors[written] for theirs, written in readings[other].written}
            cosines = (
                max((near[theirs] for theirs in own[other]), default=0),
                max(near.values(), default=0),
                vector @ texts[other],
                vector @ texts[side],
            )
            places = stem in reading.head, stem == reading.sequence[0], stem == reading.sequence[-1]
            form = stem in LIGHT, 2 * _letters_found(stem, readings[other]), *places
            words[side, row, :_WORD_FEATURES] = 1, *(4 * cosine - 1.5 for cosine in cosines), *form
            words[side, row, _WORD_FEATURES:] = 3 * vector
    return Look(features, 6 * (texts[1] - texts[0]), words)


def _letters_found(stem: str, other: Reading) -> float:
    """The model is English, but the forms of a word share their letters in most languages."""
    return sum(f" {stem} "[n : n + 3] in other.trigrams for n in range(len(stem))) / len(stem)


@cache
def weights() -> dict[str, Any]:
    import numpy

    with files(__package__).joinpath(WEIGHTS).open("rb") as file:
        return dict(numpy.load(file))


def chance_of_repeat(seen: Look, fitted: Mapping[str, Any]) -> float:
    """The first axis of each layer holds networks that were fitted apart, whose log odds are averaged."""
    import numpy

    features = (numpy.array(list(seen.features.values())) - fitted["mean"]) / fitted["spread"]
    odds = []
    for words, hidden, output in zip(fitted["words"], fitted["hidden"], fitted["output"], strict=True):
        pooled = (seen.words @ words).clip(0).sum(axis=1).ravel()
        odds.append((numpy.concatenate([[1], features, seen.shift, pooled]) @ hidden).clip(0) @ output)
    return (1 + tanh(sum(odds) / len(odds) / 2)) / 2
