"""The geometry of a plot by week, which `staff/insights/plot.html` draws as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, pairwise
from math import ceil

from memadmin.web.staff.overview.charts import GRID_LINES, Bar, grid_step, percent

# As many dates as fit under a plot on a phone.
_LABELS = 4


@dataclass(frozen=True, slots=True)
class Reading:
    value: float
    # Its confidence interval, if it has one.
    low: float | None = None
    high: float | None = None
    is_thin: bool = False


@dataclass(frozen=True, slots=True)
class Point:
    series: str
    x: str
    y: str
    low: str
    high: str
    is_thin: bool


@dataclass(frozen=True, slots=True)
class Slot:
    week: date
    x: str
    width: str
    middle: str
    is_labelled: bool


@dataclass(frozen=True, slots=True)
class Plot:
    slots: list[Slot]
    # Each grid line's label and height.
    grid: list[tuple[str, str]]
    bars: Sequence[Bar] = ()
    points: Sequence[Point] = ()
    # Pairs of points in weeks that follow each other.
    joins: Sequence[tuple[Point, Point]] = ()


def line_plot(weeks: Sequence[date], series: Mapping[str, Sequence[Reading | None]], unit: str = "") -> Plot:
    """A week without a reading is a gap, not a zero."""
    readings = [each for line in series.values() for each in line if each]
    top, grid = _scale(max((each.high or each.value for each in readings), default=0), unit)
    # So that one interval does not hide another.
    gap = 0.12 if any(each.high for each in readings) else 0
    points: list[Point] = []
    joins: list[tuple[Point, Point]] = []
    for number, (name, line) in enumerate(series.items()):
        shift = 0.5 + gap * (number - (len(series) - 1) / 2)
        placed = [
            _point(name, (place + shift) / len(weeks), each, top) if each else None
            for place, each in enumerate(line)
        ]
        points += filter(None, placed)
        joins += [(first, second) for first, second in pairwise(placed) if first and second]
    return Plot(_slots(weeks), grid, points=points, joins=joins)


def _point(series: str, x: float, reading: Reading, top: int) -> Point:
    y, low, high = (
        "" if value is None else percent(1 - value / top)
        for value in (reading.value, reading.low, reading.high)
    )
    return Point(series, percent(x), y, low, high, reading.is_thin)


def bar_plot(weeks: Sequence[date], series: Mapping[str, Sequence[int]]) -> Plot:
    """The series are stacked."""
    stacks = list(zip(*series.values(), strict=True))
    top, grid = _scale(max(map(sum, stacks)), "")
    bars = [
        Bar(
            name,
            *map(percent, ((place + 0.2) / len(weeks), 1 - reached / top, 0.6 / len(weeks), value / top)),
        )
        for place, stack in enumerate(stacks)
        for name, value, reached in zip(series, stack, accumulate(stack), strict=True)
        if value
    ]
    return Plot(_slots(weeks), grid, bars=bars)


def _scale(highest: float, unit: str) -> tuple[int, list[tuple[str, str]]]:
    step = grid_step(ceil(highest))
    if unit == "%":
        step = min(step, 100 // GRID_LINES)
    lines = range(GRID_LINES + 1)
    return step * GRID_LINES, [(f"{line * step:,}{unit}", percent(1 - line / GRID_LINES)) for line in lines]


def _slots(weeks: Sequence[date]) -> list[Slot]:
    width, every = 1 / len(weeks), ceil(len(weeks) / _LABELS)
    return [
        Slot(
            week,
            percent(place * width),
            percent(width),
            percent((place + 0.5) * width),
            place % every == every // 2,
        )
        for place, week in enumerate(weeks)
    ]
