"""The list of triage rules, one rule's record, its form, and every other change to the list."""

from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import Policy
from memadmin.core.triage import edits
from memadmin.core.triage.error_rates import ErrorRate
from memadmin.core.triage.rules import PRESETS, RuleState, TriageAction, TriageRule
from memadmin.models import TriageVerdict
from memadmin.review.sources.queries import GroupBy, example_of
from memadmin.review.triage import rates, spot_checks
from memadmin.review.triage.replay import EXAMPLES, replay
from memadmin.upkeep.policy import versions
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.triage.forms import RuleForm, SpotChecksForm, draft_from, stamp_of

_STATES = (RuleState.LIVE, RuleState.SHADOW, RuleState.OFF)


@dataclass(frozen=True)
class Row:
    rule: TriageRule
    live: rates.Activity
    shadow: rates.Activity
    rate: ErrorRate | None
    culprits: int
    # The counts that paused it.
    pause: dict[str, int] | None
    # A memory that it accepted. The screen that revokes them all is addressed by one.
    accepted: UUID | None

    @property
    def accepts(self) -> bool:
        return self.rule.action == TriageAction.ACCEPT


@staff_view
@require_safe
def rule_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    current = versions.version(actor)
    context = {
        "tab": "triage",
        "current": current,
        "rows": _rows(actor, current.policy.triage_rules),
        "agents": rates.rates_by_agent(actor),
        "waiting": spot_checks.waiting(actor).count(),
        "form": SpotChecksForm(initial={"spot_checks": current.policy.spot_checks}),
        "days": rates.DAYS,
    }
    return render(request, "staff/triage/list.html", context)


@staff_view
@require_safe
def rule_detail(request: HttpRequest, actor: Actor, rule_id: str) -> HttpResponse:
    current = versions.version(actor)
    rule = edits.find_rule(current.policy.triage_rules, rule_id)
    in_shadow = rates.recent_records(actor).filter(
        rule=rule.id, action=rule.action, shadow=True, verdict=TriageVerdict.REVERSED
    )
    wrong = rates.recent_checks(actor).filter(rule=rule.id, wrong=True)
    culprits = rates.culprits_accepted(actor).filter(rule=rule.id)
    context = {
        "current": current,
        "row": _rows(actor, (rule,))[0],
        "found_wrong": [c.memory for c in wrong.select_related("memory__owner").order_by("-pk")[:EXAMPLES]],
        "culprits": [r.memory for r in culprits.select_related("memory__owner").order_by("-pk")[:EXAMPLES]],
        "rejected": [r.memory for r in in_shadow.select_related("memory__owner").order_by("-pk")[:EXAMPLES]],
        "days": rates.DAYS,
    }
    return render(request, "staff/triage/rule.html", context)


@admin_view
@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, actor: Actor, rule_id: str = "") -> HttpResponse:
    """Save is offered after a replay, and saves only what was replayed."""
    current = versions.version(actor)
    rules, data = current.policy.triage_rules, request.POST if request.method == "POST" else None
    rule = next((each for each in rules if each.id == rule_id), None)
    if rule is None and rule_id and data is None:
        edits.find_rule(rules, rule_id)
    # A rule that was deleted while it was being edited can be saved again.
    form = RuleForm(data, rules, rule or replace(draft_from(request.GET), id=rule_id))
    context: dict[str, Any] = {"form": form, "rule": rule, "current": current}
    if not form.is_valid():
        return render(request, "staff/triage/edit.html", context, status=422 if form.is_bound else 200)
    proposed, status = replace(current.policy, triage_rules=form.proposed()), 200
    stamp = stamp_of(current.number, proposed.triage_rules)
    if "save" in request.POST and proposed == current.policy:
        return success_response(request, _("Nothing has changed."), to=reverse("triage_rules"))
    if request.POST.get("save") == stamp:
        try:
            return _save(request, actor, current, proposed, _("Saved the triage rule."))
        except Conflict as conflict:
            error_response(request, conflict)
            status = conflict.status
    as_if_live = edits.with_state(proposed.triage_rules, form.rule().id, RuleState.LIVE)
    result = replay(actor, current.policy, replace(proposed, triage_rules=as_if_live))
    context |= {
        "draft": form.rule(),
        "replay": result,
        "result": result.of_rule[form.rule().id],
        "stamp": stamp,
        "changed_since": "save" in request.POST,
        **_overtaken(request, current, proposed),
    }
    return render(request, "staff/triage/edit.html", context, status=status)


@admin_view
@require_POST
def change(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A change that could accept more, or replaces the list, is replayed first. Any other is saved, with Undo."""
    current = versions.version(actor)
    # Undo posts to an address, so it names its change there.
    asked = request.POST if "do" in request.POST else request.GET
    proposed, message = _changed(actor, current.policy, asked)
    if proposed == current.policy:
        return success_response(request, _("Nothing has changed."), to=reverse("triage_rules"))
    proposed.validate()
    stamp, is_current = stamp_of(current.number, proposed), asked.get("based_on") == str(current.number)
    is_wider = edits.may_accept_more(current.policy.triage_rules, proposed.triage_rules)
    is_plain = asked["do"] == "undo" or not (is_wider or asked["do"] in ("preset", "restore"))
    if request.POST.get("save") == stamp or (is_current and is_plain):
        return _save(request, actor, current, proposed, message)
    context = {
        "current": current,
        "asked": {name: asked[name] for name in ("do", "rule", "to", "spot_checks") if name in asked},
        "proposed": proposed,
        "replay": replay(actor, current.policy, proposed),
        "stamp": stamp,
        "changes": current.policy.changes_to(proposed),
        "overtaken": not is_current and "based_on" in asked,
    }
    return render(request, "staff/triage/confirm.html", context)


def _changed(actor: Actor, policy: Policy, asked: QueryDict) -> tuple[Policy, str]:
    """The policy after the change, and what to say once it is saved."""
    rules, rule_id, to = policy.triage_rules, asked.get("rule", ""), asked.get("to", "")
    match asked.get("do"):
        case "up" | "down" as way:
            rules, message = (
                edits.moved(rules, rule_id, -1 if way == "up" else 1),
                _("Moved the triage rule."),
            )
        case "state" if to in _STATES:
            rules = edits.with_state(rules, rule_id, RuleState(to))
            message = {
                "live": _("The triage rule is live."),
                "shadow": _("The triage rule runs in shadow. What it accepted stays accepted."),
                "off": _("The triage rule is off. What it accepted stays accepted."),
            }[to]
        case "delete":
            rules = edits.without_rule(rules, edits.find_rule(rules, rule_id).id)
            message = _("Deleted the triage rule. What it accepted stays accepted.")
        case "preset" if to in PRESETS:
            rules, message = PRESETS[to], _("The preset is in force, for claims that arrive from now on.")
        case "undo" | "restore" if to.isascii() and to.isdecimal() and len(to) < 10:
            earlier = versions.version(actor, int(to)).policy
            policy = replace(policy, spot_checks=earlier.spot_checks)
            rules, message = earlier.triage_rules, _("The triage rules are as they were in version %s.") % to
        case "sample":
            form = SpotChecksForm(asked)
            if not form.is_valid():
                raise Invalid(" ".join(map(str, form.errors["spot_checks"])))
            policy, message = replace(policy, **form.cleaned_data), _("Saved the number of spot checks.")
        case _:
            raise Invalid(_("That is not a change to the triage rules. Go back, and reload the page."))
    return replace(policy, triage_rules=rules), message


def _save(
    request: HttpRequest, actor: Actor, current: versions.Version, proposed: Policy, message: str
) -> HttpResponse:
    # No triage rule can fail the self-check, so a failure is one that an admin has already accepted.
    number = versions.save(actor, proposed, based_on=current.number, despite_failures=True)
    undo = urlencode({"do": "undo", "to": str(current.number), "based_on": str(number)})
    return success_response(
        request, message, to=reverse("triage_rules"), undo_url=f"{reverse('triage_change')}?{undo}"
    )


def _overtaken(request: HttpRequest, current: versions.Version, proposed: Policy) -> dict[str, Any]:
    if request.POST.get("based_on") == str(current.number):
        return {}
    return {"overtaken": True, "changes": current.policy.changes_to(proposed)}


def _rows(actor: Actor, rules: tuple[TriageRule, ...]) -> list[Row]:
    done, measured = rates.activity(actor, rules), rates.rates_by_rule(actor)
    culprits = rates.culprits_by_rule(actor)
    pauses = {rule.id: rates.last_pause(rule.id) for rule in rules if rule.state == RuleState.PAUSED}
    return [
        Row(
            rule,
            live=done.get((rule.id, False), rates.Activity()),
            shadow=done.get((rule.id, True), rates.Activity()),
            rate=measured.get(rule.id),
            culprits=culprits.get(rule.id, 0),
            accepted=example_of(GroupBy.RULE, rule.id),
            pause=pause.detail if (pause := pauses.get(rule.id)) else None,
        )
        for rule in rules
    ]
