"""Seeded simulations of customers whose runs end alike, with a known effect and with none."""

from collections import Counter
from random import Random

import pytest

from memadmin.core.stats.intervals import exact_interval
from memadmin.core.stats.rates import Verdict, compare, rate

ROUNDS = 300
RUNS_OF_A_CUSTOMER = {
    "one each": lambda random, number: 1,
    "a few each": lambda random, number: random.randint(1, 6),
    "many each": lambda random, number: 25,
    "one has most": lambda random, number: 300 if number == 0 else 2,
    "a long tail": lambda random, number: min(200, int(random.paretovariate(1.1))),
}


def customers(random, count, share, runs):
    """Each has a rate of their own around `share`. Two runs of one customer correlate by a third."""
    tallies = []
    for number in range(count):
        own, size = random.betavariate(2 * share, 2 * (1 - share)), runs(random, number)
        tallies.append((sum(random.random() < own for _ in range(size)), size))
    return tallies


def simulate(first, second, runs, count=40):
    random = Random(7)
    return [
        (customers(random, count, first, runs), customers(random, count, second, runs)) for _ in range(ROUNDS)
    ]


def share_of(verdicts, *wanted):
    return sum(Counter(verdicts)[verdict] for verdict in wanted) / len(verdicts)


@pytest.mark.parametrize("shape", RUNS_OF_A_CUSTOMER)
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_with_no_effect_a_difference_is_claimed_at_most_once_in_twenty(shape, share):
    verdicts = [compare(*sides).verdict for sides in simulate(share, share, RUNS_OF_A_CUSTOMER[shape])]
    assert Verdict.TOO_LITTLE not in verdicts
    assert share_of(verdicts, Verdict.BETTER, Verdict.WORSE) <= 0.06  # 5%, and the simulation's own error


def test_the_same_runs_taken_as_independent_would_mislead():
    def apart(tallies):
        return [(int(number < good), 1) for good, total in tallies for number in range(total)]

    samples = simulate(0.7, 0.7, RUNS_OF_A_CUSTOMER["many each"])[:100]
    verdicts = [compare(apart(first), apart(second)).verdict for first, second in samples]
    assert share_of(verdicts, Verdict.BETTER, Verdict.WORSE) > 0.3


@pytest.mark.parametrize("shape", RUNS_OF_A_CUSTOMER)
def test_the_interval_holds_a_known_effect(shape):
    results = [compare(*sides) for sides in simulate(0.6, 0.8, RUNS_OF_A_CUSTOMER[shape])]
    assert sum(result.low <= 0.2 <= result.high for result in results) / ROUNDS >= 0.94


@pytest.mark.parametrize(
    ("first", "second", "right"), [(0.65, 0.8, Verdict.BETTER), (0.8, 0.65, Verdict.WORSE)]
)
def test_fifteen_points_are_found_among_two_hundred_customers(first, second, right):
    samples = simulate(first, second, RUNS_OF_A_CUSTOMER["a few each"], count=200)
    verdicts = [compare(*sides).verdict for sides in samples]
    assert share_of(verdicts, right) >= 0.9
    assert share_of(verdicts, right, Verdict.UNCLEAR) == 1


def test_the_same_customers_on_both_sides_show_no_false_effect():
    random, verdicts = Random(7), []
    for _ in range(ROUNDS):
        own = [random.betavariate(1.4, 0.6) for _ in range(40)]
        sides = [[(sum(random.random() < p for _ in range(5)), 5) for p in own] for _ in range(2)]
        verdicts.append(compare(*sides).verdict)
    assert share_of(verdicts, Verdict.BETTER, Verdict.WORSE) <= 0.05


def test_independent_trials_get_the_textbook_interval():
    found = rate([(1, 1)] * 5 + [(0, 1)] * 15)
    assert (found.low, found.high) == exact_interval(5, 20) == pytest.approx((0.0866, 0.4910), abs=1e-4)


@pytest.mark.parametrize("few", [[], [(0, 0)] * 50, [(0, 1)] * 19, [(0, 500)] * 9])
def test_few_runs_or_few_customers_are_too_little_however_far_apart(few):
    plenty = [(3, 3)] * 100
    assert compare(few, plenty).verdict is compare(plenty, few).verdict is Verdict.TOO_LITTLE
    assert -1 <= compare(few, plenty).low <= compare(few, plenty).high <= 1
