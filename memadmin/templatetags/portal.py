"""The portal's wording, for templates."""

import json
from collections.abc import Mapping, Sequence

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from memadmin.models import Erasure
from memadmin.privacy.systems.notices import notices_of
from memadmin.web.components import link, visible
from memadmin.web.portal import labels
from memadmin.web.staff.privacy.tables import notice_badge, notice_progress, staff_tally

register = template.Library()
register.filter(labels.day)
register.filter("suggestion_state", lambda status: labels.SUGGESTIONS[status])
register.filter(labels.speaker)
register.filter(labels.source_line)
register.filter(labels.facts)
register.filter(labels.answers)
register.filter(labels.match_title)


@register.filter
def record_heading(category: str) -> object:
    return labels.RECORD_HEADINGS.get(category, _("Other records"))


@register.filter
def record(row: Mapping[str, object]) -> SafeString:
    """A row of the export. An owner can have many thousands, so it uses no template. The names are ours."""
    filled = (
        (name.replace("_", " "), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in row.items()
        if value not in (None, "", [], {})
    )
    return SafeString(" · ".join(f"<b>{name}:</b> {visible(text)}" for name, text in filled))


@register.simple_tag(takes_context=True)
def tally(context: template.Context, counts: Mapping[str, int]) -> Sequence[tuple[object, int]]:
    """Staff and owners read the same receipt, each in their own words."""
    return staff_tally(counts) if hasattr(context["request"], "actor") else labels.tally(counts)


@register.simple_tag(takes_context=True)
def system_states(context: template.Context, receipt: Erasure) -> list[tuple[str, SafeString, object]]:
    """A name, a state and a detail for each. Anyone can open a receipt, so only staff are told who and why."""
    actor = getattr(context["request"], "actor", None)
    lines: list[tuple[str, SafeString, object]] = []
    for notice in notices_of(receipt):
        if actor is None:
            lines.append((notice.system.name, *labels.system_state(notice)))
            continue
        detail: object = notice_progress(notice)
        if notice.acknowledged_at:
            detail = f"{detail}, {labels.day(notice.acknowledged_at)}"  # Not "just now": it is printed.
        elif actor.can_handle_requests:
            detail = link(reverse("notice", args=[notice.pk]), detail, "")
        lines.append((notice.system.name, notice_badge(notice), detail))
    return lines
