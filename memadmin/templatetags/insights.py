"""Comparisons of outcomes, for the Insights screen and for a change of rules."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from memadmin.core.stats.rates import LEAST_GROUPS, LEAST_TRIALS, Comparison
from memadmin.insights.outcomes import AROUND, around_version
from memadmin.models import Playbook
from memadmin.web.components import badge
from memadmin.web.staff.insights import wording
from memadmin.web.staff.overview.charts import percent

register = template.Library()
register.filter("share", wording.share_text)
register.filter("points", wording.points)
register.filter("difference", wording.difference_text)


@register.simple_tag
def verdict_badge(comparison: Comparison) -> SafeString:
    return badge(*wording.LOOKS[comparison.verdict])


@register.inclusion_tag("staff/insights/comparison.html")
def comparison_of(comparison: Comparison, first: str, second: str, one_owner: bool = False) -> dict[str, Any]:
    """Both rates, and their difference on a scale with zero in the middle."""
    reach = 1.15 * max(abs(comparison.low), abs(comparison.high), 0.1)
    return {
        "comparison": comparison,
        "sides": [(first, comparison.first), (second, comparison.second)],
        "tone": wording.LOOKS[comparison.verdict][1],
        "x": {
            name: percent(0.5 + getattr(comparison, name) / reach / 2)
            for name in ("low", "difference", "high")
        },
        "one_owner": one_owner,
        "least_runs": LEAST_TRIALS,
        "least_owners": LEAST_GROUPS,
    }


@register.inclusion_tag("staff/insights/change.html", takes_context=True)
def outcomes_around(
    context: template.Context, playbook: Playbook, number: int | None, roll_back: bool = True
) -> dict[str, Any]:
    """Nothing for a proposal that made no version, or a new procedure."""
    version = playbook.versions.defer("text").filter(number=number).first() if number else None
    if version is None or (playbook.name and version.number == 1):
        return {}
    return {
        "playbook": playbook,
        "version": version,
        "earlier": version.number - 1,
        "comparison": around_version(version),
        "days": AROUND.days,
        "can_roll_back": roll_back and context["request"].actor.is_admin,
    }
