"""Sets of line numbers, written short: "1-40 43-200"."""

from collections.abc import Iterable
from itertools import groupby

from memadmin.core.text.alignment import align


def pack(numbers: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    stretches = ([number for _, number in run] for _, run in runs)
    return " ".join(f"{stretch[0]}-{stretch[-1]}" for stretch in stretches)


def unpack(ranges: str) -> set[int]:
    ends = (each.split("-") for each in ranges.split())
    return {number for first, last in ends for number in range(int(first), int(last) + 1)}


def follow(ranges: str, old: str, new: str) -> str:
    """The same lines, once lines of the text have been removed or blanked in part. Line 0 stands for none."""
    numbers, kept = unpack(ranges), []
    for block in align(old.split("\n"), new.split("\n")):
        kept += [
            after + 1 for before, after in zip(block.old, block.new, strict=False) if before + 1 in numbers
        ]
    return pack(kept or [0])
