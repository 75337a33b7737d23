"""Fits the judge's weights and thresholds on the training data. Run `python -m benchmarks.judge.fit`.

It never reads the held-out data. Add `--list` for each error in cross-validation.
"""

import json
import random
import re
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy

from benchmarks.judge import data
from benchmarks.judge.data import Example
from benchmarks.judge.vectors import embedded
from memadmin.core.judge import STARTER, Level, Relation, classifier
from memadmin.core.judge.classifier import Chances, Thresholds
from memadmin.core.judge.decisions import decide
from memadmin.core.judge.features import cues
from memadmin.core.judge.pairs import Pair
from memadmin.core.judge.repeats import identical

LABELS = ("compatible", "change", "repeat")
_OPENS_WITH_A_VERB = re.compile(r"(?:Is|Has|Was|Had|Does|Doesn't|[A-Z][a-z]+(?:s|ed)) (?!is|are|was|has)")
FOLDS, STEPS = 5, 250
# A cue is one word, so it must be seen in several groups, and is held closer to zero than a feature.
CUE_GROUPS, CUE_SCALE, PENALTY = 3, 0.7, 4.0
# The share of the other pairs that cross-validation may mark, retire and fold. The targets are 12%, and 1% for both.
MAY_MARK, MAY_RETIRE, MAY_FOLD = 0.11, 0.003, 0.002


def examples() -> tuple[list[Example], int]:
    """All of them, and how many of the first are written pairs as they were filed."""
    chance = random.Random(0)
    written = [*data.pairs(data.TRAIN), *data.family_pairs(chance)]
    refiled = [_named(_refiled(example, chance), chance) for example in written]
    return [*written, *refiled, *data.history_pairs(data.TRAIN)], len(written)


def _refiled(example: Example, chance: random.Random) -> Example:
    """Each pair is learnt under other subjects too, so that how one writer files facts is no shortcut."""
    vague = chance.choice(["preferences", "notes", "personal_info"])
    subject = chance.choices(["", example.old.subject or example.new.subject, vague], [2, 2, 1])[0]
    return example._replace(
        old=example.old._replace(subject=subject), new=example.new._replace(subject=subject)
    )


def _named(example: Example, chance: random.Random) -> Example:
    """Some writers open every fact with the customer's name, which then says nothing about a pair."""
    facts = example.old, example.new
    if chance.random() < 0.5 or not all(_OPENS_WITH_A_VERB.match(fact.text) for fact in facts):
        return example
    name = chance.choice(["Maya", "Jonas", "Amara", "Li", "Pedro", "Ruth"])
    old, new = (fact._replace(text=f"{name} {fact.text[0].lower()}{fact.text[1:]}") for fact in facts)
    return example._replace(old=old, new=new)


def regression(rows: list[dict[int, float]], labels: numpy.ndarray, width: int) -> numpy.ndarray:
    """Multinomial, with an L2 penalty, by Adam over the sparse rows. Gives each label's weights against the first's."""
    row = numpy.repeat(numpy.arange(len(rows)), [len(values) for values in rows])
    column = numpy.array([n for values in rows for n in values])
    value = numpy.array([v for values in rows for v in values.values()], dtype=float)
    wanted = numpy.eye(len(LABELS))[labels].T
    weights, speed, spread = numpy.zeros((3, len(LABELS), width))
    for step in range(1, STEPS + 1):
        odds = numpy.exp([numpy.bincount(row, w[column] * value, len(rows)) for w in weights])
        errors = odds / odds.sum(axis=0) - wanted
        slope = (
            numpy.array([numpy.bincount(column, e[row] * value, width) for e in errors]) + PENALTY * weights
        )
        speed, spread = 0.9 * speed + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        rate = 0.15 * (1 - step / STEPS)
        weights = weights - rate * speed / (numpy.sqrt(spread / (1 - 0.99**step)) + 1e-8)
    return (weights[1:] - weights[0]).T


def _chances(row: dict[int, float], weights: numpy.ndarray) -> Chances:
    odds = numpy.exp(numpy.array(list(row.values())) @ weights[list(row)])
    return Chances(*(odds / (1 + odds.sum())).tolist())


def _threshold(wrong: list[float], allowed: float, floor: float) -> float:
    """The lowest that lets no more than `allowed` of these scores through."""
    return round(max(floor, sorted([*wrong, 0.0], reverse=True)[min(int(allowed), len(wrong))] + 0.001), 3)


def _thresholds(judged: list[tuple[Example, Pair, Chances]], level: Level) -> Thresholds:
    compatible = sum(example.label == "compatible" for example, _, _ in judged)

    def scores(relation: Relation, at_least: Thresholds, *labels: str) -> list[float]:
        verdicts = (
            decide(p, c, at_least, level) for e, p, c in judged if e.label in labels and not identical(p)
        )
        return [verdict.score for verdict in verdicts if verdict.relation is relation]

    folds = scores(Relation.REPEATS, Thresholds(2, 2, 0), "compatible", "change")
    marks = scores(Relation.UNSURE, Thresholds(0, 2, 2), "compatible")
    retirements = scores(Relation.REPLACES, Thresholds(0, 0, 2), "compatible")
    return Thresholds(
        _threshold(marks, MAY_MARK * compatible, 0.3),
        _threshold(retirements, MAY_RETIRE * compatible, 0.9),
        _threshold(folds, MAY_FOLD * compatible, 0.8),
    )


def fit(level: Level, every: list[Example], written: int) -> dict[str, object]:
    pairs = [Pair(example.old, example.new, STARTER) for example in every]
    cosines = [classifier.similarity(e.old, e.new) if level is Level.EMBEDDINGS else None for e in every]
    features = [classifier.inputs(pair, cosine) for pair, cosine in zip(pairs, cosines, strict=True)]
    seen = Counter(
        cue for cue, _ in {(c, e.group) for e, p in zip(every, pairs, strict=True) for c in cues(p)}
    )
    common = sorted(cue for cue, groups in seen.items() if groups >= CUE_GROUPS)
    place = {name: n for n, name in enumerate(["bias", *features[0], *common])}
    rows = [
        {0: 1.0}
        | {place[name]: float(value) for name, value in values.items() if value}
        | {place[cue]: CUE_SCALE * value for cue, value in sorted(cues(pair).items()) if cue in place}
        for values, pair in zip(features, pairs, strict=True)
    ]
    related = [n for n, pair in enumerate(pairs) if pair.related(cosines[n])]
    labels = numpy.array([LABELS.index(example.label) for example in every])
    fold_of = [zlib.crc32(example.group.encode()) % FOLDS for example in every]

    def fitted_without(fold: int | None) -> numpy.ndarray:
        kept = [n for n in related if fold_of[n] != fold]
        return regression([rows[n] for n in kept], labels[kept], len(place))

    by_fold = [fitted_without(fold) for fold in range(FOLDS)]
    unseen = {n: _chances(rows[n], by_fold[fold_of[n]]) for n in related}
    judged = [(every[n], pairs[n], unseen.get(n, Chances(0, 0))) for n in range(written)]
    # Pairs from the families are easier, and would flatter the thresholds.
    thresholds = _thresholds([entry for entry in judged if entry[0].group.startswith("pair")], level)
    _report(level, judged, thresholds)
    final = fitted_without(None)
    return {
        "thresholds": thresholds,
        "bias": final[0].round(3).tolist(),
        "features": {name: final[place[name]].round(3).tolist() for name in features[0]},
        "cues": {cue: (final[place[cue]] * CUE_SCALE).round(2).tolist() for cue in common},
    }


def _report(level: Level, judged: list[tuple[Example, Pair, Chances]], thresholds: Thresholds) -> None:
    print(f"{level.label}, cross-validated: {thresholds}")
    counts: dict[tuple[str, str], Counter[Relation]] = {}
    right = {"compatible": {Relation.COMPATIBLE}, "repeat": {Relation.REPEATS}}
    for example, pair, chances in judged:
        relation = decide(pair, chances, thresholds, level).relation
        counts.setdefault((example.group.split()[0], example.label), Counter())[relation] += 1
        if "--list" in sys.argv and relation not in right.get(
            example.label, {Relation.REPLACES, Relation.UNSURE}
        ):
            texts = " > ".join(f"{fact.subject}|{fact.text}" for fact in (example.old, example.new))
            print(f"{level} {example.label} {relation} {chances.change:.2f} {chances.repeat:.2f} {texts}")
    for (source, label), found in sorted(counts.items()):
        shares = "  ".join(f"{relation} {found[relation] / found.total():6.1%}" for relation in Relation)
        print(f"  {source:<7}{label:<11}{found.total():>5}  {shares}")


def main() -> None:
    every, written = examples()
    vectors = embedded(fact for example in every for fact in (example.old, example.new))
    every = [example._replace(old=vectors[example.old], new=vectors[example.new]) for example in every]
    for level in (Level.WORDS, Level.EMBEDDINGS):
        fitted = json.dumps(fit(level, every, written), ensure_ascii=False)
        Path(classifier.__file__).with_name(f"{level}.json").write_text(
            fitted.replace("], ", "],\n") + "\n", "utf-8"
        )


if __name__ == "__main__":
    main()
