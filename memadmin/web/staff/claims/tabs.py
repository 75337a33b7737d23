"""The tabs that the review screens share."""

from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from memadmin.core.actors import Actor
from memadmin.review.claims.queue import QueueFilter, QueueTab, count_assigned_and_disputed
from memadmin.review.nav_counts import get_nav_counts
from memadmin.web.staff.claims.filters import Filters

_UNFILTERED = Filters(QueueFilter(), {})


def tabs_context(actor: Actor, current: str, filters: Filters = _UNFILTERED) -> dict[str, Any]:
    """For staff/claims/frame.html. `current` is a `QueueTab`, "today" or "questions"."""
    counts = get_nav_counts(actor)
    handed, disputed = count_assigned_and_disputed(actor) if counts.any_assigned_or_disputed else (0, 0)

    def table(show: QueueTab) -> str:
        return filters.url("claims", show=show != QueueTab.WAITING and show)

    has_questions = counts.questions or current == "questions"
    tabs = [
        ("today", reverse("today"), _("Today") if counts.daily_capacity else _("Up next"), None),
        (QueueTab.WAITING, table(QueueTab.WAITING), _("Waiting"), counts.claims),
        (
            "questions",
            reverse("questions") if has_questions else "",
            _("Questions"),
            None if counts.has_more_questions else counts.questions,
        ),
        (QueueTab.MINE, table(QueueTab.MINE), _("Handed to you"), handed),
        (QueueTab.DISPUTED, table(QueueTab.DISPUTED), _("Disputed"), disputed),
        (QueueTab.ASKED, table(QueueTab.ASKED), _("With the customer"), None),
    ]
    return {
        "tabs": [(url, label, name == current, count) for name, url, label, count in tabs],
        "waiting_for_staff": counts,
    }
