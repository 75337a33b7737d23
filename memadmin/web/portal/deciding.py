"""One memory, and the owner's word on it."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.rows import get_memory, memories_for
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import Status
from memadmin.models.owners import Owner
from memadmin.models.review import NoteKind
from memadmin.privacy import choices
from memadmin.web.portal.forms import CorrectionForm, DisputeForm
from memadmin.web.portal.guards import owner_view, show
from memadmin.web.portal.items import items_of

_VERSIONS_SHOWN = 20


@owner_view
@require_safe
def memory(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    return _show_memory(request, actor, owner, memory_id)


def _show_memory(
    request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID, **refused: Any
) -> HttpResponse:
    row = get_memory(actor, memory_id)
    others = memories_for(actor).filter(chain=row.chain).exclude(pk=row.pk).order_by("-written_at", "-pk")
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
    choices.confirm(actor, memory_id, request.POST.getlist("replaces"))
    messages.success(request, _("Thank you. We will go by this from now on."))
    return redirect("portal")


@owner_view
@require_POST
def deny(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    choices.deny(actor, memory_id)
    messages.success(request, _("Thank you. We have marked it as wrong, and will not use it."))
    return redirect("portal")


@owner_view
@require_POST
def correct(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    form = CorrectionForm(request.POST)
    if not form.is_valid():
        return _show_memory(request, actor, owner, memory_id, correction=form)
    written = choices.correct(actor, memory_id, form.cleaned_data["text"])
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
    choices.dispute(actor, memory_id, form.cleaned_data["reason"])
    messages.success(request, _("Thank you for telling us."))
    return redirect("portal_memory", memory_id)


@owner_view
@require_POST
def withdraw_dispute(request: HttpRequest, actor: Actor, owner: Owner, memory_id: UUID) -> HttpResponse:
    choices.withdraw_dispute(actor, memory_id)
    messages.success(request, _("Our assistant can use this again."))
    return redirect("portal_memory", memory_id)
