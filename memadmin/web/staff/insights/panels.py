"""Each measure of the Insights screen as a plot and a table, made from the same weeks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from django.utils.translation import gettext as _

from memadmin.core.stats.rates import Rate
from memadmin.insights.figures import Figures
from memadmin.models import EditKind
from memadmin.web.staff.insights.plots import Plot, Reading, Slot, bar_plot, line_plot
from memadmin.web.staff.insights.wording import NOTHING, difference_text, share_text

Weeks = dict[date, Figures]


@dataclass(frozen=True, slots=True)
class Panel:
    plot: Plot
    # The CSS class and the name of each series.
    legend: dict[str, str]
    columns: list[str]
    # Oldest first.
    rows: list[tuple[Slot, list[str]]]

    @property
    def is_empty(self) -> bool:
        return not (self.plot.points or self.plot.bars)

    @property
    def tips(self) -> list[tuple[Slot, list[tuple[str, str]]]]:
        return [(slot, list(zip(self.columns, cells, strict=True))) for slot, cells in self.rows]


def panels_of(weeks: Weeks) -> dict[str, Panel]:
    makers = {
        "outcomes": _outcomes,
        "recalled": _recalled,
        "empty": _empty,
        "edits": _edits,
        "prompt": _prompt,
    }
    return {name: make(weeks) for name, make in makers.items()}


def _panel(
    weeks: Weeks, plot: Plot, legend: dict[str, str], columns: dict[str, Callable[[Figures], str]]
) -> Panel:
    rows = [(slot, [cell(weeks[slot.week]) for cell in columns.values()]) for slot in plot.slots]
    return Panel(plot, legend, list(columns), rows)


def _outcomes(weeks: Weeks) -> Panel:
    def reading(rate: Rate) -> Reading | None:
        if not rate.is_enough:
            return Reading(100 * rate.share, is_thin=True) if rate.total else None
        return Reading(100 * rate.share, 100 * rate.low, 100 * rate.high)

    def cell(rate: Rate) -> str:
        return _of(rate.good, rate.total)

    series = {
        "second": [reading(week.outcomes.first) for week in weeks.values()],
        "first": [reading(week.outcomes.second) for week in weeks.values()],
    }
    return _panel(
        weeks,
        line_plot(list(weeks), series, "%"),
        {"first": _("With memory"), "second": _("Without memory")},
        {
            _("Good with memory"): lambda week: cell(week.outcomes.second),
            _("Good without"): lambda week: cell(week.outcomes.first),
            _("Difference"): lambda week: difference_text(week.outcomes),
        },
    )


def _recalled(weeks: Weeks) -> Panel:
    series = {
        "second": _percentages([week.searched_share for week in weeks.values()]),
        "first": _percentages([week.recalled_share for week in weeks.values()]),
    }
    return _panel(
        weeks,
        line_plot(list(weeks), series, "%"),
        {"first": _("Given to a run"), "second": _("Found by a search")},
        {
            _("Given to a run"): lambda week: _of(week.counts["recalled"], week.counts["memories"]),
            _("Found by a search"): lambda week: _of(week.counts["searched"], week.counts["memories"]),
        },
    )


def _empty(weeks: Weeks) -> Panel:
    return _panel(
        weeks,
        line_plot(list(weeks), {"first": _percentages([week.empty_share for week in weeks.values()])}, "%"),
        {},
        {
            _("Found nothing"): lambda week: _of(week.counts["empty_recalls"], week.counts["recalls"]),
            _("For unknown customers"): lambda week: f"{week.counts['unknown_recalls']:,}",
        },
    )


def _edits(weeks: Weeks) -> Panel:
    def cell(kind: str) -> Callable[[Figures], str]:
        return lambda week: f"{week.counts[kind]:,}"

    names: dict[str, str] = {
        EditKind.CORRECTED: _("Corrected"),
        EditKind.DISPUTED: _("Disputed or denied"),
        EditKind.DELETED: _("Deleted"),
        EditKind.DELETED_ALL: _("Deleted everything"),
    }
    series = {kind: [week.counts[kind] for week in weeks.values()] for kind in names}
    shown = {kind: name for kind, name in names.items() if kind != EditKind.DELETED_ALL or any(series[kind])}
    return _panel(
        weeks, bar_plot(list(weeks), series), shown, {name: cell(kind) for kind, name in shown.items()}
    )


def _prompt(weeks: Weeks) -> Panel:
    sizes = [None if week.prompt_tokens is None else Reading(week.prompt_tokens) for week in weeks.values()]
    return _panel(
        weeks,
        line_plot(list(weeks), {"first": sizes}),
        {},
        {
            _("Mean tokens"): lambda week: (
                NOTHING if week.prompt_tokens is None else f"{week.prompt_tokens:,}"
            ),
            _("Context loads"): lambda week: f"{week.counts['contexts']:,}",
        },
    )


def _percentages(shares: Sequence[float | None]) -> list[Reading | None]:
    return [None if share is None else Reading(100 * share) for share in shares]


def _of(part: int, whole: int) -> str:
    if not whole:
        return NOTHING
    return _("%(share)s (%(part)s of %(whole)s)") % {
        "share": share_text(part / whole),
        "part": f"{part:,}",
        "whole": f"{whole:,}",
    }
