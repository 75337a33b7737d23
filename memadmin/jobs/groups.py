"""Splits rows into groups that can be changed apart from each other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def connected(items: Sequence[T], keys_of: Callable[[T], Iterable[Hashable]]) -> list[list[T]]:
    """Items that share a key are in one group, directly or through others. The order is kept."""
    parents = list(range(len(items)))
    first_with: dict[Hashable, int] = {}

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for index, item in enumerate(items):
        for key in keys_of(item):
            parents[root(index)] = root(first_with.setdefault(key, index))
    groups: dict[int, list[T]] = defaultdict(list)
    for index, item in enumerate(items):
        groups[root(index)].append(item)
    return list(groups.values())


def packed(groups: Iterable[T], size_of: Callable[[T], int], most: int) -> list[list[T]]:
    """Runs of consecutive groups with a size of `most` at most, except where one group is larger."""
    runs: list[list[T]] = []
    size = 0
    for group in groups:
        size += size_of(group)
        if not runs or size > most:
            runs.append([])
            size = size_of(group)
        runs[-1].append(group)
    return runs
