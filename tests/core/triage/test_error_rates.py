import random
from functools import cache
from math import comb

import pytest

from memadmin.core.stats.intervals import CONFIDENCE
from memadmin.core.triage.error_rates import FALSE_PAUSE, SLIPS, error_rate, is_past_limit


@pytest.mark.parametrize(
    ("wrong", "checked", "low", "high"),
    [(0, 0, 0, 1), (0, 10, 0, 0.3085), (1, 10, 0.0025, 0.4450), (5, 10, 0.1871, 0.8129), (10, 10, 0.6915, 1)],
)
def test_without_slips_the_interval_is_clopper_pearson(wrong, checked, low, high):
    rate = error_rate(wrong, checked, slips=0)
    assert (rate.low, rate.high) == pytest.approx((low, high), abs=1e-4)


def test_a_large_sample_gives_a_narrow_interval():
    rate = error_rate(2_000, 100_000, slips=0)
    assert (rate.low, rate.share, rate.high) == pytest.approx((0.01914, 0.02, 0.02089), abs=1e-5)


@pytest.mark.parametrize("checked", [1, 3, 8, 20, 60])
def test_the_interval_holds_its_level_at_every_rate(checked):
    rates = [error_rate(wrong, checked, slips=0) for wrong in range(checked + 1)]
    for true in (step / 200 for step in range(201)):
        held = [rate.wrong for rate in rates if rate.low <= true <= rate.high]
        assert sum(comb(checked, k) * true**k * (1 - true) ** (checked - k) for k in held) >= CONFIDENCE


def answers(rng, true, count, slips=0.0):
    return [(rng.random() < true) != (rng.random() < slips) for _ in range(count)]


@pytest.mark.parametrize(("true", "checked"), [(0, 10), (0.01, 300), (0.04, 25), (0.3, 100), (0.95, 100)])
@pytest.mark.parametrize("slips", [0, SLIPS])
def test_the_interval_holds_the_true_rate_although_reviewers_slip(true, checked, slips):
    rng, interval = random.Random(1), cache(error_rate)
    rates = [interval(sum(answers(rng, true, checked, slips)), checked) for _ in range(400)]
    assert sum(rate.low <= true <= rate.high for rate in rates) / len(rates) >= CONFIDENCE


def first_pause(wrongs, limit):
    """Looks after every answer that could pause the rule."""
    looks = (number for number, wrong in enumerate(wrongs, 1) if wrong)
    return next((number for number in looks if is_past_limit(wrongs[:number], limit)), None)


def test_repeated_looks_rarely_pause_a_rule_that_is_at_its_limit():
    rng, interval = random.Random(2), cache(error_rate)
    histories = [answers(rng, 0.05, 250, SLIPS) for _ in range(150)]
    assert sum(first_pause(each, 0.05) is not None for each in histories) <= FALSE_PAUSE * len(histories)
    # The same histories fool a comparison of the interval with the limit.
    fooled = sum(any(interval(sum(each[:n]), n).low > 0.05 for n in range(1, 251)) for each in histories)
    assert fooled > FALSE_PAUSE * len(histories)


@pytest.mark.parametrize(("good", "within"), [(0, 40), (500, 120)])
def test_a_bad_rule_is_paused_soon_even_after_a_good_record(good, within):
    rng = random.Random(3)
    for _ in range(20):
        history = answers(rng, 0.01, good) + answers(rng, 0.5, within, SLIPS)
        assert good < first_pause(history, 0.05)


def test_one_or_two_wrong_answers_pause_nothing():
    assert [is_past_limit([True] * count, 0.05) for count in range(5)] == [False, False, False, True, True]
    assert not is_past_limit([True] * 50, 1.0)
    assert is_past_limit([True] * 5_000, 0.05)
