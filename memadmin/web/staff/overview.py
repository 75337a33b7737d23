"""The Overview screen and its chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.models import Memory, Owner
from memadmin.review.nav_counts import get_nav_counts
from memadmin.review.overview import DECISIONS_READ, Day, trend
from memadmin.upkeep.questions import get_judge_status
from memadmin.web.staff.decorators import staff_view

GRID_LINES = 4
LABEL_EVERY = 7
LONGEST_WAITING = 5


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


def _percent(share: float) -> str:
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
        return Bar(series, *map(_percent, shares))

    def slot(position: int, day: Day) -> Slot:
        left = position * width
        bars = [
            bar("arrived", left + width * 0.15, day.arrived),
            bar("approved", left + width * 0.53, day.approved),
            bar("rejected", left + width * 0.53, day.rejected, base=day.approved),
        ]
        is_labelled = (len(days) - 1 - position) % LABEL_EVERY == 0
        return Slot(day, _percent(left), _percent(width), _percent(left + width / 2), is_labelled, bars)

    return Chart(
        slots=[slot(position, day) for position, day in enumerate(days)],
        grid=[(line * step, _percent(1 - line / GRID_LINES)) for line in range(GRID_LINES + 1)],
    )


@staff_view
@require_safe
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    judge = {"judge": get_judge_status(), "demo": settings.DEMO}
    if not Owner.objects.visible_to(actor).exists() and not get_nav_counts(actor).proposals:
        return render(
            request, "staff/overview/first_steps.html", {"api_url": absolute_url("/api/v1"), **judge}
        )
    queued = Memory.objects.visible_to(actor).with_status(Status.CLAIMED, actor.now()).filter(queued=True)
    oldest_first = queued.with_excerpts().select_related("owner").order_by("written_at", "pk")
    figures = trend(actor)
    context = {
        "waiting_for_staff": get_nav_counts(actor),
        **judge,
        "trend": figures,
        "chart": arrivals_chart(figures.days),
        "decisions_read": DECISIONS_READ,
        "longest_waiting": oldest_first[:LONGEST_WAITING],
    }
    return render(request, "staff/overview/overview.html", context)
