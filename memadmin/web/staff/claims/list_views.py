"""The table of claims, and the decisions made from it."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.limits import LIST_ROWS
from memadmin.models import Agent, Memory
from memadmin.review.claims.bulk import bulk_approve, bulk_reject
from memadmin.review.claims.queue import filter_queue
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.claims.filters import read_filters
from memadmin.web.staff.claims.tables import RISK_CHOICES, ClaimTable
from memadmin.web.staff.claims.tabs import tabs_context
from memadmin.web.staff.decorators import reviewer_view, staff_view


@staff_view
@require_safe
def claims(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = read_filters(request)
    selection = filters.selection
    frame = tabs_context(actor, selection.show, filters)
    total = frame["waiting_for_staff"].claims if selection.is_everything else None
    context = {
        "table": ClaimTable(request, actor, filter_queue(actor, selection), filters, total),
        "filters": filters,
        "is_narrowed": bool(filters.given.keys() - {"show", "order", "per_page"}),
        "longer_page_url": filters.url("claims", per_page=LIST_ROWS),
        "agents": Agent.objects.order_by("name"),
        "risks": RISK_CHOICES,
        **frame,
    }
    return render(request, "staff/claims/list.html", context)


@reviewer_view
@require_POST
def decide_many(request: HttpRequest, actor: Actor) -> HttpResponse:
    table, seen = redirect_back(request, read_filters(request).url("claims")), _ticked(request)
    decision = request.POST.get("decision")
    if decision == "approve":
        result = bulk_approve(actor, seen)
        message = ngettext("Approved %d claim.", "Approved %d claims.", len(result.decided))
    elif decision == "reject":
        result = bulk_reject(actor, seen, request.POST.get("reason", ""))
        message = ngettext("Rejected %d claim.", "Rejected %d claims.", len(result.decided))
    else:
        raise Invalid(_("Choose whether to approve or to reject."))
    if result.decided:
        undo_to = reverse("claim_group", args=[result.decided[0].pk]) if "group" in request.POST else table
        reply = success_response(
            request, message % len(result.decided), to=table, undo=result.operation, undo_to=undo_to
        )
        if not result.left:
            return reply
    rows = Memory.objects.visible_to(actor).select_related("owner").with_excerpts().in_bulk(result.left)
    left = [(rows.get(pk), why, result.conflicting.get(pk)) for pk, why in result.left.items()]
    context = {"left": left, "back": table, "has_conflicts": bool(result.conflicting)}
    return render(
        request, "staff/claims/left.html", context, status=200 if result.decided else Conflict.status
    )


def _ticked(request: HttpRequest) -> dict[UUID, str]:
    pairs = (value.partition(":") for value in request.POST.getlist("claim"))
    try:
        return {UUID(memory_id): stamp for memory_id, _colon, stamp in pairs}
    except ValueError:
        raise Invalid(_("The selection names something that is not a claim. Reload the page.")) from None
