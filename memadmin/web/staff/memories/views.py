"""One memory's page, and what staff do to it."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import get_owner
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Outcome, Status
from memadmin.core.errors import Problem
from memadmin.review.memories.edit import (
    MemoryInput,
    StatusChange,
    SubjectTaken,
    WriteResult,
    add_memory,
    check_correctable,
    correct_memory,
    restore_memory,
    retract_memory,
    set_pinned,
)
from memadmin.review.memories.history import get_memory_history, view_memory
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser sends every line break as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class CorrectionForm(forms.Form):
    text = TextField(
        label=_("What to remember"),
        max_length=limits.FACT_CHARS,
        widget=forms.Textarea({"rows": 3, "autofocus": True, "dir": "auto"}),
    )
    subject = forms.CharField(
        label=_("Subject (optional)"),
        required=False,
        max_length=limits.NAME_CHARS,
        help_text=_("Such as “contact channel”. An owner has one active fact for each subject."),
    )
    evidence = TextField(
        label=_("How you know (optional)"),
        required=False,
        max_length=limits.EVIDENCE_CHARS,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text=_("For colleagues and the owner. Agents do not read it."),
    )
    ref = forms.CharField(
        label=_("Ticket or other reference (optional)"), required=False, max_length=limits.SOURCE_REF_CHARS
    )
    replaces = forms.UUIDField(required=False, widget=forms.HiddenInput)


class AdditionForm(CorrectionForm):
    field_order = ["text", "kind"]

    kind = forms.ChoiceField(
        label=_("Kind"),
        initial=Kind.SEMANTIC.value,
        choices=[
            (Kind.SEMANTIC.value, _("A fact that stays true")),
            (Kind.EPISODIC.value, _("Something that happened")),
        ],
        widget=forms.RadioSelect,
    )


@staff_view
@require_safe
def memory(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    story = get_memory_history(actor, memory_id)
    return render(request, "staff/memories/memory.html", {"story": story, "memory": story.memory})


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def add(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    form = AdditionForm(request.POST.copy() if request.method == "POST" else None)
    page = {"owner": owner, "title": _("Add a memory"), "cancel": reverse("owner", args=[owner.pk])}
    return _handle_form(request, form, page, lambda statement: add_memory(actor, owner_id, statement))


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def correct(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    old = view_memory(actor, memory_id)
    if request.method != "POST":
        check_correctable(old, old.status_as_of(actor.now()))
    data = request.POST.copy() if request.method == "POST" else None
    form = CorrectionForm(data, initial={"text": old.text, "subject": old.subject})
    page = {
        "owner": old.owner,
        "title": _("Correct a memory"),
        "cancel": reverse("memory", args=[old.pk]),
        "old": old,
    }
    return _handle_form(request, form, page, lambda statement: correct_memory(actor, memory_id, statement))


def _handle_form(
    request: HttpRequest, form: forms.Form, page: dict[str, Any], save: Callable[[MemoryInput], WriteResult]
) -> HttpResponse:
    status = 422 if form.is_bound else 200
    if form.is_valid():
        try:
            return _saved(request, save(MemoryInput(**form.cleaned_data)), page["cancel"])
        except Problem as problem:
            form.add_error(None, problem.detail)
            status = 409 if problem.status == 409 else 422
            if isinstance(problem, SubjectTaken):
                page["rival"] = problem.rival
                form.data["replaces"] = str(problem.rival.pk)  # type: ignore[index]
    return render(request, "staff/memories/form.html", {**page, "form": form}, status=status)


def _saved(request: HttpRequest, stated: WriteResult, came_from: str) -> HttpResponse:
    written = stated.written
    for notice in written.notices:
        messages.warning(request, notice)
    if written.outcome == Outcome.REPEATED:
        message = gettext(
            "It already says that, apart from case and punctuation. It is now confirmed by you."
        )
    else:
        message = gettext("Saved.")
    page = reverse("memory", args=[written.memory.pk])
    return success_response(request, message, to=page, undo=stated.operation, undo_to=came_from)


@reviewer_view
@require_POST
def pin(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    wanted = request.POST.get("pinned") != "no"
    message = gettext("Pinned. It loads first and does not expire.") if wanted else gettext("Unpinned.")
    return _stepped(request, set_pinned(actor, memory_id, wanted), message)


@reviewer_view
@require_POST
def retract(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    return _stepped(
        request, retract_memory(actor, memory_id), gettext("Retracted. Agents no longer read it.")
    )


@reviewer_view
@require_POST
def restore(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    restored = restore_memory(actor, memory_id)
    if restored.memory.status == Status.ACTIVE:
        return _stepped(request, restored, gettext("Restored. It is active again."))
    return _stepped(request, restored, gettext("Restored as a claim, which needs approval to become active."))


def _stepped(request: HttpRequest, stepped: StatusChange, message: str) -> HttpResponse:
    page = redirect_back(request, reverse("memory", args=[stepped.memory.pk]))
    return success_response(request, message, to=page, undo=stepped.operation)
