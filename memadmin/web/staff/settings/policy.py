"""The policy screen: edit, see the effect, save; and the policy as a page to print."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.judge import STARTER
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.apply_policy import count_behind
from memadmin.upkeep.policy.preview import FACTS_READ, count_subjects, effects_of
from memadmin.upkeep.policy.selfcheck import selfcheck
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.settings.policy_forms import PolicyForm

_VERSIONS_SHOWN = 10
_OFFERS_IN_VIEW = 4


@admin_view
@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A POST saves nothing: it shows the effect or, from there, returns to the form."""
    if request.method == "GET":
        current = versions.version(actor)
        return _form_page(
            request, actor, PolicyForm.showing(current.policy, current.number, count_subjects(actor))
        )
    form = _posted_form(request, actor)
    if not form.is_valid():
        return _form_page(request, actor, form, status=422)
    return _form_page(request, actor, form) if "amend" in request.POST else _preview(request, actor, form)


@admin_view
@require_POST
def save(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = _posted_form(request, actor)
    if not form.is_valid():
        return _form_page(request, actor, form, status=422)
    try:
        number = versions.save(
            actor,
            form.policy(),
            based_on=form.cleaned_data["based_on"],
            despite_failures="accept" in request.POST,
        )
    except (Conflict, Invalid) as problem:
        error_response(request, problem)
        return _preview(request, actor, form, status=problem.status)
    return success_response(
        request, _("Version %d of the policy is in force.") % number, to=reverse("settings_policy")
    )


@staff_view
@require_GET
def document(request: HttpRequest, actor: Actor, number: int | None = None) -> HttpResponse:
    current = versions.version(actor)
    shown = current if number is None else versions.version(actor, number)
    context = {
        "version": shown,
        "values": shown.policy.settings(),
        "in_force": shown.number == current.number,
        "triage_differs": shown.policy.triage_rules != current.policy.triage_rules,
    }
    return render(request, "staff/policy/document.html", context)


def _posted_form(request: HttpRequest, actor: Actor) -> PolicyForm:
    return PolicyForm(request.POST, versions.version(actor).policy, count_subjects(actor))


def _form_page(request: HttpRequest, actor: Actor, form: PolicyForm, status: int = 200) -> HttpResponse:
    context = {
        "tab": "policy",
        "form": form,
        "history": versions.history(actor, _VERSIONS_SHOWN),
        "subject_rows": form.subject_rows.rows(form.seen),
        "rows_in_view": len(form.in_force.subjects) + _OFFERS_IN_VIEW,
        "starter": sorted(STARTER),
        "facts_read": FACTS_READ,
        "behind": count_behind(),
    }
    return render(request, "staff/policy/edit.html", context, status=status)


def _preview(request: HttpRequest, actor: Actor, form: PolicyForm, status: int = 200) -> HttpResponse:
    current, proposed = versions.version(actor), form.policy()
    results = selfcheck(actor, proposed)
    context = {
        "tab": "policy",
        "current": current,
        "overtaken": form.cleaned_data["based_on"] != current.number,
        "carried": form.carried(),
        "changes": current.policy.changes_to(proposed),
        "effects": effects_of(actor, current.policy, proposed),
        "redacts_more": not set(proposed.redact) <= set(current.policy.redact),
        "results": results,
        "any_failed": not all(result.passed for result in results),
    }
    return render(request, "staff/policy/preview.html", context, status=status)
