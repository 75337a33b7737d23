"""What a sample of spot checks says about an error rate, and when it is enough to pause a triage rule."""

from collections.abc import Iterable
from dataclasses import dataclass

from memadmin.core.stats.intervals import exact_interval

# The chance that a rule within its limit is ever paused, however long it runs and however often it is tested.
FALSE_PAUSE = 0.05
# A reviewer is taken to give the wrong answer in up to this share of checks, in either direction.
SLIPS = 0.05
# The pause test bets on each of these: how far the rate lies on the way from the limit to 100%.
_EXCESSES = (0.05, 0.15, 0.5)


@dataclass(frozen=True, slots=True)
class ErrorRate:
    wrong: int
    checked: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.wrong / self.checked if self.checked else 0.0


def error_rate(wrong: int, checked: int, slips: float = SLIPS) -> ErrorRate:
    """The exact (Clopper-Pearson) interval, widened to every true rate that reviewers' slips could hide."""
    low, high = exact_interval(wrong, checked)
    return ErrorRate(wrong, checked, max(0.0, (low - slips) / (1 - slips)), min(1.0, high / (1 - slips)))


def is_past_limit(wrongs: Iterable[bool], limit: float, slips: float = SLIPS) -> bool:
    """Whether the answers, oldest first, show an error rate over `limit`.

    Comparing an interval with the limit after each answer would pause every rule near its limit sooner or later.
    This is a likelihood ratio instead, which by Ville's inequality can be looked at any number of times. It is
    summed over each check at which the rule could have gone bad, so that a long good record hides nothing.
    """
    allowed = limit + (1 - limit) * slips
    if allowed >= 1:
        return False
    rates = [allowed + (1 - allowed) * excess for excess in _EXCESSES]
    ratios = [0.0] * len(rates)
    for number, wrong in enumerate(wrongs, 1):
        # These weights add up to 1.
        weight = 1 / (number * (number + 1))
        ratios = [
            (ratio + weight) * (rate / allowed if wrong else (1 - rate) / (1 - allowed))
            for ratio, rate in zip(ratios, rates, strict=True)
        ]
    return sum(ratios) / len(ratios) >= 1 / FALSE_PAUSE
