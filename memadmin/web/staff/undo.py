"""My recent decisions, the preview of an undo, and where every screen's Undo button posts."""

from collections import Counter
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import parse_id
from memadmin.core.actors import Actor
from memadmin.core.limits import LIST_ROWS
from memadmin.review.undo import RECENT_DAYS, RECENT_ROWS, preview_undo, recent_decisions, undo_operation
from memadmin.store.plan import Effect, Plan, PlanChanged
from memadmin.web.components import STATUSES, number
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view


@reviewer_view
@require_safe
def decisions(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"decisions": recent_decisions(actor), "rows": RECENT_ROWS, "days": RECENT_DAYS}
    return render(request, "staff/decisions/list.html", context)


@reviewer_view
@require_safe
def decision(request: HttpRequest, actor: Actor, operation_id: UUID) -> HttpResponse:
    return _show_preview(request, actor, operation_id)


@reviewer_view
@require_POST
def undo(request: HttpRequest, actor: Actor, operation_id: UUID) -> HttpResponse:
    others = [parse_id(raw, _("There is no such change to undo.")) for raw in request.POST.getlist("also")]
    try:
        undone = undo_operation(actor, [operation_id, *others], request.POST.get("seen"))
    except PlanChanged as conflict:
        error_response(request, conflict)
        return _show_preview(request, actor, operation_id, conflict.status)
    if not undone.refusals:
        counts = _status_counts(undone.plan)
        message = _("Undone. Now %s.") % counts if counts else _("Undone.")
        return success_response(request, message, to=redirect_back(request, "/"))
    owners = {"undone": undone.owners, "total": undone.owners + len(undone.refusals)}
    messages.warning(request, _("Undone for %(undone)d of %(total)d customers.") % owners)
    error_response(request, undone.refusals[0])
    return HttpResponseRedirect(redirect_back(request, "/"))


def _show_preview(request: HttpRequest, actor: Actor, operation: UUID, status: int = 200) -> HttpResponse:
    preview = preview_undo(actor, operation)
    # A row that only moved between chains, as old versions do, is not worth a line.
    steps = [s for s in preview.steps if s.effect is not Effect.CHANGED] or preview.steps
    counts = _status_counts(preview.plan)
    context = {
        "operation": operation,
        "preview": preview,
        "steps": steps[:LIST_ROWS],
        "more": len(steps[LIST_ROWS:]),
        "summary": _("Afterwards %s.") % counts if counts else "",
    }
    return render(request, "staff/decisions/undo.html", context, status=status)


def _status_counts(plan: Plan) -> str:
    """Such as "1 memory is active, 2 memories are claimed"."""
    counts = Counter(step.to_status for step in plan.steps if step.effect is not Effect.CHANGED)
    return ", ".join(
        ngettext("%(n)s memory is %(status)s", "%(n)s memories are %(status)s", counts[status])
        % {"n": number(counts[status]), "status": look[0].lower()}
        for status, look in STATUSES.items()
        if counts[status]
    )
