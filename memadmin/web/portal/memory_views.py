"""The portal's pages that list an owner's memories, and confirm, correct or dispute one."""

from dataclasses import dataclass, fields
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.actors import owner_actor
from memadmin.access.lookups import get_memory
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.models import Memory, NoteKind, Owner
from memadmin.privacy.portal import actions
from memadmin.privacy.portal.queries import OwnerMemories, get_downloadable_memories, get_owner_memories
from memadmin.web.pagination import paginate
from memadmin.web.portal.decorators import open_view, owner_view, show, visitor
from memadmin.web.portal.forms import CorrectionForm, DisputeForm
from memadmin.web.portal.labels import items_of
from memadmin.web.portal.login import signed_out
from memadmin.web.responses import export_response

_ALL = tuple(field.name for field in fields(OwnerMemories))
_FIRST = ("unconfirmed", "remembered")
_PER_PAGE = {"unconfirmed": 5, "remembered": 25, "conversations": 30}
_ITEMS_AT_ONCE = 500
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
        return signed_out(request, next((why for why in ("asked", "ended") if why in request.GET), ""))
    query = request.GET.get("q", "").strip()
    return _list(request, owner_actor(owner), owner, "home", _ALL if query else _FIRST, query)


@owner_view
@require_safe
def more(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    return _list(request, actor, owner, "more", tuple(name for name in _ALL if name not in _FIRST))


def _list(
    request: HttpRequest, actor: Actor, owner: Owner, tab: str, names: tuple[str, ...], query: str = ""
) -> HttpResponse:
    memories, sections = get_owner_memories(actor, query), {}
    for name in names:
        rows = getattr(memories, name)
        page = paginate(
            request, rows, _newest_first(rows), per_page=_PER_PAGE.get(name, 10), prefix=f"{name}_"
        )
        if page.rows:
            shown = items_of(owner, page.rows, actor.now()) if rows.model is Memory else page.rows
            sections[name] = Section(shown, page.previous_url, page.next_url)
    can_delete = not owner.held_at and bool(sections.keys() & {"remembered", "earlier"})
    context = {"owner": owner, "tab": tab, "query": query, "sections": sections, "can_delete": can_delete}
    return show(request, "list", context)


@owner_view
@require_safe
def download_json(request: HttpRequest, actor: Actor, owner: Owner) -> Any:
    return export_response(actor, owner.external_id, "my-data.json")


@owner_view
@require_safe
def download_page(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponse:
    memories, sections = get_downloadable_memories(actor, owner), {}
    for name in _ALL:
        queryset = getattr(memories, name)
        rows = list(queryset.order_by(*_newest_first(queryset)))
        if queryset.model is Memory:
            batches = (rows[start : start + _ITEMS_AT_ONCE] for start in range(0, len(rows), _ITEMS_AT_ONCE))
            rows = [item for batch in batches for item in items_of(owner, batch, actor.now())]
        if rows:
            sections[name] = Section(rows)
    context = {"owner": owner, "sections": sections, "on_paper": True, "now": actor.now()}
    response = show(request, "copy", context)
    response["Content-Disposition"] = content_disposition_header(True, "my-data.html") or ""
    return response


def _newest_first(rows: QuerySet[Any]) -> tuple[str, ...]:
    return ("-written_at", "-pk") if rows.model is Memory else ("-pk",)


@owner_view
@require_safe
def memory_detail(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    return _show_memory(request, actor, owner, memory_id)


def _show_memory(
    request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID, **refused: Any
) -> HttpResponse:
    row = get_memory(actor, memory_id)
    others = (
        Memory.objects.visible_to(actor)
        .filter(chain=row.chain)
        .exclude(pk=row.pk)
        .order_by("-written_at", "-pk")
    )
    item, *versions = items_of(owner, [row, *others[: _VERSIONS_SHOWN + 1]], actor.now())
    context = {
        "owner": owner,
        "item": item,
        "versions": versions[:_VERSIONS_SHOWN],
        "has_older": len(versions) > _VERSIONS_SHOWN,
        "notes": [(note, note.kind == NoteKind.DISPUTE) for note in row.notes.order_by("at")],
        "correction": CorrectionForm(initial={"text": row.text}),
        "dispute": DisputeForm(),
    }
    return show(request, "memory", context | refused, 422 if refused else 200)


@owner_view
@require_POST
def confirm(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    actions.confirm_memory(actor, memory_id, request.POST.getlist("replaces"))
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
def correct(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    form = CorrectionForm(request.POST)
    if not form.is_valid():
        return _show_memory(request, actor, owner, memory_id, correction=form)
    written = actions.correct_memory(actor, memory_id, form.cleaned_data["text"])
    in_use = written.memory.status == Status.ACTIVE
    messages.success(request, _("Corrected.") if in_use else _("Saved. Our team will check your correction."))
    if written.redacted:
        messages.info(request, _("We left out something that looked private, such as a card number."))
    return redirect("portal_memory", written.memory.pk)


@owner_view
@require_POST
def dispute(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    form = DisputeForm(request.POST)
    if not form.is_valid():
        return _show_memory(request, actor, owner, memory_id, dispute=form)
    actions.dispute_memory(actor, memory_id, form.cleaned_data["reason"])
    messages.success(request, _("Thank you for telling us."))
    return redirect("portal_memory", memory_id)


@owner_view
@require_POST
def withdraw_dispute(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    actions.withdraw_dispute(actor, memory_id)
    messages.success(request, _("Our assistant can use this again."))
    return redirect("portal_memory", memory_id)
