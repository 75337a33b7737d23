"""The list of bad runs, one run's feedback, and what staff decide there."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Cause, Feedback, RunOutcome
from memadmin.review.feedback import decide, queries
from memadmin.review.feedback.given import GivenMemory, get_run_input
from memadmin.review.feedback.ranking import Ranked, rank_suspects
from memadmin.review.memories.edit import MemoryInput, active_successor, plan_correction
from memadmin.review.runs import get_run_detail
from memadmin.store.plan import Effect
from memadmin.web.pagination import paginate
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.claims.filters import IN_WALK
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.memories.views import TextField

# The rest are behind a fold.
_UNFOLDED = 5


class FlagForm(forms.Form):
    note = TextField(
        label=gettext_lazy("What went wrong (optional)"),
        required=False,
        max_length=limits.COMMENT_CHARS,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text=gettext_lazy("Agents never read it. The customer can, in a copy of their data."),
    )


@staff_view
@require_safe
def bad_runs(request: HttpRequest, actor: Actor) -> HttpResponse:
    """With `past`, it leads on from that run to the one that is next for this reviewer."""
    past = request.GET.get("past")
    if past and (following := queries.reserve_after(actor, parse_id(past, _("There is no such run.")))):
        return HttpResponseRedirect(reverse("feedback", args=[following]))
    rows, show = queries.all_feedback(actor), request.GET.get("show")
    if show == "decided":
        page = paginate(request, rows.bad().exclude(decided_at=None), ("-decided_at", "-id"))
    else:
        show, page = "waiting", paginate(request, rows.waiting(), queries.NEWEST_FIRST)
    return render(request, "staff/feedback/list.html", {"page": page, "show": show})


@staff_view
@require_safe
def feedback(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    return _show(request, actor, run_id, request.GET.get("suspect", ""))


@reviewer_view
@require_POST
def flag(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    form = FlagForm(request.POST)
    if not form.is_valid():
        return _show(request, actor, run_id, status=422, flag_form=form)
    decide.flag_run(actor, run_id, form.cleaned_data["note"])
    undo_url = reverse("feedback_unflag", args=[run_id])
    return success_response(request, _("Flagged as a bad run."), to=_url(request, run_id), undo_url=undo_url)


@reviewer_view
@require_POST
def unflag(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    decide.unflag_run(actor, run_id)
    return success_response(request, _("The flag is taken back."), to=_url(request, run_id))


@reviewer_view
@require_POST
def blame(request: HttpRequest, actor: Actor, run_id: UUID, memory_id: UUID) -> HttpResponse:
    fix, text = request.POST.get("fix"), request.POST.get("text", "").replace("\r\n", "\n")
    try:
        if fix == "correct":
            replaces = [parse_id(pk, NO_SUCH_MEMORY) for pk in request.POST.getlist("replaces")]
            statement = MemoryInput(text=text, replaces=replaces)
            decided, message = decide.correct_culprit(actor, run_id, memory_id, statement), _("Corrected.")
        elif fix == "retract":
            decided = decide.retract_culprit(actor, run_id, memory_id)
            message = _("Retracted. Agents no longer read it.")
        elif fix == "none":
            decided, message = decide.name_culprit(actor, run_id, memory_id), _("Noted as the cause.")
        else:
            raise Invalid(_("Say whether to correct or retract it."))
    except (Conflict, Invalid) as problem:
        error_response(request, problem)
        return _show(request, actor, run_id, str(memory_id), status=problem.status, typed=text)
    for notice in decided.notices:
        messages.warning(request, notice)
    if count := decided.applied.count(Effect.RESTORED):
        back = ngettext("%d fact that it replaced is back.", "%d facts that it replaced are back.", count)
        message += " " + back % count
    to = _url(request, run_id, suspect=memory_id)
    return success_response(request, message, to=to, undo_url=_undo_url(request, run_id, decided.operation))


@reviewer_view
@require_POST
def close(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    if (cause := request.POST.get("cause", "")) not in (Cause.RULES, Cause.OTHER):
        raise Invalid(_("Say what the cause was."))
    try:
        decided = decide.close_run(actor, run_id, Cause(cause))
    except Conflict as conflict:
        error_response(request, conflict)
        return _show(request, actor, run_id, status=conflict.status)
    # The rules have still to be changed, and the link to them is on this page.
    to = _next_url(request, run_id) if cause == Cause.OTHER else _url(request, run_id)
    undo_url = _undo_url(request, run_id, decided.operation)
    return success_response(request, _("Noted. No memory was changed."), to=to, undo_url=undo_url)


@reviewer_view
@require_POST
def undo(request: HttpRequest, actor: Actor, run_id: UUID, operation_id: UUID) -> HttpResponse:
    decide.undo_decision(actor, run_id, operation_id)
    return success_response(request, _("Undone."), to=_url(request, run_id))


def _walk(request: HttpRequest) -> dict[str, Any]:
    """The query that says that the reviewer came from Today, and goes back to it."""
    return {IN_WALK: 1} if request.GET.get(IN_WALK) else {}


def _url(request: HttpRequest, run_id: UUID, **query: object) -> str:
    return reverse("feedback", args=[run_id], query=_walk(request) | query)


def _undo_url(request: HttpRequest, run_id: UUID, operation: UUID) -> str:
    return reverse("feedback_undo", args=[run_id, operation], query=_walk(request))


def _next_url(request: HttpRequest, run_id: UUID) -> str:
    if _walk(request):
        return reverse("card_next", query={"after": run_id})
    return reverse("bad_runs", query={"past": run_id})


def _show(
    request: HttpRequest, actor: Actor, run_id: UUID, suspect: str = "", status: int = 200, **refused: Any
) -> HttpResponse:
    run = get_run_detail(actor, run_id)
    found = Feedback.objects.select_related("decided_by").filter(run=run).first()
    is_bad = found is not None and found.outcome == RunOutcome.BAD
    given, comments = get_run_input(actor, run), queries.comments_on(actor, run)
    ranked = rank_suspects(actor, run, given, [comment.text for comment in comments])
    place = next((n for n, entry in enumerate(ranked) if str(entry.given.id) == suspect), 0)
    context = {
        "run": run,
        "feedback": found,
        "is_bad": is_bad,
        "can_decide": is_bad and actor.can_review,
        "comments": comments,
        "given": given,
        "ranked": ranked[:_UNFOLDED],
        "folded": ranked[_UNFOLDED:],
        "is_unfolded": place >= _UNFOLDED,
        "culprits": [
            (each, *queries.other_runs_given(actor, each.memory, run))
            for each in given.memories
            if each.is_culprit
        ],
        "namesakes": queries.namesakes_of(actor, run),
        "colleague": queries.reserve(actor, run_id) if is_bad and actor.can_review else None,
        "next_url": _next_url(request, run_id),
        "walk": f"{IN_WALK}=1" if _walk(request) else "",
        "flag_form": FlagForm(),
        **(_selection(actor, ranked, place) if ranked else {}),
        **refused,
    }
    return render(request, "staff/feedback/detail.html", context, status=status)


def _selection(actor: Actor, ranked: list[Ranked], place: int) -> dict[str, Any]:
    """The entry that the keys act on."""
    given = ranked[place].given
    context: dict[str, Any] = {
        "selected": given,
        "previous": ranked[place - 1].given if place else None,
        "following": ranked[place + 1].given if place + 1 < len(ranked) else None,
    }
    if isinstance(given, GivenMemory) and given.can_correct:
        context["also_ends"] = [step.memory for step in plan_correction(actor, given.memory).steps]
    elif isinstance(given, GivenMemory):
        context["successor"] = active_successor(actor, given.memory)
    return context
