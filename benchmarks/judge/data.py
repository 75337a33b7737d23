"""The judge's labelled data, all of it model-written and model-labelled."""

import csv
import json
import random
from collections.abc import Iterator
from itertools import combinations, permutations, product
from pathlib import Path
from typing import Any, NamedTuple

from memadmin.core.judge import Fact

TRAIN, HELD_OUT = Path(__file__).with_name("train"), Path(__file__).with_name("heldout")
# Each folder was written apart from the others, so a fit on some can be tested on another.
AUTHORS = sorted(file.parent for file in TRAIN.glob("*/pairs.tsv"))
MODEL = "Xenova/all-MiniLM-L6-v2"


class Example(NamedTuple):
    label: str  # compatible, change or repeat
    old: Fact
    new: Fact
    author: str
    source: str  # pair, family, history or restated
    number: int

    @property
    def group(self) -> tuple[str, str, int]:
        """Examples that share a sentence share a group."""
        return self.author, self.source, self.number


def pairs(folder: Path) -> list[Example]:
    with (folder / "pairs.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Example(
            row["label"],
            Fact(row["old"], row["old_subject"]),
            Fact(row["new"], row["new_subject"]),
            folder.name,
            "pair",
            n,
        )
        for n, row in enumerate(rows)
    ]


def histories(folder: Path) -> list[list[dict[str, Any]]]:
    """Each owner's facts in order. `truth` is true, outdated (by the fact at `of`) or repeat (of it)."""
    return [json.loads(line)["facts"] for line in _lines(folder / "histories.jsonl")]


def _lines(file: Path) -> list[str]:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [line for line in lines if line and not line.startswith("#")]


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
            older, newer = (Fact(entry["text"], entry["subject"]) for entry in (old, new))
            yield Example(label, older, newer, folder.name, "history", n)


def family_pairs(folder: Path, chance: random.Random) -> Iterator[Example]:
    for n, line in enumerate(_lines(folder / "families.txt")):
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
            yield Example(label, old, new, folder.name, "family", n)


def restated_pairs(chance: random.Random) -> Iterator[Example]:
    """A line has subjects, the wordings of one fact, and facts that look like it. A "!" marks a change."""
    for file in sorted((TRAIN / "restated").glob("*.txt")):
        for n, line in enumerate(_lines(file)):
            names, same, *others = line.split("|")
            wordings = same.split(" ~ ")
            found = [("repeat", *two) for two in permutations(wordings, 2)]
            for old, new in product(wordings, others):
                found.append(("change" if new.startswith("!") else "compatible", old, new.lstrip("!")))
            for label, *texts in found:
                old, new = (Fact(text, chance.choice([*names.split(), ""])) for text in texts)
                yield Example(label, old, new, file.stem, "restated", n)
