"""The closer look, on vectors recorded from the real model. `python -m tests.core.judge.test_meaning` records them."""

from functools import cache
from pathlib import Path

import numpy
import pytest

from memadmin.core.judge import STARTER, Fact, Relation, compare, meaning
from memadmin.core.judge.classifier import similarity
from memadmin.core.judge.pairs import Pair

RECORDED = Path(__file__).with_name("vectors.npz")
PARAPHRASES = [
    ("Repairs old clocks", "The user fixes antique clocks"),
    ("Wants the manual in Danish", "The customer mentioned that they would like a Danish manual"),
    ("Uses Grafana for dashboards", "Their dashboards are built in Grafana"),
    ("Has a rash on the forearm", "The patient reports a forearm rash"),
    ("The scanner freezes often", "The scanner frequently hangs"),
    ("Vive en Sevilla", "Su domicilio está en Sevilla"),
]
LOOK_ALIKES = [
    ("Is from Porto", "Lives in Porto"),
    ("Lives in Porto", "Works in Porto"),
    ("Likes horror films", "Is a fan of comedy movies"),
    ("Sleeps 8 hours", "Works 8 hours a day"),
    ("Uses Salesforce", "Their Salesforce data is a mess"),
    ("Repairs old clocks", "The user fixes antique radios"),
    ("Has a rash on the forearm", "The patient reports a forearm fracture"),
    (
        "Ana asked Ben if he had read any good books lately",
        "Ana asked Ben about the book he reads with his club",
    ),
]
# A fact, a paraphrase, and a look-alike that is near the threshold.
CLOSE_CALL = "The scanner freezes often", "The scanner frequently hangs", "The scanner frequently overheats"


@cache
def vectors():
    with numpy.load(RECORDED) as file:
        return dict(zip(file["texts"], map(bytes, file["vectors"]), strict=True))


def recorded(texts):
    return [vectors()[text] for text in texts]


def facts(texts):
    return [Fact(text, "", vector) for text, vector in zip(texts, recorded(texts), strict=True)]


@pytest.mark.parametrize("texts", PARAPHRASES)
def test_a_free_paraphrase_is_folded(texts):
    assert compare(*facts(texts), embed=recorded).relation is Relation.REPEATS


@pytest.mark.parametrize("texts", LOOK_ALIKES)
def test_a_look_alike_that_says_something_else_is_kept(texts):
    assert compare(*facts(texts), embed=recorded).relation is not Relation.REPEATS


def look(*texts):
    old, new = facts(texts)
    pair = Pair(old, new, STARTER)
    return meaning.look(
        old, new, pair, similarity(old, new), meaning.vectors_for([old, new], [pair], recorded)
    )


def test_a_synonym_counts_for_less_than_news():
    old, same, other = CLOSE_CALL
    chances = [meaning.chance_of_repeat(look(old, new), meaning.weights()) for new in (same, other)]
    assert chances[0] > chances[1]


def test_the_network_was_fitted_for_these_features():
    assert list(meaning.weights()["features"]) == list(look(*PARAPHRASES[0]).features)


if __name__ == "__main__":
    from benchmarks.judge.vectors import embed
    from memadmin.core.judge.facts import read

    sentences = {text for pair in (*PARAPHRASES, *LOOK_ALIKES, CLOSE_CALL) for text in pair}
    texts = sorted(sentences | {word for text in sentences for _, word in read(text, "").written})
    numpy.savez_compressed(RECORDED, texts=texts, vectors=[numpy.frombuffer(v, "int8") for v in embed(texts)])
