"""A logistic regression for the chances of a change and of a repeat, fitted by benchmarks/judge/fit.py."""

import json
from array import array
from functools import cache, lru_cache
from importlib.resources import files
from math import exp, sqrt
from operator import mul
from typing import Any, NamedTuple

from memadmin.core.judge.facts import Fact
from memadmin.core.judge.features import features
from memadmin.core.judge.pairs import Pair
from memadmin.core.judge.verdicts import Level

DIMENSIONS = 384
# These show a change only if the two facts are about one thing.
_WITH_COSINE = (
    *("change", "ending", "start", "denial", "happened", "came to pass", "old ongoing", "other state"),
    *("both numbers", "other name", "other option", "both likings", "same subject", "may repeat"),
)


class Chances(NamedTuple):
    change: float
    repeat: float


class Thresholds(NamedTuple):
    mark: float
    replace: float
    fold: float
    # After the closer look of meaning.py.
    fold_closely: float


def fits_model(name: str) -> bool:
    """The weights mean nothing for another model's vectors. With such a model, judge by words."""
    return "all-minilm-l6-v2" in name.lower()


@cache
def weights(level: Level) -> dict[str, Any]:
    return json.loads(files(__package__).joinpath(f"{level}.json").read_bytes())


def thresholds(level: Level) -> Thresholds:
    return Thresholds(*weights(level)["thresholds"])


@lru_cache(maxsize=2048)
def _signed(vector: bytes) -> tuple["array[int]", float]:
    values = array("b", vector)
    return values, sqrt(sum(map(mul, values, values))) or 1.0


def cosine(one: bytes, other: bytes) -> float:
    (a, a_length), (b, b_length) = _signed(one), _signed(other)
    return sum(map(mul, a, b)) / (a_length * b_length)


def similarity(old: Fact, new: Fact) -> float | None:
    """The cosine of their vectors. None unless both have one of the right size."""
    if not (old.vector and new.vector and len(old.vector) == len(new.vector) == DIMENSIONS):
        return None
    return cosine(old.vector, new.vector)


def inputs(pair: Pair, similarity: float | None) -> dict[str, float]:
    words = features(pair)
    if similarity is None:
        return words
    # A shared subject is part of both vectors, and makes any two facts look closer.
    return words | {
        "cosine": 2 * similarity - 1,
        "far": 4 * max(0.0, 0.35 - similarity),
        "close": 4 * max(0.0, similarity - 0.7),
        **{f"cosine, {name}": 3 * (similarity - 0.4) * words[name] for name in _WITH_COSINE},
        "titled alike": bool(pair.old.subject & pair.new.subject),
        "titled once": bool(pair.old.subject) != bool(pair.new.subject),
    }


def chances(values: dict[str, float], cues: dict[str, float], level: Level) -> Chances:
    fitted = weights(level)
    change, repeat = fitted["bias"]
    for table, found in ((fitted["features"], values), (fitted["cues"], cues)):
        for name, value in found.items():
            if value and name in table:
                change += table[name][0] * value
                repeat += table[name][1] * value
    top = max(0.0, change, repeat)
    odds = exp(-top), exp(change - top), exp(repeat - top)
    return Chances(odds[1] / sum(odds), odds[2] / sum(odds))
