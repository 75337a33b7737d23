"""The Overview, and the form on it that sets the team's target."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.policy import current_policy
from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.triage.rules import RuleState
from memadmin.models import Memory, Owner
from memadmin.review.claims.queue import QueueFilter, QueueTab, filter_queue
from memadmin.review.claims.today import get_today
from memadmin.review.nav_counts import get_nav_counts
from memadmin.review.overview.figures import DECISIONS_READ, Trend, trend
from memadmin.review.overview.settled import Settler
from memadmin.review.overview.target import MOST_HOURS, get_target, set_target
from memadmin.review.overview.workload import Origin, named_subjects
from memadmin.review.triage import spot_checks
from memadmin.upkeep.questions import get_judge_status
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view, lookup_view
from memadmin.web.staff.overview.charts import arrivals_chart, shares_of

CLAIMS_SHOWN = 5
_SETTLERS = {Settler.RULES: _("Triage rules"), Settler.CUSTOMERS: _("Customers"), Settler.STAFF: _("Staff")}


class TargetForm(forms.Form):
    percent = forms.IntegerField(label=_("Percent"), min_value=1, max_value=100)
    risky_only = forms.TypedChoiceField(
        label=_("Of"),
        choices=[(False, _("All queued claims")), (True, _("High-risk claims"))],
        coerce=lambda value: value == "True",
    )
    hours = forms.IntegerField(label=_("Within hours"), min_value=1, max_value=MOST_HOURS)


@lookup_view
@require_safe
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    return redirect("requests") if actor.is_privacy_officer else _show(request, actor)


@admin_view
@require_POST
def target(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = TargetForm(request.POST)
    if not form.is_valid():
        return _show(request, actor, form)
    set_target(actor, **form.cleaned_data)
    return success_response(request, str(_("The target is saved.")), to=reverse("overview"))


def _show(request: HttpRequest, actor: Actor, refused: TargetForm | None = None) -> HttpResponse:
    judge, waits = {"judge": get_judge_status(), "demo": settings.DEMO}, get_nav_counts(actor)
    if not Owner.objects.visible_to(actor).exists() and not waits.proposals:
        return render(
            request, "staff/overview/first_steps.html", {"api_url": absolute_url("/api/v1"), **judge}
        )
    queued = Memory.objects.visible_to(actor).with_status(Status.CLAIMED, actor.now()).filter(queued=True)
    handed = filter_queue(actor, QueueFilter(QueueTab.MINE))
    mine = list(handed.with_excerpts().select_related("owner").order_by("written_at", "pk")[:CLAIMS_SHOWN])
    figures, aim, rules = trend(actor), get_target(), current_policy().triage_rules
    context = {
        "waiting_for_staff": waits,
        **judge,
        "handed": mine,
        "handed_count": handed.count() if len(mine) == CLAIMS_SHOWN else len(mine),
        "target": aim,
        "target_form": refused or TargetForm(initial=vars(aim)),
        "trend": figures,
        "chart": arrivals_chart(figures.days),
        "settled": _settled(figures),
        "has_triage_rules": bool(rules),
        "paused_rules": [rule for rule in rules if rule.state == RuleState.PAUSED],
        "today": get_today(actor) if waits.daily_capacity else None,
        "spot_checks": spot_checks.waiting(actor).count() if rules else 0,
        "agents": _origins("agent", figures.workload.agents, figures),
        "subjects": _origins("subject", named_subjects(actor, figures.workload), figures),
        "decisions_read": DECISIONS_READ,
        "longest_waiting": queued.with_excerpts()
        .select_related("owner")
        .order_by("written_at", "pk")[:CLAIMS_SHOWN],
    }
    return render(request, "staff/overview/overview.html", context, status=422 if refused else 200)


def _settled(figures: Trend) -> list[dict[str, Any]]:
    shares = shares_of([each.count for each in figures.settled])
    rows = zip(figures.settled, shares, strict=True)
    found = [{"label": _SETTLERS[each.by], "figures": each, "share": share} for each, share in rows]
    return found if any(each.count for each in figures.settled) else []


def _origins(condition: str, origins: list[Origin], figures: Trend) -> list[dict[str, Any]]:
    return [
        {
            "origin": origin,
            "percent": round(100 * origin.claims / figures.workload.total),
            "draft_url": origin.name and reverse("triage_rule_new", query={condition: origin.name}),
        }
        for origin in origins
    ]
