"""Shares, differences and verdicts, in the screens' words."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memadmin.core.stats.rates import Comparison, Verdict

NOTHING = "\u2013"
# Each verdict's label, tone and icon.
LOOKS = {
    Verdict.TOO_LITTLE: (gettext_lazy("Too little data"), "neutral", "ellipsis-horizontal"),
    Verdict.UNCLEAR: (gettext_lazy("No clear difference"), "neutral", "arrows-right-left"),
    Verdict.BETTER: (gettext_lazy("Better"), "good", "arrow-trending-up"),
    Verdict.WORSE: (gettext_lazy("Worse"), "bad", "arrow-trending-down"),
}


def share_text(share: float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return NOTHING
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def points(difference: float) -> str:
    """A decimal near zero, where the sign decides the verdict."""
    value = 100 * difference
    return f"{value:+.{1 if abs(value) < 1 else 0}f}".replace("-", "\u2212") if value else "0"


def difference_text(comparison: Comparison) -> str:
    if not (comparison.first.total or comparison.second.total):
        return NOTHING
    if comparison.verdict is Verdict.TOO_LITTLE:
        return _("Too little data")
    numbers = {name: points(getattr(comparison, name)) for name in ("difference", "low", "high")}
    return _("%(difference)s points (%(low)s to %(high)s)") % numbers
