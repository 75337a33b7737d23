"""Compares two rates whose trials come in groups, such as the runs of one customer, that tend to end alike."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from math import hypot
from statistics import NormalDist

from memadmin.core.stats.intervals import CONFIDENCE, exact_interval

# Each side needs both before the two are compared.
LEAST_TRIALS = 20
LEAST_GROUPS = 10

# One group's good trials, and all of its trials.
Tally = tuple[int, int]


class Verdict(StrEnum):
    TOO_LITTLE = "too_little"
    UNCLEAR = "unclear"
    BETTER = "better"
    WORSE = "worse"


@dataclass(frozen=True, slots=True)
class Rate:
    good: int
    total: int
    groups: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.good / self.total if self.total else 0.0

    @property
    def is_enough(self) -> bool:
        return self.total >= LEAST_TRIALS and self.groups >= LEAST_GROUPS


@dataclass(frozen=True, slots=True)
class Comparison:
    """The second rate less the first.

    Its interval is Newcombe's, made from those of the rates. It takes no credit for groups that are on both sides.
    """

    first: Rate
    second: Rate

    @property
    def difference(self) -> float:
        return self.second.share - self.first.share

    @property
    def low(self) -> float:
        first, second = self.first, self.second
        return self.difference - hypot(second.share - second.low, first.high - first.share)

    @property
    def high(self) -> float:
        first, second = self.first, self.second
        return self.difference + hypot(second.high - second.share, first.share - first.low)

    @property
    def verdict(self) -> Verdict:
        if not (self.first.is_enough and self.second.is_enough):
            return Verdict.TOO_LITTLE
        if self.low > 0:
            return Verdict.BETTER
        return Verdict.WORSE if self.high < 0 else Verdict.UNCLEAR


def compare(first: Iterable[Tally], second: Iterable[Tally], confidence: float = CONFIDENCE) -> Comparison:
    """Raise `confidence` if the answer is asked for again and again as trials arrive."""
    return Comparison(rate(first, confidence), rate(second, confidence))


def rate(tallies: Iterable[Tally], confidence: float = CONFIDENCE) -> Rate:
    """The exact interval for as many independent trials as these are worth (Korn and Graubard's method)."""
    groups = Counter(tally for tally in tallies if tally[1])
    good = sum(hits * times for (hits, _), times in groups.items())
    total = sum(size * times for (_, size), times in groups.items())
    if not total:
        return Rate(0, 0, 0, 0.0, 1.0)
    share, worth = good / total, _effective_size(groups, good, total, confidence)
    low, high = exact_interval(round(share * worth), worth, confidence)
    return Rate(good, total, groups.total(), min(low, share), max(high, share))


def _effective_size(groups: Counter[Tally], good: int, total: int, confidence: float) -> int:
    # What the trials are worth if those of a group always end alike.
    least = total**2 // sum(size**2 * times for (_, size), times in groups.items())
    if least == 1 or good in (0, total):
        return least
    share = good / total
    # Leaving out each group in turn, which shows how much hangs on a large one.
    variance = sum(
        ((good - hits) / (total - size) - share) ** 2 * times for (hits, size), times in groups.items()
    )
    estimate = min(total, share * (1 - share) / variance) if variance else total
    # From few groups the variance is itself uncertain. This is (z / t) squared, to the first order.
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    return max(least, int(estimate * (1 - (z**2 + 1) / 2 / (least - 1))))
