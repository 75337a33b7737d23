"""One owner's stored vectors, ready for any query."""

from collections.abc import Iterator, Sequence

import numpy as np

from memadmin.recall.cache.table import Array, appended
from memadmin.recall.model_profiles import CosineRange

# How much is taken off for what an owner's passages have in common, and among how many it is half of that.
_COMMON_SHARE, _FEW_PASSAGES = 0.85, 15
# They are kept as stored, a byte for each dimension, and widened as many at a time as a core's cache holds.
_AT_ONCE = 256


class Vectors:
    """By slot. A passage that has none has the length 0."""

    def __init__(self) -> None:
        self._count = 0
        self._matrix: Array = np.empty((0, 0), np.int8)
        self.lengths: Array = np.empty(0, np.float32)
        # Of the unit vectors in all slots.
        self._sum: Array = np.zeros(1)

    @property
    def nbytes(self) -> int:
        return self._matrix.nbytes + self.lengths.nbytes + self._sum.nbytes

    def add(self, stored: Sequence[bytes | None]) -> None:
        width = self._matrix.shape[1] or max(len(vector or b"") for vector in stored)
        if width != self._matrix.shape[1]:
            self._matrix = np.zeros((self._count, width), np.int8)
        joined = bytearray().join(vector or bytes(width) for vector in stored)
        more = np.frombuffer(joined, np.int8).reshape(len(stored), width)
        wide = more.astype(np.float32)
        lengths = np.maximum(np.sqrt(np.vecdot(wide, wide)), 1e-9) * np.array(list(map(bool, stored)))
        self._matrix = appended(self._matrix, self._count, more)
        self.lengths = appended(self.lengths, self._count, lengths)
        self._count += len(stored)
        if width:
            self._sum = self._sum + _sum_of_units(more, lengths)

    def cosines(self, slots: Array, *others: Array) -> Array:
        """A row for each of `others`, which are taken to have the length 1."""
        dots, against = np.empty((len(others), len(slots)), np.float32), np.array(others, np.float32)[:, None]
        for part in _parts(slots):
            # Not a matrix product, whose rounding depends on the order of the rows.
            np.vecdot(self._matrix.take(slots[part], 0).astype(np.float32), against, out=dots[:, part])
        return dots / self.lengths.take(slots)

    def centre(self, slots: Array) -> Array:
        """The mean of their unit vectors."""
        if 2 * len(slots) < self._count:
            return self._sum_of(slots) / len(slots)
        rest = np.ones(self._count, bool)
        rest[slots] = False
        return (self._sum - self._sum_of(np.flatnonzero(rest))) / len(slots)

    def _sum_of(self, slots: Array) -> Array:
        sums = (_sum_of_units(self._matrix[slots[part]], self.lengths[slots[part]]) for part in _parts(slots))
        return sum(sums, np.zeros(1))


def _parts(slots: Array) -> Iterator[slice]:
    return (slice(start, start + _AT_ONCE) for start in range(0, len(slots), _AT_ONCE))


def _sum_of_units(matrix: Array, lengths: Array) -> Array:
    return np.einsum("ij,i->j", matrix, 1 / np.maximum(lengths.astype(float), 1e-9))


class Meanings:
    """The vectors of the passages in one corpus."""

    def __init__(self, vectors: Vectors, slots: Array, scale: CosineRange) -> None:
        self._vectors, self._scale = vectors, scale
        # In the corpus, of the passages that have one.
        self.places = np.flatnonzero(vectors.lengths.take(slots))
        self._slots = slots.take(self.places)
        # How like the rest each one is. The mean is 1.
        self._typicality: Array | None = None

    def compare(self, asked: Array) -> tuple[Array, Array]:
        """Each cosine, on one scale whatever the model, and the part of it which is the passage's own.

        Where every fact names Ana, so does the question, and the blandest facts about her would be nearest.
        """
        unit = asked.astype(np.float32) / max(float(np.linalg.norm(asked)), 1e-9)
        if self._typicality is None:
            plain, likeness = self._standardised(unit, self._vectors.centre(self._slots))
            likeness = np.maximum(likeness, 1e-9)
            self._typicality = likeness / likeness.mean()
        else:
            [plain] = self._standardised(unit)
        common = _COMMON_SHARE * len(plain) / (len(plain) + _FEW_PASSAGES) * max(float(plain.mean()), 0)
        return plain, plain - common * self._typicality

    def _standardised(self, *others: Array) -> Array:
        return self._scale.standardised(self._vectors.cosines(self._slots, *others))  # type: ignore[arg-type,return-value]
