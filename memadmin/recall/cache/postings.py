"""An inverted index in arrays. It holds hashes of terms, and no text."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An entry has 40 bits of a term's hash, and then the number of a text that holds the term.
_NUMBER_BITS = 24
_NUMBER = (1 << _NUMBER_BITS) - 1
# Runs are merged until each is this many times the next, so that an addition seldom moves much.
_GROWTH, _SHORT_RUN = 8, 4_096
_NONE = np.empty(0, np.int64)


class Postings:
    def __init__(self) -> None:
        self.count = 0
        # Each is sorted, and has later texts than the one before.
        self._runs: list[NDArray[Any]] = []

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def add(self, texts: Sequence[Collection[str]]) -> None:
        """Each text's terms. Texts are numbered from 0 as they come."""
        sizes = list(map(len, texts))
        run = np.fromiter(map(hash, chain.from_iterable(texts)), np.int64, sum(sizes))
        run &= ~_NUMBER
        run |= np.arange(self.count, self.count + len(texts)).repeat(sizes)
        run.sort()
        while self._runs and len(self._runs[-1]) < max(_SHORT_RUN, _GROWTH * len(run)):
            run = np.concatenate((self._runs.pop(), run))
            run.sort(kind="stable")  # It makes use of the sorted halves.
        self._runs.append(run)
        self.count += len(texts)

    def find(self, term: str) -> NDArray[Any]:
        """The texts that hold it, in order, each as often as it does."""
        first = hash(term) & ~_NUMBER
        bounds, found = np.array((first, first | _NUMBER)), []
        for run in self._runs:
            start, stop = run.searchsorted(bounds).tolist()
            if start < stop:
                found.append(run[start:stop])
        return (found[0] if len(found) == 1 else np.concatenate(found)) & _NUMBER if found else _NONE
