"""One claim at a time: the screen, and each thing that can be done on it."""

from collections.abc import Callable
from functools import wraps
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, get_memory, parse_id
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Memory
from memadmin.review.claims import assignment, queue
from memadmin.review.claims.decide import (
    NOTE_CHARS,
    DecisionResult,
    approve_beside,
    approve_claim,
    reject_claim,
)
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.claims.reword import Rewording, edited_fields
from memadmin.review.sources import blocks
from memadmin.store.plan import Effect
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.claims.filters import IN_WALK, Filters, read_filters, row_number
from memadmin.web.staff.claims.tables import CHANGES_PAGE, STOCK_REJECTIONS, reasons_for
from memadmin.web.staff.decorators import View, reviewer_view, staff_view

ClaimAction = Callable[[HttpRequest, Actor, UUID], tuple[str, UUID | None]]
_EDITABLE = ("text", "subject", "evidence")


@staff_view
@require_safe
def claim(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    # An address can pick a fact to replace, but cannot put words in the form.
    return _show(request, actor, memory_id, QueryDict(urlencode({"pick": request.GET.get("replace", "")})))


@staff_view
@require_safe
def next_claim(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, skipped = read_filters(request), request.GET.get("after")
    url = _next_url(actor, filters, parse_id(skipped, NO_SUCH_MEMORY) if skipped else None)
    if url is None:
        return success_response(request, _("There is no other claim for you here."), to=filters.url("claims"))
    return HttpResponseRedirect(url)


@reviewer_view
@require_POST
def preview(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    """The screen again, with what approving would do given all that is typed and picked."""
    return _show(request, actor, memory_id, request.POST)


def _keeps_typing(view: View) -> View:
    """If the action is refused, show the claim as it is now, with all that was typed."""

    @wraps(view)
    def guarded(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponseBase:
        try:
            return view(request, actor, memory_id)
        except (Conflict, Invalid) as problem:
            error_response(request, problem)
            return _show(request, actor, memory_id, request.POST, problem.status)

    return reviewer_view(require_POST(guarded))


def _then_next(action: ClaimAction) -> View:
    """Make a view of an action, which moves on to the next claim."""

    @wraps(action)
    def view(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
        filters = read_filters(request)
        message, operation = action(request, actor, memory_id)
        to = _next_url(actor, filters, memory_id) or filters.url("claims")
        return success_response(
            request, message, to=to, undo=operation, undo_to=filters.url("claim", memory_id)
        )

    return _keeps_typing(view)


@_then_next
def approve(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    typed = request.POST
    decided = approve_claim(
        actor,
        memory_id,
        seen=typed.get("seen", ""),
        replacing=typed.get("replace"),
        rewording=_rewording(typed),
        note=_joined(typed, "note", "hand_note"),
    )
    return _approval_message(decided, memory_id), decided.operation


@_then_next
def keep_both(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    typed = request.POST
    decided = approve_beside(
        actor,
        memory_id,
        seen=typed.get("seen_both", ""),
        picked_id=typed.get("replace"),
        rewording=_rewording(typed),
        note=_joined(typed, "note", "hand_note"),
    )
    return f"{_approval_message(decided, memory_id)} {_('Both are kept.')}", decided.operation


@_then_next
def reject(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    typed = request.POST
    decided = reject_claim(
        actor,
        memory_id,
        seen=typed.get("seen_alone") or typed.get("seen", ""),
        reason=_joined(typed, "stock_reason", "reason"),
        note=_joined(typed, "note", "hand_note"),
    )
    return _("Rejected."), decided.operation


@_then_next
def ask(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    asked = "withdraw" not in request.POST
    note = _parting_note(actor, memory_id, request.POST)
    operation = assignment.ask_customer(actor, memory_id, asked, note)
    message = _("The agent will ask the customer.") if asked else _("It is back in the queue.")
    return _with_note(message, note), operation


@_then_next
def hand_over(request: HttpRequest, actor: Actor, memory_id: UUID) -> tuple[str, UUID | None]:
    to, note = (
        row_number(request.POST.get("colleague", ""), "colleague"),
        _parting_note(actor, memory_id, request.POST),
    )
    return _with_note(_("Handed to %s.") % assignment.hand_over(actor, memory_id, to, note), note), None


@_keeps_typing
def add_note(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    to, typed = read_filters(request).url("claim", memory_id), request.POST.copy()
    assignment.add_note(actor, memory_id, typed.get("note", ""))
    del typed["note"]
    redirect = success_response(request, _("Note added."), to=to)
    return _show(request, actor, memory_id, typed) if typed.keys() & {"text", "reason"} else redirect


def _rewording(typed: QueryDict) -> Rewording | None:
    fields = {name: typed.get(name) for name in _EDITABLE if name in typed}
    return Rewording(**fields) if fields else None


def _joined(typed: QueryDict, *names: str) -> str:
    return "\n".join(filter(None, (typed.get(name, "").strip() for name in names)))


def _parting_note(actor: Actor, memory_id: UUID, typed: QueryDict) -> str:
    """All that was typed, as a note: the claim is left undecided, and the screen moves on."""
    rewording = _rewording(typed)
    edits = edited_fields(get_memory(actor, memory_id), rewording) if rewording else {}
    suggested = [
        _("Suggested %(field)s: %(value)s") % {"field": f, "value": v or _("(none)")}
        for f, v in edits.items()
    ]
    note = "\n".join([_joined(typed, "hand_note", "note", "reason"), *suggested]).strip()
    if edits and len(note) > NOTE_CHARS:
        raise Invalid(_("Your edit is too long to pass on as a note. Approve it, or discard it first."))
    return note


def _with_note(message: str, note: str) -> str:
    saved = _("What you typed is saved as a note, which the customer can read.")
    return f"{message} {saved}" if note else message


def _approval_message(decided: DecisionResult, claim_id: UUID) -> str:
    replaced, closed = (
        sum(row.pk != claim_id for row in decided.applied.rows(effect))
        for effect in (Effect.REPLACED, Effect.CLOSED)
    )
    sentences = [_("Approved with your edit.") if decided.was_edited else _("Approved.")]
    if decided.memory.is_page and not decided.applied.count(Effect.CREATED, Effect.ACTIVATED):
        sentences = [_("Approved. The page is confirmed as it was, with no new version.")]
    if replaced:
        sentences.append(ngettext("It replaced %d memory.", "It replaced %d memories.", replaced) % replaced)
    if closed:
        sentences.append(ngettext("It closed %d rival claim.", "It closed %d rival claims.", closed) % closed)
    if marked := sum(row.outdated_by_id == decided.memory.pk for row in decided.applied.rows(Effect.CHANGED)):
        words = ngettext(
            "It marked %d fact as possibly outdated.", "It marked %d facts as possibly outdated.", marked
        )
        sentences.append(words % marked)
    if decided.memory.outdated_by_id:
        sentences.append(_("It is marked as possibly outdated by a later fact."))
    if decided.memory.restricted:
        sentences.append(_("What it replaced was disputed, so it waits under Disputed."))
    return " ".join(sentences)


def _next_url(actor: Actor, filters: Filters, after_id: UUID | None) -> str | None:
    if IN_WALK in filters.given:
        return f"{reverse('card_next')}?after={after_id or ''}"
    after = (
        Memory.objects.visible_to(actor).only("risk", "written_at").filter(pk=after_id).first()
        if after_id
        else None
    )
    found = queue.reserve_next(actor, filters.selection, after)
    return filters.url("claim", found) if found else None


def _show(
    request: HttpRequest, actor: Actor, memory_id: UUID, typed: QueryDict, status: int = 200
) -> HttpResponse:
    filters, rewording, base = read_filters(request), _rewording(typed), typed.get("base")
    pick = typed.get("pick", typed.get("replace", ""))
    detail = get_claim_detail(
        actor, memory_id, pick, rewording, parse_id(base, NO_SUCH_MEMORY) if base else None
    )
    claim, can_decide = detail.claim, actor.can_review and detail.is_open
    form = {name: typed.get(name, getattr(claim, name)) for name in _EDITABLE}
    if detail.merged:
        form["text"] = detail.merged.text
        rewording = rewording and Rewording(detail.merged.text)
    edited = list(edited_fields(claim, rewording)) if rewording else []
    reasons = reasons_for(detail.impact) if detail.is_open else []
    context = {
        "detail": detail,
        "claim": claim,
        "form": form,
        "is_edited": bool(edited),
        "unsaved": [*edited, *(name for name in ("reason", "note", "hand_note") if typed.get(name))],
        "filters": filters,
        "skip_url": filters.url("claim_next", after=memory_id),
        "reasons": [each for each in reasons if not (each is CHANGES_PAGE and detail.leaves_page)],
        "source_blocked": detail.is_open and blocks.is_from_blocked(detail.claim),
        "can_decide": can_decide,
        "can_ask": assignment.can_be_asked(detail.impact),
        "reservation": queue.reserve(actor, detail.claim) if can_decide else None,
        "colleagues": assignment.colleagues(actor),
        "stock_rejections": STOCK_REJECTIONS,
        "typed": typed,
    }
    return render(request, "staff/claims/focus.html", context, status=status)
