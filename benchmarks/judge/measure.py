"""Measures the judge on the held-out data. Run `python -m benchmarks.judge.measure`.

Tune nothing on that data: its figures would then say nothing about new text. While you work, use `--train`.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.judge import data
from benchmarks.judge.vectors import embedded
from memadmin.core.judge import Fact, Level, Relation, compare, judge

TARGETS = {
    "Changes retired or marked": "75% or more",
    "Changes retired": "",
    "Changes wrongly folded": "",
    "Compatible facts wrongly retired or folded": "under 1%",
    "Compatible facts marked": "under 12%",
    "Paraphrases folded": "55% or more",
    "Histories: outdated facts served unmarked": "under 20%",
    "Histories: true facts lost": "under 2%",
    "Histories: true facts marked": "",
}


def _fact(entry: dict[str, Any]) -> Fact:
    return Fact(entry["text"], entry["subject"])


def replay(history: list[dict[str, Any]], stored: dict[Fact, Fact]) -> Counter[tuple[str, str]]:
    """Writes an owner's facts in order, and counts what became of the true and of the outdated."""
    facts = [stored[_fact(entry)] for entry in history]
    standing: list[int] = []
    marked, folded_into = set(), {}
    for n, new in enumerate(facts):
        verdicts = {
            standing[i]: verdict for i, verdict in judge(new, [facts[old] for old in standing]).items()
        }
        for old, verdict in verdicts.items():
            if verdict.relation is Relation.REPEATS:
                folded_into[n] = old
            elif verdict.relation is Relation.REPLACES:
                standing.remove(old)
            else:
                marked.add(old)
        if n not in folded_into:
            standing.insert(0, n)

    def fate(n: int) -> str:
        # A fact lives on in a paraphrase of it.
        copies = [
            n,
            *(m for m, entry in enumerate(history) if entry["truth"] == "repeat" and entry["of"] == n),
        ]
        served = [m for m in copies if m in standing]
        return "gone" if not served else "marked" if marked.issuperset(served) else "served"

    return Counter((entry["truth"], fate(n)) for n, entry in enumerate(history) if entry["truth"] != "repeat")


def figures(folder: Path, level: Level) -> list[str]:
    pairs, histories = data.pairs(folder), data.histories(folder)
    facts = [fact for pair in pairs for fact in (pair.old, pair.new)] + [
        _fact(e) for h in histories for e in h
    ]
    stored = embedded(facts) if level is Level.EMBEDDINGS else {fact: fact for fact in facts}
    counts: Counter[tuple[str, str]] = Counter(
        (pair.label, compare(stored[pair.old], stored[pair.new]).relation) for pair in pairs
    )
    for history in histories:
        counts += replay(history, stored)

    def share(label: str, *outcomes: str) -> str:
        part, whole = (
            sum(counts[label, o] for o in outcomes),
            sum(n for key, n in counts.items() if key[0] == label),
        )
        return f"{part / whole:.1%} ({part} of {whole})"

    return [
        share("change", Relation.REPLACES, Relation.UNSURE),
        share("change", Relation.REPLACES),
        share("change", Relation.REPEATS),
        share("compatible", Relation.REPLACES, Relation.REPEATS),
        share("compatible", Relation.UNSURE),
        share("repeat", Relation.REPEATS),
        share("outdated", "served"),
        share("true", "gone"),
        share("true", "marked"),
    ]


def report(folder: Path = data.HELD_OUT) -> None:
    levels = (Level.WORDS, Level.EMBEDDINGS)
    print(f"\nThe judge, on model-labelled data ({folder.name})\n")
    print(f"| | {' | '.join(level.label for level in levels)} | Target, with the model |\n|---|--:|--:|---|")
    for row in zip(TARGETS, *(figures(folder, level) for level in levels), TARGETS.values(), strict=True):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    report(data.TRAIN if "--train" in sys.argv else data.HELD_OUT)
