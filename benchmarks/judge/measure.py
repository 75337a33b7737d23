"""Measures the judge on the held-out data. Run `python -m benchmarks.judge.measure`.

Tune nothing on that data: its figures would then say nothing about new text. While you work, use those of `fit`.
"""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.judge import data
from benchmarks.judge.vectors import embed, embedded
from memadmin.core.judge import STARTER, Fact, Level, Relation, Verdict, compare, judge, language_model
from memadmin.llm import providers
from memadmin.llm.config import SHARED, read_model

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


@cache
def ask_model(old: Fact, new: Fact) -> Verdict | None:
    prompt = language_model.prompt_for(old, new)
    reply = providers.ask(read_model(SHARED), language_model.INSTRUCTIONS, prompt, language_model.SCHEMA)
    return None if reply.failure else language_model.read_verdict(reply.answer, old, new, STARTER)


def settled(old: Fact, new: Fact, verdict: Verdict, level: Level) -> Verdict:
    """As on a server, the language model sees only what the level below it left unsure."""
    is_asked = level is Level.LANGUAGE_MODEL and verdict.relation is Relation.UNSURE
    return (is_asked and ask_model(old, new)) or verdict


def replay(history: list[dict[str, Any]], stored: dict[Fact, Fact], level: Level) -> Counter[tuple[str, str]]:
    """Writes an owner's facts in order, and counts what became of the true and of the outdated."""
    facts = [stored[_fact(entry)] for entry in history]
    standing: list[int] = []
    marked, folded_into = set(), {}
    for n, new in enumerate(facts):
        verdicts = {
            standing[i]: verdict
            for i, verdict in judge(new, [facts[old] for old in standing], embed=embed).items()
        }
        for old, verdict in verdicts.items():
            relation = settled(facts[old], new, verdict, level).relation
            if verdict.relation is Relation.REPEATS:
                folded_into[n] = old
            # Of a repeat that is found after the write, the newer stays.
            elif relation in (Relation.REPLACES, Relation.REPEATS):
                standing.remove(old)
            elif relation is Relation.UNSURE:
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
    stored = embedded(facts) if level is not Level.WORDS else {fact: fact for fact in facts}
    counts: Counter[tuple[str, str]] = Counter(
        (
            pair.label,
            settled(
                pair.old, pair.new, compare(stored[pair.old], stored[pair.new], embed=embed), level
            ).relation,
        )
        for pair in pairs
    )
    for history in histories:
        counts += replay(history, stored, level)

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
    model = read_model(SHARED)
    levels = [level for level in Level if model or level is not Level.LANGUAGE_MODEL]
    print(f"\nThe judge, on model-labelled data ({folder.name})\n")
    print(f"| | {' | '.join(level.label for level in levels)} | Target, with the model |")
    print(f"|---|{'--:|' * len(levels)}---|")
    for row in zip(TARGETS, *(figures(folder, level) for level in levels), TARGETS.values(), strict=True):
        print(f"| {' | '.join(row)} |")
    print(
        f"\nThe language model is {model.name}."
        if model
        else "\nSet MEMADMIN_LLM_* to measure a language model too."
    )


if __name__ == "__main__":
    report()
