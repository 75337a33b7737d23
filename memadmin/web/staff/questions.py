"""The questions that the judge leaves to people: the list, one at a time, and the answer."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, get_owner, parse_id
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models import Memory, Owner
from memadmin.review import questions
from memadmin.review.claims.queue import reserve
from memadmin.review.memories.history import view_memory
from memadmin.store.conflicts.resolve import Answer, question_of
from memadmin.store.plan import Effect, Plan
from memadmin.web.pagination import capped_count, paginate
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view

PER_PAGE = 25


@staff_view
@require_safe
def question_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    owner, policy = _owner(request, actor), current_policy()
    rows = questions.marked_facts(actor, owner.pk if owner else None)
    page = paginate(request, rows, questions.ORDER, per_page=PER_PAGE)
    total, is_capped = capped_count(rows)
    words = _("%(shown)s of more than %(total)s") if is_capped else _("%(shown)s of %(total)s")
    context = {
        "owner": owner,
        "page": page,
        "questions": [question_of(older, policy) for older in page.rows],
        "summary": words % {"shown": len(page.rows), "total": f"{total:,}"},
        "query": _query(owner),
    }
    return render(request, "staff/questions/list.html", context)


@staff_view
@require_safe
def question(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    return _show(request, actor, memory_id)


@staff_view
@require_safe
def next_question(request: HttpRequest, actor: Actor) -> HttpResponse:
    owner, skipped = _owner(request, actor), request.GET.get("after")
    if url := _next_url(actor, owner, parse_id(skipped, NO_SUCH_MEMORY) if skipped else None):
        return HttpResponseRedirect(url)
    return success_response(request, _("There is no other question for you here."), to=_list_url(owner))


@reviewer_view
@require_POST
def answer(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    """A form with `next` returns there. One without goes on to the next question."""
    owner, choice = _owner(request, actor), Answer.parse(request.POST.get("answer", ""))
    try:
        applied = questions.answer(actor, memory_id, choice, request.POST.get("seen", ""))
    except Conflict as conflict:
        error_response(request, conflict)
        return _show(request, actor, memory_id, conflict.status)
    back = redirect_back(request, "")
    return success_response(
        request,
        _message(applied.plan),
        to=back or _next_url(actor, owner, memory_id) or _list_url(owner),
        undo=applied.operation,
        undo_to=back or reverse("question", args=[memory_id]) + _query(owner),
    )


def _message(applied: Plan) -> str:
    if any(row.pinned for row in applied.rows(Effect.REPLACED)):
        return _("Kept the newer fact. It has replaced the older, and has its pin.")
    if applied.count(Effect.REPLACED):
        return _("Kept the newer fact. It has replaced the older.")
    if applied.count(Effect.CLOSED):
        return _("Kept the older fact. The newer is retracted.")
    return _("Kept both facts.")


def _show(request: HttpRequest, actor: Actor, memory_id: UUID, status: int = 200) -> HttpResponse:
    memory, found = view_memory(actor, memory_id), questions.get_question(actor, memory_id)
    context = {
        "memory": memory,
        "question": found,
        "reservation": reserve(actor, memory) if found and actor.can_review else None,
        "query": _query(_owner(request, actor)),
    }
    return render(request, "staff/questions/focus.html", context, status=status)


def _owner(request: HttpRequest, actor: Actor) -> Owner | None:
    """The customer that the list is narrowed to."""
    return get_owner(actor, request.GET["owner"]) if request.GET.get("owner") else None


def _query(owner: Owner | None) -> str:
    return f"?owner={owner.pk}" if owner else ""


def _list_url(owner: Owner | None) -> str:
    return reverse("questions") + _query(owner)


def _next_url(actor: Actor, owner: Owner | None, after_id: UUID | None) -> str | None:
    after = Memory.objects.visible_to(actor).only("owner").filter(pk=after_id).first() if after_id else None
    found = questions.reserve_next(actor, owner.pk if owner else None, after)
    return reverse("question", args=[found]) + _query(owner) if found else None
