"""The geometry of the Overview's charts, which its templates draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, count

from memadmin.review.overview.figures import Day

GRID_LINES = 4
LABEL_EVERY = 7


@dataclass(frozen=True)
class Bar:
    series: str
    x: str
    y: str
    width: str
    height: str


@dataclass(frozen=True)
class Slot:
    day: Day
    x: str
    width: str
    middle: str
    is_labelled: bool
    bars: list[Bar]


@dataclass(frozen=True)
class Chart:
    slots: list[Slot]
    # Each grid line's value and height.
    grid: list[tuple[int, str]]


def percent(share: float) -> str:
    """Positions are percentages, so that the chart's text keeps its size at any width."""
    return f"{share * 100:.2f}%"


def grid_step(highest: int) -> int:
    """The smallest round step whose grid reaches `highest`."""
    steps = (factor * 10**power for power in count() for factor in (1, 2, 3, 5))
    return next(step for step in steps if step * GRID_LINES >= highest)


def arrivals_chart(days: Sequence[Day]) -> Chart:
    step = grid_step(max(max(day.arrived, day.decided) for day in days))
    top, width = step * GRID_LINES, 1 / len(days)

    def bar(series: str, left: float, value: int, base: int = 0) -> Bar:
        shares = (left, 1 - (base + value) / top, width * 0.32, value / top)
        return Bar(series, *map(percent, shares))

    def slot(position: int, day: Day) -> Slot:
        left = position * width
        bars = [
            bar("arrived", left + width * 0.15, day.arrived),
            bar("rules", left + width * 0.53, day.by_rules),
            bar("approved", left + width * 0.53, day.approved, base=day.by_rules),
            bar("rejected", left + width * 0.53, day.rejected, base=day.by_rules + day.approved),
        ]
        is_labelled = (len(days) - 1 - position) % LABEL_EVERY == 0
        return Slot(day, percent(left), percent(width), percent(left + width / 2), is_labelled, bars)

    return Chart(
        slots=[slot(position, day) for position, day in enumerate(days)],
        grid=[(line * step, percent(1 - line / GRID_LINES)) for line in range(GRID_LINES + 1)],
    )


@dataclass(frozen=True)
class Share:
    x: str
    width: str
    percent: int


def shares_of(counts: Sequence[int]) -> list[Share]:
    """The parts of one bar. The whole percentages add up to 100, with the largest remainders rounded up."""
    total = sum(counts) or 1
    percents = [100 * part // total for part in counts]
    by_remainder = sorted(range(len(counts)), key=lambda place: -(100 * counts[place] % total))
    for place in by_remainder[: 100 - sum(percents) if any(counts) else 0]:
        percents[place] += 1
    starts = accumulate(counts, initial=0)
    return [
        Share(percent(start / total), percent(part / total), whole)
        for start, part, whole in zip(starts, counts, percents, strict=False)
    ]
