"""The Insights screen."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.insights.figures import DEFAULT_WEEKS, PERIODS, Insights, get_insights
from memadmin.insights.weeks import ALL_AGENTS
from memadmin.models import Agent, PlaybookVersion
from memadmin.web.staff.decorators import staff_view
from memadmin.web.staff.insights.panels import panels_of
from memadmin.web.staff.rules.tables import playbook_name


class Filters(forms.Form):
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    weeks = forms.TypedChoiceField(label=_("Period"), coerce=int)

    def __init__(self, data: Any, agents: list[str]) -> None:
        super().__init__({"agent": data.get("agent", ""), "weeks": data.get("weeks") or DEFAULT_WEEKS})
        fields: Any = self.fields
        fields["agent"].choices = [("", gettext("All agents")), *zip(agents, agents, strict=True)]
        fields["weeks"].choices = [(weeks, gettext("Last %d weeks") % weeks) for weeks in PERIODS]


@staff_view
@require_safe
def insights(request: HttpRequest, actor: Actor) -> HttpResponse:
    agents = dict(Agent.objects.order_by("name").values_list("name", "pk"))
    form = Filters(request.GET, list(agents))
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise Invalid(f"{form[name].label}: {errors[0]}")
    found, agent_id = (
        get_insights(actor, form.cleaned_data["weeks"]),
        agents.get(form.cleaned_data["agent"], ALL_AGENTS),
    )
    context = {
        "form": form,
        "insights": found,
        "whole": found.of(agent_id),
        "panels": panels_of({week: found.of(agent_id, week) for week in found.weeks}),
        "agents": _agents(found, agents) if agent_id == ALL_AGENTS else [],
        "changes": _changes(found, agent_id),
    }
    return render(request, "staff/insights/insights.html", context)


def _agents(found: Insights, agents: dict[str, int]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "figures": found.of(pk),
            "url": reverse("insights", query={"agent": name, "weeks": len(found.weeks)}),
        }
        for name, pk in agents.items()
        if (pk, None) in found.rows
    ]
    if (None, None) in found.rows:
        rows.append({"name": gettext("No agent"), "figures": found.of(None)})
    return rows


def _changes(found: Insights, agent_id: int) -> list[dict[str, Any]]:
    versions = (
        PlaybookVersion.objects.filter(pk__in=found.changes).select_related("playbook__agent").defer("text")
    )
    return [
        {"version": version, "name": playbook_name(version.playbook), "comparison": found.changes[version.pk]}
        for version in versions.order_by("-created_at")
        if agent_id in (ALL_AGENTS, version.playbook.agent_id)
    ]
