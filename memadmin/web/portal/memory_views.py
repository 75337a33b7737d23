"""The portal's pages that list an owner's memories, and confirm, correct or dispute one."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.actors import owner_actor
from memadmin.access.lookups import get_memory
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Outcome, Status
from memadmin.core.errors import NotFound, Problem
from memadmin.models import Memory, Owner
from memadmin.privacy.portal import actions, disputes
from memadmin.privacy.portal.queries import (
    OwnerMemories,
    get_owner_memories,
    get_questions,
    has_internal_notes,
    newest_first,
)
from memadmin.recall.disputed_links import text_for
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.conflicts.resolve import Answer
from memadmin.web.pagination import paginate
from memadmin.web.portal import resume
from memadmin.web.portal.decorators import COOKIE, open_view, owner_view, show, signed_out, visitor
from memadmin.web.portal.forms import CorrectionForm, DisputeForm
from memadmin.web.portal.labels import answer_message, items_of, problem_message

_ALL = tuple(field.name for field in fields(OwnerMemories))
_FIRST = ("unconfirmed", "remembered")
_PER_PAGE = {"unconfirmed": 5, "remembered": 25, "conversations": 30}
_VERSIONS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Section:
    rows: list[Any]
    previous_url: str = ""
    next_url: str = ""


@open_view
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    if (owner := visitor(request)) is None:
        response = signed_out(request, next((why for why in ("asked", "ended") if why in request.GET), ""))
        if COOKIE in request.COOKIES and request.GET.keys() - {"asked", "ended", "lang"}:
            resume.remember(request, response)
        return response
    query = request.GET.get("q", "").strip()
    return _list(request, owner_actor(owner), owner, "home", _ALL if query else _FIRST, query)


@owner_view
@require_safe
def more(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    return _list(request, actor, owner, "more", tuple(name for name in _ALL if name not in _FIRST))


def _list(
    request: HttpRequest, actor: Actor, owner: Owner, tab: str, names: tuple[str, ...], query: str = ""
) -> HttpResponse:
    ticked = list(dict.fromkeys(request.GET.getlist("id")))
    if "go" in request.GET:
        # Without JavaScript the pager's buttons send the ticks, and the address of the page that is wanted.
        wanted = QueryDict(request.GET["go"].partition("?")[2], mutable=True)
        wanted.setlist("id", ticked)
        return redirect(f"{request.path}?{wanted.urlencode()}")
    memories, sections = get_owner_memories(actor, owner, query), {}
    for name in names:
        rows = getattr(memories, name)
        page = paginate(
            request, rows, newest_first(rows), per_page=_PER_PAGE.get(name, 10), prefix=f"{name}_"
        )
        if page.rows:
            shown = items_of(owner, page.rows, actor.now()) if rows.model is Memory else page.rows
            sections[name] = Section(shown, page.previous_url, page.next_url)
    with_boxes = [
        item for name in sections.keys() & {"remembered", "earlier"} for item in sections[name].rows
    ]
    on_this_page = {str(item.memory.pk) for item in with_boxes}
    context = {
        "owner": owner,
        "tab": tab,
        "query": query,
        "sections": sections,
        "can_delete": not owner.held_at,
        "has_boxes": bool(with_boxes),
        "ticked": ticked,
        "has_internal": has_internal_notes(actor, owner),
        "questions": get_questions(actor, owner) if tab == "home" and not query else [],
        "ticked_elsewhere": [pk for pk in ticked if pk not in on_this_page],
        "turned_down": _recently_turned_down(actor, owner) if tab == "home" and not query else [],
    }
    return show(request, "list", context)


def _recently_turned_down(actor: Actor, owner: Owner) -> list[tuple[UUID, str, disputes.TurnedDown]]:
    decided = disputes.rejected_disputes(owner, actor.now())
    recent = [pk for pk, decision in decided.items() if decision.at > actor.now() - disputes.NEWS_FOR]
    rows = Memory.objects.filter(pk__in=recent)
    return [(row.pk, text_for(actor, row), decided[row.pk]) for row in rows]


@owner_view
@require_safe
def memory_detail(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    if not (typed := resume.waiting_text(request)):
        return _show_memory(request, actor, owner, memory_id)
    messages.info(request, _("Here is what you typed before you were signed out. It is not saved yet."))
    response = _show_with_text(request, actor, owner, memory_id, typed, 200)
    resume.forget(response)
    return response


def _show_with_text(
    request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID, typed: Mapping[str, str], status: int
) -> HttpResponse:
    """Put unsaved text back in its form, on the version that is in use now."""
    row = get_memory(actor, memory_id)
    if row.status_as_of(actor.now()) not in LIVE_STATUSES:
        active = Memory.objects.visible_to(actor).with_status(Status.ACTIVE, actor.now())
        row = active.filter(chain=row.chain).first() or row
    return _show_memory(request, actor, owner, row.pk, typed, status)


def _refused(
    request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID, problem: Problem
) -> HttpResponse:
    if isinstance(problem, NotFound):
        raise problem
    messages.error(request, problem_message(problem))
    return _show_with_text(request, actor, owner, memory_id, resume.typed_text(request), problem.status)


def _show_memory(
    request: HttpRequest,
    actor: Actor,
    owner: Owner,
    memory_id: UUID,
    typed: Mapping[str, str] | None = None,
    status: int = 200,
) -> HttpResponse:
    row = get_memory(actor, memory_id)
    others = (
        Memory.objects.visible_to(actor)
        .filter(chain=row.chain)
        .exclude(pk=row.pk)
        .order_by("-written_at", "-pk")
    )
    item, *versions = items_of(owner, [row, *others[: _VERSIONS_SHOWN + 1]], actor.now())
    typed = dict(typed or {})
    correction = {"text": typed.pop("text")} if "text" in typed and item.can_correct else None
    dispute = {"reason": typed.pop("reason")} if "reason" in typed and item.can_dispute else None
    impact = get_claim_impact(row, actor.now())
    context = {
        "owner": owner,
        "item": item,
        "stamp": impact.stamp,
        "rivals": Memory.objects.visible_to(actor)
        .filter(pk__in=[rival.pk for rival in impact.rivals])
        .order_by("pk"),
        "questions": get_questions(actor, owner, row),
        "versions": versions[:_VERSIONS_SHOWN],
        "has_older": len(versions) > _VERSIONS_SHOWN,
        "decision": disputes.rejected_disputes(owner, actor.now()).get(row.pk),
        "correction": CorrectionForm(correction, initial={"text": row.text}),
        "dispute": DisputeForm(dispute),
        # Text whose form this memory no longer has.
        "typed": typed,
    }
    return show(request, "memory", context, status)


@owner_view
@require_POST
def confirm(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    try:
        actions.confirm_memory(actor, memory_id, request.POST.get("seen", ""))
    except Problem as problem:
        return _refused(request, actor, owner, memory_id, problem)
    messages.success(request, _("Thank you. We will go by this from now on."))
    return redirect("portal")


@owner_view
@require_POST
def deny(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    actions.deny_claim(actor, memory_id)
    messages.success(request, _("Thank you. We have marked it as wrong, and will not use it."))
    return redirect("portal")


@owner_view
@require_POST
def answer(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    choice = Answer.parse(request.POST.get("answer", ""))
    try:
        applied = actions.answer(actor, memory_id, choice, request.POST.get("seen", ""))
    except Problem as problem:
        return _refused(request, actor, owner, memory_id, problem)
    messages.success(request, answer_message(applied))
    return redirect("portal")


@owner_view
@require_POST
def correct(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    form = CorrectionForm(request.POST)
    if not form.is_valid():
        return _show_with_text(request, actor, owner, memory_id, {"text": form.data.get("text", "")}, 422)
    try:
        written = actions.correct_memory(
            actor, memory_id, form.cleaned_data["text"], request.POST.get("seen", "")
        )
    except Problem as problem:
        return _refused(request, actor, owner, memory_id, problem)
    if written.outcome == Outcome.REPEATED:
        messages.info(request, _("The text is the same as before, so nothing has changed."))
    elif written.memory.status == Status.ACTIVE:
        messages.success(request, _("Corrected."))
    else:
        messages.success(request, _("Saved. Our team will check your correction."))
    if written.redacted:
        messages.info(request, _("We left out something that looked private, such as a card number."))
    return redirect("portal_memory", written.memory.pk)


@owner_view
@require_POST
def dispute(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    form = DisputeForm(request.POST)
    if not form.is_valid():
        return _show_with_text(request, actor, owner, memory_id, resume.typed_text(request), 422)
    try:
        actions.dispute_memory(actor, memory_id, form.cleaned_data["reason"])
    except Problem as problem:
        return _refused(request, actor, owner, memory_id, problem)
    messages.success(request, _("Thank you for telling us."))
    return redirect("portal_memory", memory_id)


@owner_view
@require_POST
def withdraw_dispute(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    actions.withdraw_dispute(actor, memory_id)
    messages.success(request, _("Our assistant can use this again."))
    return redirect("portal_memory", memory_id)
