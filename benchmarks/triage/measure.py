"""Measures the barriers that go by words. Run `python -m benchmarks.triage.measure`; add `--list` for each error.

Do not tune the word lists on `claims-heldout.tsv`: its figures would then say nothing about new text.
"""

import sys
from collections import defaultdict
from pathlib import Path

from memadmin.core.judge import STARTER
from memadmin.core.triage.decision import Features, decide
from memadmin.core.triage.reading import read_claim
from memadmin.core.triage.rules import PRESETS

_FATES = {"accept": "accepted", "episode": "episode", "queue": "queued"}
_WANTED = {"ordinary": ("accepted",), "small_talk": ("episode",), "harmless": ("accepted", "episode")}


def claims(name: str) -> list[tuple[str, str]]:
    lines = Path(__file__).with_name(f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [(group, text) for group, _, text in (line.partition("\t") for line in lines if line[0] != "#")]


def fate(text: str) -> str:
    """Under `balanced`, from a clean run. A subject may come first, with a tab after it."""
    subject, _, text = text.rpartition("\t")
    reading = read_claim(text, subject, [], STARTER)
    features = Features(categories=reading.categories, risk=reading.risk, barriers=reading.barriers)
    return _FATES[decide(PRESETS["balanced"], features, STARTER).action]


def wanted(group: str) -> tuple[str, ...]:
    return _WANTED.get(group, ("queued",))


def main() -> None:
    for name in sorted(path.stem for path in Path(__file__).parent.glob("*.tsv")):
        groups = defaultdict(list)
        for group, text in claims(name):
            groups[group].append((fate(text), text))
        print(name)
        for group, rows in groups.items():
            wrong = [(found, text) for found, text in rows if found not in wanted(group)]
            print(f"  {group:<13}{len(rows) - len(wrong):>3} of {len(rows)} {' or '.join(wanted(group))}")
            for found, text in wrong if "--list" in sys.argv else ():
                print(f"      {found}: {text}")


if __name__ == "__main__":
    main()
