"""The staff sidebar, and labels for findings and the policy."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django import template
from django.conf import settings
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from memadmin.access.actors import staff_actor
from memadmin.models import Dream
from memadmin.review.nav_counts import BAD_RUNS_COUNTED, get_nav_counts
from memadmin.web.components import badge
from memadmin.web.staff.settings import policy_forms
from memadmin.web.staff.upkeep import labels

register = template.Library()
CLAIM_IS_OLD = timedelta(days=3)
CLAIM_IS_VERY_OLD = timedelta(days=14)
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
    has_more: bool = False


@register.simple_tag(takes_context=True)
def staff_shell(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    actor = staff_actor(request.user)
    counts = context.get("waiting_for_staff") or get_nav_counts(actor)
    first_segment = request.path.split("/")[1]
    current = "feedback" if "/feedback/" in request.path else SECTION_OF.get(first_segment, first_segment)

    def link(section: str, label: str, icon: str, count: int = 0, tone: str = "neutral") -> NavLink:
        return NavLink(f"/{section}/" if section else "/", label, icon, section == current, count, tone)

    is_late = counts.requests_late or counts.notices_late
    urgency = "bad" if is_late else "warn" if counts.requests_due_soon else "neutral"
    requests = link("requests", _("Requests"), "trash", counts.requests + counts.notices, urgency)
    customers = link("owners", _("Customers"), "users")
    has_jobs = counts.listed_jobs or current == "jobs"
    jobs = [link("jobs", _("Background work"), "queue-list", counts.jobs)] if has_jobs else []
    if actor.is_privacy_officer:
        return {"groups": [("", [requests, customers, *jobs])], "sample_data": settings.DEMO}
    decide = [
        link("claims", _("Claims"), "inbox", counts.claims, "info"),
        link("rules", _("Rules"), "scale", counts.proposals, "info"),
        requests,
        *([link("decisions", _("My decisions"), "arrow-uturn-left")] if actor.can_review else []),
    ]
    if counts.bad_runs or counts.had_bad_runs or current == "feedback":
        bad_runs = link("feedback", _("Bad runs"), "hand-thumb-down", counts.bad_runs, "info")
        decide.insert(1, replace(bad_runs, has_more=counts.bad_runs >= BAD_RUNS_COUNTED))
    if counts.questions or current == "questions":
        questions = link("questions", _("Questions"), "arrows-right-left", counts.questions, "info")
        decide.insert(1, replace(questions, has_more=counts.has_more_questions))
    if counts.daily_capacity:
        is_today = request.path.startswith(("/claims/today/", "/claims/cards/"))
        decide[0] = replace(decide[0], current=decide[0].current and not is_today)
        decide.insert(0, NavLink("/claims/today/", _("Today"), "sun", is_today, 0, "info"))
    memory = [
        customers,
        link("budgets", _("Budgets"), "chart-pie", counts.over_budget, "warn"),
        link("sources", _("Sources"), "signal"),
        link("upkeep", _("Upkeep"), "wrench"),
        link("imports", _("Imports"), "arrow-up-tray"),
        *jobs,
    ]
    manage = []
    if actor.can_audit:
        manage.append(link("audit", _("Audit"), "clipboard-document-list"))
        manage.append(link("settings", _("Settings"), "cog-6-tooth"))
    groups = [
        ("", [link("", _("Overview"), "squares-2x2"), link("insights", _("Insights"), "chart-bar")]),
        (_("Decide"), decide),
        (_("Memory"), memory),
        (_("Manage"), manage),
    ]
    age = actor.now() - (counts.oldest_claim_at or actor.now())
    return {
        "groups": [group for group in groups if group[1]],
        "waiting": counts,
        "oldest_tone": "bad" if age > CLAIM_IS_VERY_OLD else "warn" if age > CLAIM_IS_OLD else "neutral",
        "sample_data": settings.DEMO,
    }


register.filter(labels.explanation)
register.filter(labels.warnings)
register.filter(policy_forms.setting_name)
register.filter(policy_forms.setting_value)
register.filter(policy_forms.list_change)
register.filter(policy_forms.effect_words)


@register.simple_tag
def kind_badge(kind: str) -> SafeString:
    return badge(*labels.KINDS[kind])


@register.simple_tag
def outcome_badge(dream: Dream) -> SafeString:
    return badge(*labels.OUTCOMES[dream.outcome])


@register.filter
def discards(dream: Dream) -> str:
    return ", ".join(f"{labels.DISCARDS[why]} ({count})" for why, count in dream.discarded.items())
