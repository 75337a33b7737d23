"""The sidebar and top bar of every staff page."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django import template
from django.conf import settings
from django.utils.translation import gettext as _

from memadmin.access.actors import staff_actor
from memadmin.core.vocabulary import Role
from memadmin.review.waiting import waiting

register = template.Library()

CLAIM_IS_OLD = timedelta(days=3)
CLAIM_IS_ROTTING = timedelta(days=14)
# Pages that belong to a section without lying under its address.
SECTION_OF = {
    "memories": "owners",
    "pages": "owners",
    "runs": "owners",
    "proposals": "rules",
    "playbooks": "rules",
}


@dataclass(frozen=True)
class NavLink:
    url: str
    label: str
    icon: str
    current: bool
    count: int
    tone: str


@register.simple_tag(takes_context=True)
def staff_shell(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    actor = staff_actor(request.user)
    waits = context.get("waiting_for_staff") or waiting(actor)
    first_segment = request.path.split("/")[1]
    current = SECTION_OF.get(first_segment, first_segment)

    def link(section: str, label: str, icon: str, count: int = 0, tone: str = "neutral") -> NavLink:
        return NavLink(f"/{section}/" if section else "/", label, icon, section == current, count, tone)

    urgency = "bad" if waits.requests_late else "warn" if waits.requests_due_soon else "neutral"
    decide = [
        link("claims", _("Claims"), "inbox", waits.claims, "info"),
        link("rules", _("Rules"), "scale", waits.proposals, "info"),
        link("requests", _("Requests"), "trash", waits.requests, urgency),
    ]
    memory = [
        link("owners", _("Owners"), "users"),
        link("budgets", _("Budgets"), "chart-pie", waits.over_budget, "warn"),
        link("sources", _("Sources"), "signal"),
        link("upkeep", _("Upkeep"), "wrench"),
    ]
    manage = []
    if actor.can_review:
        memory.append(link("imports", _("Imports"), "arrow-up-tray"))
    if actor.role in (Role.ADMIN, Role.AUDITOR):
        manage.append(link("audit", _("Audit"), "clipboard-document-list"))
    if actor.is_admin:
        manage.append(link("settings", _("Settings"), "cog-6-tooth"))
    groups = [
        ("", [link("", _("Overview"), "squares-2x2")]),
        (_("Decide"), decide),
        (_("Memory"), memory),
        (_("Manage"), manage),
    ]
    age = actor.now() - (waits.oldest_claim_at or actor.now())
    return {
        "groups": [group for group in groups if group[1]],
        "waiting": waits,
        "oldest_tone": "bad" if age > CLAIM_IS_ROTTING else "warn" if age > CLAIM_IS_OLD else "neutral",
        "sample_data": settings.DEMO,
    }
