"""The questions that the judge leaves to people: the list and the answer. Cards have them too."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import get_memory, get_owner
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models import Owner
from memadmin.review import questions
from memadmin.review.nav_counts import QUESTIONS_COUNTED
from memadmin.store.conflicts.resolve import Answer, question_of
from memadmin.store.plan import Effect, Plan
from memadmin.web.pagination import capped_count, paginate
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.claims.tabs import tabs_context
from memadmin.web.staff.decorators import reviewer_view, staff_view

PER_PAGE = 25


@staff_view
@require_safe
def question_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    owner = get_owner(actor, request.GET["owner"]) if request.GET.get("owner") else None
    return _show_list(request, actor, owner)


@reviewer_view
@require_POST
def answer(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    choice, back = Answer.parse(request.POST.get("answer", "")), redirect_back(request, reverse("questions"))
    try:
        applied = questions.answer(actor, memory_id, choice, request.POST.get("seen", ""))
    except Conflict as conflict:
        error_response(request, conflict)
        return _show_list(request, actor, get_memory(actor, memory_id).owner, conflict.status)
    return success_response(request, _message(applied.plan), to=back, undo=applied.operation, undo_to=back)


def _message(applied: Plan) -> str:
    if any(row.pinned for row in applied.rows(Effect.REPLACED)):
        return _("Kept the newer fact. It has replaced the older, and has its pin.")
    if applied.count(Effect.REPLACED):
        return _("Kept the newer fact. It has replaced the older.")
    if applied.count(Effect.CLOSED):
        return _("Kept the older fact. The newer is retracted.")
    return _("Kept both facts.")


def _show_list(request: HttpRequest, actor: Actor, owner: Owner | None, status: int = 200) -> HttpResponse:
    rows, policy = questions.marked_facts(actor, owner.pk if owner else None), current_policy()
    page = paginate(request, rows, questions.ORDER, per_page=PER_PAGE)
    frame = tabs_context(actor, "questions")
    counts = frame["waiting_for_staff"]
    counted = (counts.questions, counts.has_more_questions)
    total, is_capped = capped_count(rows, QUESTIONS_COUNTED) if owner else counted
    words = _("%(shown)s of more than %(total)s") if is_capped else _("%(shown)s of %(total)s")
    context = {
        **frame,
        "owner": owner,
        "page": page,
        "questions": [question_of(older, policy) for older in page.rows],
        "summary": words % {"shown": len(page.rows), "total": f"{total:,}"},
        "back": request.get_full_path() if status == 200 else reverse("questions"),
    }
    return render(request, "staff/questions/list.html", context, status=status)
