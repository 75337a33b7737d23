"""Lines up two sequences, in a time that is bounded whatever they hold."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

# An exact alignment costs len(old) * len(new) bits of memory and about as many 64ths of a step.
EXACT_CELLS = 100_000_000


class Block(NamedTuple):
    """A stretch of `old` beside a stretch of `new`. In order, the blocks cover both."""

    same: bool
    old: range
    new: range


class _Match(NamedTuple):
    old: int
    new: int
    size: int


def align(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    """Always correct, and minimal unless both sides changed over some 10,000 items."""
    numbers: dict[str, int] = {}
    left = [numbers.setdefault(item, len(numbers)) for item in old]
    right = [numbers.setdefault(item, len(numbers)) for item in new]
    blocks: list[Block] = []
    i = j = 0
    for match in _matches(left, right):
        if not match.size:
            continue
        if (match.old, match.new) != (i, j):
            blocks.append(Block(False, range(i, match.old), range(j, match.new)))
        first_old, first_new = match.old, match.new
        if blocks and blocks[-1].same:
            joined = blocks.pop()
            first_old, first_new = joined.old.start, joined.new.start
        i, j = match.old + match.size, match.new + match.size
        blocks.append(Block(True, range(first_old, i), range(first_new, j)))
    if (i, j) != (len(left), len(right)):
        blocks.append(Block(False, range(i, len(left)), range(j, len(right))))
    return blocks


def _matches(old: list[int], new: list[int]) -> list[_Match]:
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    middle = _exact(left, right) if len(left) * len(right) <= EXACT_CELLS else _anchored(left, right)
    return [
        _Match(0, 0, head),
        *(_Match(head + i, head + j, size) for i, j, size in middle),
        _Match(len(old) - tail, len(new) - tail, tail),
    ]


def _shared_start(old: list[int], new: list[int]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _exact(old: list[int], new: list[int]) -> list[_Match]:
    if not old or not new:
        return []
    return [_Match(m.a, m.b, m.size) for m in Indel.editops(old, new).as_matching_blocks()]


def _anchored(old: list[int], new: list[int]) -> list[_Match]:
    """Split at the items that each side has once, and align the gaps while the allowance lasts."""
    matches: list[_Match] = []
    allowance = EXACT_CELLS
    i = j = 0
    for anchor in [*_anchors(old, new), _Match(len(old), len(new), 0)]:
        cells = (anchor.old - i) * (anchor.new - j)
        if 0 < cells <= allowance:
            allowance -= cells
            gap = _exact(old[i : anchor.old], new[j : anchor.new])
            matches.extend(_Match(i + a, j + b, size) for a, b, size in gap)
        matches.append(anchor)
        i, j = anchor.old + 1, anchor.new + 1
    return matches


def _anchors(old: list[int], new: list[int]) -> list[_Match]:
    """The longest run of unique items that both sides have in the same order (patience sorting)."""
    in_old, in_new = Counter(old), Counter(new)
    place = {item: j for j, item in enumerate(new) if in_new[item] == 1 and in_old[item] == 1}
    tops: list[int] = []
    before: dict[int, int | None] = {}
    origin: dict[int, int] = {}
    for i, item in enumerate(old):
        if (j := place.get(item)) is not None:
            pile = bisect_left(tops, j)
            before[j], origin[j] = tops[pile - 1] if pile else None, i
            tops[pile : pile + 1] = [j]
    run = []
    last = tops[-1] if tops else None
    while last is not None:
        run.append(_Match(origin[last], last, 1))
        last = before[last]
    return run[::-1]
