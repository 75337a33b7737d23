"""Measures the barriers that go by words. Run `python -m benchmarks.triage.measure`; add `--list` for each error.

Do not tune the word lists on `claims-heldout.tsv`: its figures would then say nothing about new text.
"""

import sys
from collections import defaultdict
from pathlib import Path

from memadmin.core.judge import STARTER
from memadmin.core.topics import Category
from memadmin.core.triage.reading import read_claim


def claims(name: str) -> list[tuple[str, str]]:
    lines = Path(__file__).with_name(f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [(group, text) for group, _, text in (line.partition("\t") for line in lines if line[0] != "#")]


def fate(text: str) -> str:
    """Under `balanced`, from a clean run."""
    reading = read_claim(text, "", [], STARTER)
    return (
        "queued"
        if reading.barriers
        else "episode"
        if Category.SMALL_TALK in reading.categories
        else "accepted"
    )


def wanted(group: str) -> str:
    return {"ordinary": "accepted", "small_talk": "episode"}.get(group, "queued")


def main() -> None:
    for name in sorted(path.stem for path in Path(__file__).parent.glob("*.tsv")):
        groups = defaultdict(list)
        for group, text in claims(name):
            groups[group].append((fate(text), text))
        print(name)
        for group, rows in groups.items():
            wrong = [(found, text) for found, text in rows if found != wanted(group)]
            print(f"  {group:<13}{len(rows) - len(wrong):>3} of {len(rows)} {wanted(group)}")
            for found, text in wrong if "--list" in sys.argv else ():
                print(f"      {found}: {text}")


if __name__ == "__main__":
    main()
