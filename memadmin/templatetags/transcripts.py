"""A page of a run's transcript."""

from typing import Any

from django import template
from django.http import HttpRequest

from memadmin.access.actors import staff_actor
from memadmin.models.agents import Run
from memadmin.recall.transcripts import INSIDE_ROLES
from memadmin.review.transcripts import transcript_of
from memadmin.web.paging import paginate

register = template.Library()

_EVENTS_BEFORE_THE_CITED = 3


@register.simple_tag
def transcript_page(request: HttpRequest, run: Run) -> dict[str, Any]:
    """With `?event=N` the page starts just before that event, which a finding or a memory cites."""
    events = transcript_of(staff_actor(request.user), run)  # type: ignore[arg-type]
    asked = request.GET.get("event", "")
    cited = int(asked) if asked.isascii() and asked.isdigit() and len(asked) < 10 else 0
    shown = events.filter(position__gte=cited - _EVENTS_BEFORE_THE_CITED)
    return {
        "page": paginate(request, shown, ["position"], prefix="event_"),
        "total": events.count(),
        "starts_late": cited - _EVENTS_BEFORE_THE_CITED > 1,
        "inside_roles": INSIDE_ROLES,
    }
