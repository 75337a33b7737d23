"""One claim at a time: the screen, and each thing that can be done on it."""

from collections.abc import Callable
from functools import wraps
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models import Memory
from memadmin.review.claims import assignment, queue
from memadmin.review.claims.decide import Rewording, approve_claim, reject_claim
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.sources import blocks
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.claims.filters import Filters, read_filters, row_number
from memadmin.web.staff.claims.tables import STOCK_REJECTIONS, reasons_for
from memadmin.web.staff.decorators import View, reviewer_view, staff_view

ClaimAction = Callable[[HttpRequest, Actor, UUID], tuple[str, UUID | None]]


@staff_view
@require_safe
def claim(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    return _show(request, actor, memory_id, request.GET.get("replace", ""))


@staff_view
@require_safe
def next_claim(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, skipped = read_filters(request), request.GET.get("after")
    url = _next_url(actor, filters, parse_id(skipped, NO_SUCH_MEMORY) if skipped else None)
    if url is None:
        return success_response(request, _("There is no other claim for you here."), to=filters.url("claims"))
    return HttpResponseRedirect(url)


def _then_next(action: ClaimAction) -> View:
    """Make a view of an action. It moves on to the next claim or, if this one has changed, shows it afresh."""

    @wraps(action)
    def view(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
        filters = read_filters(request)
        try:
            message, operation = action(request, actor, memory_id)
        except Conflict as conflict:
            error_response(request, conflict)
            pick = str(conflict.extra.get("replacing") or request.POST.get("replace", ""))
            return _show(request, actor, memory_id, pick, conflict.status)
        to = _next_url(actor, filters, memory_id) or filters.url("claims")
        return success_response(
            request, message, to=to, undo=operation, undo_to=filters.url("claim", memory_id)
        )

    return reviewer_view(require_POST(view))


@_then_next
def approve(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    typed = request.POST
    rewording = Rewording(typed["text"], typed.get("subject", "")) if "text" in typed else None
    decided = approve_claim(
        actor, memory_id, seen=typed.get("seen", ""), replacing=typed.get("replace"), rewording=rewording
    )
    if decided.memory.restricted:
        return _("Approved. It replaces a disputed memory, so it waits under Disputed."), decided.operation
    return _("Approved."), decided.operation


@_then_next
def reject(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    reason = request.POST.get("reason", "")
    decided = reject_claim(actor, memory_id, seen=request.POST.get("seen", ""), reason=reason)
    return _("Rejected."), decided.operation


@_then_next
def ask(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    asked = "withdraw" not in request.POST
    operation = assignment.ask_customer(actor, memory_id, asked)
    return _("The agent will ask the customer.") if asked else _("It is back in the queue."), operation


@_then_next
def hand_over(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    to = row_number(request.POST.get("colleague", ""), "colleague")
    return _("Handed to %s.") % assignment.hand_over(actor, memory_id, to, request.POST.get("note", "")), None


@reviewer_view
@require_POST
def add_note(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    to = read_filters(request).url("claim", memory_id)
    assignment.add_note(actor, memory_id, request.POST.get("note", ""))
    return success_response(request, _("Note added."), to=to)


def _next_url(actor: Actor, filters: Filters, after_id: UUID | None) -> str | None:
    after = (
        Memory.objects.visible_to(actor).only("risk", "written_at").filter(pk=after_id).first()
        if after_id
        else None
    )
    found = queue.reserve_next(actor, filters.selection, after)
    return filters.url("claim", found) if found else None


def _show(request: HttpRequest, actor: Actor, memory_id: UUID, pick: str, status: int = 200) -> HttpResponse:
    filters, detail = read_filters(request), get_claim_detail(actor, memory_id, pick)
    can_decide = actor.can_review and detail.is_open
    context = {
        "detail": detail,
        "claim": detail.claim,
        "filters": filters,
        "skip_url": filters.url("claim_next", after=memory_id),
        "similar": [(fact, filters.url("claim", memory_id, replace=fact.pk)) for fact in detail.similar],
        "reasons": reasons_for(detail.impact) if detail.is_open else [],
        "source_blocked": detail.is_open and blocks.is_from_blocked(detail.claim),
        "can_decide": can_decide,
        "can_ask": assignment.can_be_asked(detail.claim),
        "reservation": queue.reserve(actor, detail.claim) if can_decide else None,
        "colleagues": assignment.colleagues(actor),
        "stock_rejections": STOCK_REJECTIONS,
        "typed": request.POST,
    }
    return render(request, "staff/claims/focus.html", context, status=status)
