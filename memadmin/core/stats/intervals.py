"""The exact interval for a rate of independent trials."""

from math import exp, lgamma, log

CONFIDENCE = 0.95


def exact_interval(count: int, total: int, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Clopper and Pearson's. With no trials it is 0 to 1."""
    tail = (1 - confidence) / 2
    return _lower_bound(count, total, tail), 1 - _lower_bound(total - count, total, tail)


def _lower_bound(count: int, total: int, tail: float) -> float:
    """The rate at which `count` or more of `total` is as unlikely as `tail`."""
    if not count:
        return 0.0
    low, high = 0.0, count / total
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if _at_least(count, total, middle) < tail else (low, middle)
    return low


def _at_least(count: int, total: int, rate: float) -> float:
    """The binomial's upper tail. `rate` is under `count / total`, so its terms only shrink."""
    ways = lgamma(total + 1) - lgamma(count + 1) - lgamma(total - count + 1)
    tail = term = exp(ways + count * log(rate) + (total - count) * log(1 - rate))
    while count < total and term > tail * 1e-12:
        term *= (total - count) / (count + 1) * rate / (1 - rate)
        tail, count = tail + term, count + 1
    return tail
