"""Fits the judge's weights and thresholds on the training data. Run `python -m benchmarks.judge.fit`.

It never reads the held-out data. Each author's pairs are judged by a fit on the others', which picks the thresholds
and gives the figures that it prints. Add `--list` for each error among them.
"""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy

from benchmarks.judge import data, network
from benchmarks.judge.data import Example
from benchmarks.judge.vectors import embed, embedded
from memadmin.core.judge import STARTER, Level, Relation, Verdict, classifier, meaning
from memadmin.core.judge.classifier import Chances, Thresholds
from memadmin.core.judge.decisions import decide
from memadmin.core.judge.features import cues
from memadmin.core.judge.pairs import Pair
from memadmin.core.judge.repeats import identical

LABELS = ("compatible", "change", "repeat")
_OPENS_WITH_A_VERB = re.compile(r"(?:Is|Has|Was|Had|Does|Doesn't|[A-Z][a-z]+(?:s|ed)) (?!is|are|was|has)")
STEPS = 120
# A family gives many pairs from few sentences.
FAMILY_WEIGHT = 0.4
# A change that is folded is lost, and leaves the outdated fact unmarked too.
CHANGE_WEIGHT = 2
# A cue is one word, so it must be seen in several groups, and is held closer to zero than a feature.
CUE_GROUPS, CUE_SCALE, PENALTY = 3, 0.7, 3.0
# The share of compatible pairs that may be marked, retired and folded, by a fit that never saw their author's.
MAY_MARK, MAY_RETIRE, MAY_FOLD = 0.115, 0.003, 0.004


def examples() -> tuple[list[Example], int]:
    """All of them, and how many of the first are written pairs as they were filed."""
    chance = random.Random(0)
    written = [e for a in data.AUTHORS for e in (*data.pairs(a), *data.family_pairs(a, chance))]
    refiled = [_named(_refiled(example, chance), chance) for example in written]
    histories = [e for a in data.AUTHORS for e in data.history_pairs(a)]
    restated = [_named(example, chance) for example in data.restated_pairs(chance)]
    return [*written, *refiled, *histories, *restated], len(written)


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


def regression(
    rows: list[dict[int, float]], labels: numpy.ndarray, counts: numpy.ndarray, width: int
) -> numpy.ndarray:
    """Multinomial, with an L2 penalty, by Adam over the sparse rows. Gives each label's weights against the first's."""
    row = numpy.repeat(numpy.arange(len(rows)), [len(values) for values in rows])
    column = numpy.array([n for values in rows for n in values])
    value = numpy.array([v for values in rows for v in values.values()], dtype=float)
    wanted = numpy.eye(len(LABELS))[labels].T
    weights, speed, spread = numpy.zeros((3, len(LABELS), width))
    for step in range(1, STEPS + 1):
        odds = numpy.exp([numpy.bincount(row, w[column] * value, len(rows)) for w in weights])
        errors = (odds / odds.sum(axis=0) - wanted) * counts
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


class Judged(NamedTuple):
    example: Example
    pair: Pair
    chances: Chances
    closer: float | None

    def verdict(self, at_least: Thresholds, level: Level) -> Verdict:
        return decide(self.pair, self.chances, at_least, level, self.closer)


def _thresholds(judged: list[Judged], level: Level) -> Thresholds:
    compatible = sum(entry.example.label == "compatible" for entry in judged)
    judged = [entry for entry in judged if not identical(entry.pair)]
    unlooked = [entry._replace(closer=None) for entry in judged]

    def scores(among: list[Judged], relation: Relation, at_least: Thresholds) -> list[float]:
        verdicts = (e.verdict(at_least, level) for e in among if e.example.label == "compatible")
        return [verdict.score for verdict in verdicts if verdict.relation is relation]

    return Thresholds(
        _threshold(scores(judged, Relation.UNSURE, Thresholds(0, 2, 2, 2)), MAY_MARK * compatible, 0.3),
        _threshold(scores(judged, Relation.REPLACES, Thresholds(0, 0, 2, 2)), MAY_RETIRE * compatible, 0.8),
        _threshold(scores(unlooked, Relation.REPEATS, Thresholds(2, 2, 0, 2)), MAY_FOLD * compatible, 0.8),
        _threshold(scores(judged, Relation.REPEATS, Thresholds(2, 2, 2, 0)), MAY_FOLD * compatible, 0.4),
    )


def _cross_fit(
    rows: dict[int, dict[int, float]], every: list[Example], width: int
) -> tuple[numpy.ndarray, dict[int, Chances]]:
    """The weights from all the rows, and each row's chances by a fit that saw nothing of its author's."""

    def fitted_without(author: str | None) -> numpy.ndarray:
        # Restatements are nearly all look-alikes, and would teach the regression that few facts change.
        kept = [n for n in rows if every[n].author != author and every[n].source != "restated"]
        labels = numpy.array([LABELS.index(every[n].label) for n in kept])
        counts = numpy.array([FAMILY_WEIGHT if every[n].source == "family" else 1 for n in kept])
        return regression([rows[n] for n in kept], labels, counts, width)

    without = {folder.name: fitted_without(folder.name) for folder in data.AUTHORS}
    return fitted_without(None), {n: _chances(row, without[_fold(every[n])]) for n, row in rows.items()}


def _fold(example: Example) -> str:
    """The restatements are shared out among the authors, a fact's wordings together."""
    is_shared = example.source == "restated"
    return data.AUTHORS[example.number % len(data.AUTHORS)].name if is_shared else example.author


def _fit_closer(every: list[Example], pairs: list[Pair], first: dict[int, Chances]) -> dict[int, float]:
    """Writes the network's weights. Gives each close pair's chance by a fit that saw nothing of its author's."""
    close = [n for n in first if meaning.is_worth_a_look(pairs[n], first[n])]
    facts = [fact for n in close for fact in (every[n].old, every[n].new)]
    vectors = meaning.vectors_for(facts, [pairs[n] for n in close], embed)
    looks = {
        n: meaning.look(e.old, e.new, pairs[n], classifier.similarity(e.old, e.new) or 0, vectors)
        for n in close
        for e in [every[n]]
    }

    def fitted_without(author: str | None) -> dict[str, numpy.ndarray]:
        kept = {n: every[n] for n in close if _fold(every[n]) != author}
        counts = [
            (CHANGE_WEIGHT if e.label == "change" else 1) * (1 if e.source == "pair" else FAMILY_WEIGHT)
            for e in kept.values()
        ]
        return network.fit([looks[n] for n in kept], [e.label == "repeat" for e in kept.values()], counts)

    numpy.savez_compressed(Path(meaning.__file__).with_name(meaning.WEIGHTS), **fitted_without(None))
    without = {folder.name: fitted_without(folder.name) for folder in data.AUTHORS}
    return {n: meaning.chance_of_repeat(looks[n], without[_fold(every[n])]) for n in close}


def fit(level: Level, every: list[Example], written: int) -> dict[str, object]:
    pairs = [Pair(example.old, example.new, STARTER) for example in every]
    cosines = [classifier.similarity(e.old, e.new) if level is Level.EMBEDDINGS else None for e in every]
    related = [n for n, pair in enumerate(pairs) if pair.related(cosines[n])]
    features = {n: classifier.inputs(pairs[n], cosines[n]) for n in related}
    words = {n: cues(pairs[n]) for n in related}
    learnt = [n for n in related if every[n].source != "restated"]
    seen = Counter(cue for cue, _ in {(cue, every[n].group) for n in learnt for cue in words[n]})
    names, common = (
        list(features[related[0]]),
        sorted(c for c, groups in seen.items() if groups >= CUE_GROUPS),
    )
    place = {name: n for n, name in enumerate(["bias", *names, *common])}
    rows = {
        n: {0: 1.0}
        | {place[name]: float(value) for name, value in features[n].items() if value}
        | {place[cue]: CUE_SCALE * value for cue, value in sorted(words[n].items()) if cue in place}
        for n in related
    }
    final, unseen = _cross_fit(rows, every, len(place))
    closer = _fit_closer(every, pairs, unseen) if level is Level.EMBEDDINGS else {}
    judged = [Judged(e, pairs[n], unseen.get(n, Chances(0, 0)), closer.get(n)) for n, e in enumerate(every)]
    # Families are easier than real facts, and the third author's pairs were all chosen to mislead.
    usual = [e for e in judged[:written] if e.example.source == "pair" and e.example.author != "third"]
    thresholds = _thresholds(usual, level)
    others = [entry for entry in judged if entry.example.source in ("history", "restated")]
    _report(level, judged[:written] + others, thresholds)
    return {
        "thresholds": thresholds,
        "bias": final[0].round(3).tolist(),
        "features": {name: final[place[name]].round(3).tolist() for name in names},
        "cues": {cue: (final[place[cue]] * CUE_SCALE).round(2).tolist() for cue in common},
    }


def _report(level: Level, judged: list[Judged], thresholds: Thresholds) -> None:
    print(f"{level.label}, across authors: {thresholds}")
    counts: dict[tuple[str, str, str], Counter[Relation]] = {}
    right = {"compatible": Relation.COMPATIBLE, "repeat": Relation.REPEATS, "change": Relation.REPLACES}
    for entry in judged:
        example, verdict = entry.example, entry.verdict(thresholds, level)
        counts.setdefault((example.author, example.source, example.label), Counter())[verdict.relation] += 1
        if "--list" in sys.argv and verdict.relation is not right[example.label]:
            texts = " > ".join(f"{fact.subject}|{fact.text}" for fact in (example.old, example.new))
            scores = " ".join(f"{score:.2f}" for score in (*entry.chances, entry.closer or 0))
            print(level, example.author, example.source, example.label, verdict.relation, scores, texts)
    for (author, source, label), found in sorted(counts.items()):
        shares = "  ".join(f"{relation} {found[relation] / found.total():6.1%}" for relation in Relation)
        print(f"  {author:<9}{source:<9}{label:<11}{found.total():>5}  {shares}")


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
