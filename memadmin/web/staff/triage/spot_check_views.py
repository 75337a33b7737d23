"""Spot checks, one at a time."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import parse_id
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.review.triage import spot_checks
from memadmin.store.plan import Effect, Plan
from memadmin.upkeep.policy.triage_rules import pause_past_limit
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view


@staff_view
@require_safe
def next_check(request: HttpRequest, actor: Actor) -> HttpResponse:
    after = request.GET.get("after")
    skipped = parse_id(after, _("There is no such spot check.")) if after else None
    if found := spot_checks.next_check(actor, skipped) or spot_checks.next_check(actor):
        return redirect("spot_check", found)
    return render(request, "staff/triage/no_spot_checks.html", {"daily": current_policy().spot_checks})


@staff_view
@require_safe
def check(request: HttpRequest, actor: Actor, check_id: UUID) -> HttpResponse:
    return _show(request, actor, check_id)


@reviewer_view
@require_POST
def answer(request: HttpRequest, actor: Actor, check_id: UUID) -> HttpResponse:
    if (given := request.POST.get("answer")) not in ("right", "wrong"):
        raise Invalid(_("Say whether the fact is right or wrong."))
    wrong = given == "wrong"
    try:
        answered = spot_checks.answer(actor, check_id, wrong=wrong, seen=request.POST.get("seen", ""))
    except Conflict as conflict:
        error_response(request, conflict)
        return _show(request, actor, check_id, conflict.status)
    if wrong and pause_past_limit(actor):
        messages.warning(request, _("A triage rule is now past its error limit, and has paused itself."))
    following = spot_checks.next_check(actor, check_id)
    return success_response(
        request,
        _wrong_message(answered.applied) if wrong else _("Counted as right."),
        to=reverse("spot_check", args=[following]) if following else reverse("spot_check_next"),
        undo_url=reverse("spot_check_undo", args=[check_id]),
    )


@reviewer_view
@require_POST
def undo(request: HttpRequest, actor: Actor, check_id: UUID) -> HttpResponse:
    spot_checks.undo_answer(actor, check_id)
    messages.success(request, _("Undone. The spot check waits again."))
    return HttpResponseRedirect(reverse("spot_check", args=[check_id]))


def _wrong_message(applied: Plan) -> str:
    if applied.count(Effect.RESTORED):
        return _("Counted as wrong, and rejected. What it replaced is back.")
    return _("Counted as wrong, and rejected.") if applied.count(Effect.CLOSED) else _("Counted as wrong.")


def _show(request: HttpRequest, actor: Actor, check_id: UUID, status: int = 200) -> HttpResponse:
    found = spot_checks.get_check(actor, check_id)
    memory = found.memory
    plan = spot_checks.plan_wrong(actor, memory) if actor.can_review and not found.answered_at else Plan()
    context = {
        "check": found,
        "memory": memory,
        "status": memory.status_as_of(actor.now()),
        "rule": next((rule for rule in current_policy().triage_rules if rule.id == found.rule), None),
        "turns": spot_checks.turns_around(actor, memory),
        "plan": plan,
        "restored": plan.rows(Effect.RESTORED),
        "waiting": spot_checks.waiting(actor).count(),
    }
    return render(request, "staff/triage/spot_check.html", context, status=status)
