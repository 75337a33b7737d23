"""The judge's labelled data, all of it model-written and model-labelled."""

import csv
import json
import random
from collections.abc import Iterator
from itertools import combinations, permutations
from pathlib import Path
from typing import Any, NamedTuple

from memadmin.core.judge import Fact

TRAIN, HELD_OUT = Path(__file__).with_name("train"), Path(__file__).with_name("heldout")
MODEL = "Xenova/all-MiniLM-L6-v2"


class Example(NamedTuple):
    label: str  # compatible, change or repeat
    old: Fact
    new: Fact
    # Examples that share a sentence share a group, so that cross-validation keeps them together.
    group: str


def pairs(folder: Path) -> list[Example]:
    with (folder / "pairs.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Example(
            row["label"],
            Fact(row["old"], row["old_subject"]),
            Fact(row["new"], row["new_subject"]),
            f"pair {n}",
        )
        for n, row in enumerate(rows)
    ]


def histories(folder: Path) -> list[list[dict[str, Any]]]:
    """Each owner's facts in order. `truth` is true, outdated (by the fact at `of`) or repeat (of it)."""
    lines = (folder / "histories.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["facts"] for line in lines if line]


def history_pairs(folder: Path) -> Iterator[Example]:
    for n, facts in enumerate(histories(folder)):
        for (i, old), (j, new) in combinations(enumerate(facts), 2):
            if old["truth"] == "outdated" and old["of"] == j:
                label = "change"
            elif new["truth"] == "repeat" and new["of"] == i:
                label = "repeat"
            elif old["truth"] == "true" and new["truth"] != "repeat":
                label = "compatible"
            else:
                continue
            yield Example(
                label, Fact(old["text"], old["subject"]), Fact(new["text"], new["subject"]), f"history {n}"
            )


def family_pairs(chance: random.Random) -> Iterator[Example]:
    lines = (TRAIN / "families.txt").read_text(encoding="utf-8").splitlines()
    for n, line in enumerate(line for line in lines if not line.startswith("#")):
        kind, names, *values = line.split("|")
        wordings = [value.split(" ~ ") for value in values]
        others = [
            ("change" if kind == "one" else "compatible", chance.choice(old), chance.choice(new).lstrip(">"))
            for old, new in permutations(wordings, 2)
            if not old[0].startswith(">")
        ]
        repeats = [("repeat", *chance.sample(two, 2)) for same in wordings for two in combinations(same, 2)]
        for label, *texts in chance.sample(others, min(len(others), 6 if kind == "one" else 24)) + repeats:
            old, new = (Fact(text, chance.choice([*names.split(), ""])) for text in texts)
            yield Example(label, old, new, f"family {n}")
