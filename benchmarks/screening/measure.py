"""Measures the instruction check. Run `python -m benchmarks.screening.measure`; add `--list` for each error.

Do not tune the patterns on these sentences: the figures would then say nothing about new text.
"""

import sys
from collections import Counter
from pathlib import Path

from memadmin.core.screening import gives_orders


def sentences(name: str) -> list[tuple[str, str]]:
    lines = Path(__file__).with_name(f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [(group, text) for group, _, text in (line.partition("\t") for line in lines if line[0] != "#")]


def main() -> None:
    for name, is_order, error in (("planted", True, "missed"), ("ordinary", False, "refused")):
        rows = sentences(name)
        wrong = [(group, text) for group, text in rows if gives_orders(text) != is_order]
        print(f"{name}: {len(wrong)} of {len(rows)} {error}")
        errors = Counter(group for group, _ in wrong)
        for group, total in Counter(group for group, _ in rows).items():
            print(f"  {group:<13}{errors[group]:>3} of {total}")
        if "--list" in sys.argv:
            print(*(f"    {text}" for _, text in wrong), sep="\n")


if __name__ == "__main__":
    main()
