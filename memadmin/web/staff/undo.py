"""My recent decisions, the preview of an undo, and where every screen's Undo button posts."""

from dataclasses import replace
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import parse_id
from memadmin.core.actors import Actor
from memadmin.core.limits import LIST_ROWS
from memadmin.models import Job, Memory
from memadmin.review.recent_decisions import RECENT_DAYS, RECENT_ROWS, recent_decisions
from memadmin.review.undo import preview_undo, start_undo, status_counts
from memadmin.store.plan import Effect, PlanChanged
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view
from memadmin.web.staff.jobs.messages import statuses_in_words, undone_message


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
        undone = start_undo(actor, [operation_id, *others], request.POST.get("seen"))
    except PlanChanged as conflict:
        error_response(request, conflict)
        return _show_preview(request, actor, operation_id, conflict.status)
    if isinstance(undone, Job):
        return redirect("job", undone.pk)
    message = undone_message(status_counts(undone.steps), undone.owners, len(undone.refusals), undone.partly)
    if not undone.refusals:
        return success_response(request, message, to=redirect_back(request, "/"))
    messages.warning(request, message)
    error_response(request, undone.refusals[0])
    return HttpResponseRedirect(redirect_back(request, "/"))


def _show_preview(request: HttpRequest, actor: Actor, operation: UUID, status: int = 200) -> HttpResponse:
    preview = preview_undo(actor, operation)
    # A row that only moved between chains, as old versions do, is not worth a line.
    steps = [s for s in preview.steps if s.effect is not Effect.CHANGED] or preview.steps
    counts = statuses_in_words(status_counts(preview.steps))
    shown = (
        Memory.objects.select_related("owner")
        .with_excerpts()
        .in_bulk([s.memory.pk for s in steps[:LIST_ROWS]])
    )
    context = {
        "operation": operation,
        "preview": preview,
        "steps": [replace(s, memory=shown[s.memory.pk]) for s in steps[:LIST_ROWS] if s.memory.pk in shown],
        "more": len(steps[LIST_ROWS:]),
        "summary": _("Afterwards %s.") % counts if counts else "",
    }
    return render(request, "staff/decisions/undo.html", context, status=status)
