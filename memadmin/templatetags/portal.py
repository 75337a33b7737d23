"""The portal's wording, for templates."""

from collections.abc import Mapping, Sequence

from django import template

from memadmin.web.portal import labels
from memadmin.web.staff.privacy.tables import staff_tally

register = template.Library()
register.filter(labels.day)
register.filter("suggestion_state", lambda status: labels.SUGGESTIONS[status])
register.filter(labels.speaker)


@register.simple_tag(takes_context=True)
def tally(context: template.Context, counts: Mapping[str, int]) -> Sequence[tuple[object, int]]:
    """Staff and owners read the same receipt, each in their own words."""
    return staff_tally(counts) if hasattr(context["request"], "actor") else labels.tally(counts)
