"""One memory's page, and what staff do to it."""

from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import get_owner
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Kind, Outcome, Status
from memadmin.core.errors import Conflict, Problem
from memadmin.models import Memory
from memadmin.review.feedback.queries import outcomes_of
from memadmin.review.memories.accepted import confirm_accepted, reject_accepted
from memadmin.review.memories.edit import (
    MemoryInput,
    StatusChange,
    WriteResult,
    active_successor,
    add_memory,
    check_correctable,
    correct_memory,
    plan_correction,
    restore_memory,
    retract_memory,
    set_pinned,
)
from memadmin.review.memories.history import get_memory_history, view_memory
from memadmin.review.memories.verdicts import get_verdicts, reinstate_memory, unfold_wording
from memadmin.store.plan import Effect, Plan, PlanChanged
from memadmin.web.responses import error_response, redirect_back, success_response
from memadmin.web.staff.decorators import lookup_view, reviewer_view
from memadmin.web.staff.memories.readers import AudienceField, internal_field
from memadmin.web.wording import staff_message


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
        help_text=_(
            "Such as “contact channel”. If it has a fact already, you choose whether to replace that."
        ),
    )
    evidence = TextField(
        label=_("How you know (optional)"),
        required=False,
        max_length=limits.EVIDENCE_CHARS,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text=_("For colleagues and the customer. Agents do not read it."),
    )
    ref = forms.CharField(
        label=_("Ticket or other reference (optional)"), required=False, max_length=limits.SOURCE_REF_CHARS
    )
    until = forms.DateField(
        label=_("True until (optional)"),
        required=False,
        widget=forms.DateInput({"type": "date", "max": "9000-01-01"}, format="%Y-%m-%d"),
        help_text=_("It expires after this day. Without one, it lasts as long as the policy allows."),
    )
    replaces = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_until(self) -> date | None:
        day = self.cleaned_data["until"]
        if day and "until" in self.changed_data and not timezone.localdate() <= day <= date(9000, 1, 1):
            raise forms.ValidationError(_("Choose today or a later day, or leave it empty."))
        return day

    def clean_replaces(self) -> list[UUID]:
        return [forms.UUIDField().clean(pk) for pk in self.cleaned_data["replaces"].split()]

    def statement(self) -> MemoryInput:
        """A field that was not sent or not changed is left as it is."""
        values, until = dict(self.cleaned_data), self.cleaned_data["until"]
        del values["until"]
        if "subject" not in self.data:
            del values["subject"]
        if "until" in self.data and "until" in self.changed_data:
            values["expires_at"] = until and timezone.make_aware(datetime.combine(until, time(23, 59, 59)))
        return MemoryInput(**values, keep_both="keep_both" in self.data)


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
    audience = AudienceField(
        help_text=_("Tick none for every agent, or for those that read the fact that it replaces.")
    )
    internal = internal_field()


@lookup_view
@require_safe
def memory(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    return _show(request, actor, memory_id)


def _show(request: HttpRequest, actor: Actor, memory_id: UUID, status: int = 200) -> HttpResponse:
    story = get_memory_history(actor, memory_id)
    context = {
        "story": story,
        "memory": story.memory,
        "verdicts": get_verdicts(actor, story),
        "outcomes": outcomes_of(actor, story.memory),
    }
    return render(request, "staff/memories/memory.html", context, status=status)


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
    newer = active_successor(actor, old) if data else None
    if data and newer:
        # What was typed moves to the version that is in use. A field that was left alone follows that version.
        changed = CorrectionForm(data, initial=_initial(old)).changed_data
        for name, value in _initial(newer).items():
            data[name] = data.get(name, "") if name in changed else str(value or "")
        old = newer
    plan = plan_correction(actor, old)
    form = CorrectionForm(data, initial=_initial(old) | {"replaces": _ids(plan)})
    if old.evidence:
        form.fields["evidence"].help_text = _("Left empty, the evidence that it has now stays.")
    page = {
        "owner": old.owner,
        "title": _("Correct a memory"),
        "cancel": reverse("memory", args=[old.pk]),
        "old": old,
        "plan": plan,
    }

    def save(statement: MemoryInput) -> WriteResult:
        if newer:
            raise Conflict(gettext("Nothing is saved yet. A newer version came while you typed: see above."))
        return correct_memory(actor, memory_id, statement)

    return _handle_form(request, form, page, save)


def _initial(memory: Memory) -> dict[str, Any]:
    until = memory.fixed_expiry and timezone.localdate(memory.fixed_expiry)
    return {"text": memory.text, "subject": memory.subject, "until": until}


def _handle_form(
    request: HttpRequest,
    form: CorrectionForm,
    page: dict[str, Any],
    save: Callable[[MemoryInput], WriteResult],
) -> HttpResponse:
    status = 422 if form.is_bound else 200
    if form.is_valid():
        try:
            return _saved(request, save(form.statement()), page["cancel"])
        except Problem as problem:
            form.add_error(None, staff_message(problem))
            status = 409 if problem.status == 409 else 422
            if isinstance(problem, PlanChanged):
                page["plan"] = problem.plan
    if form.is_bound and "plan" in page:
        form.data["replaces"] = _ids(page["plan"])  # type: ignore[index]
    return render(request, "staff/memories/form.html", {**page, "form": form}, status=status)


def _ids(plan: Plan) -> str:
    return " ".join(str(step.memory.pk) for step in plan.steps)


def _saved(request: HttpRequest, stated: WriteResult, came_from: str) -> HttpResponse:
    written = stated.written
    for notice in written.notices:
        messages.warning(request, notice)
    if stated.operation is None:
        message = gettext("Nothing was changed.")
    elif written.outcome == Outcome.CLAIMED:
        message = gettext("Saved as a claim.")
    elif written.outcome == Outcome.REPEATED:
        message = gettext(
            "It already says that, apart from case and punctuation. It is now confirmed by you."
        )
    else:
        message = gettext("Saved.")
    if count := stated.ended.count(Effect.REPLACED):
        message += " " + ngettext("It replaced %d other fact.", "It replaced %d other facts.", count) % count
    if count := stated.ended.count(Effect.CLOSED):
        message += (
            " " + ngettext("It closed %d waiting claim.", "It closed %d waiting claims.", count) % count
        )
    if stated.operation and written.memory.restricted:
        message += " " + gettext("It is disputed, so agents do not see it until it is approved under Claims.")
    if stated.operation and written.memory.pinned and written.memory.fixed_expiry:
        message += " " + gettext("It is pinned, so it does not expire on its date.")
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
def decide_accepted(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    if "reject" in request.POST:
        decided, message = reject_accepted(actor, memory_id), gettext("Rejected. Agents no longer read it.")
    else:
        decided, message = confirm_accepted(actor, memory_id), gettext("Confirmed.")
    if count := sum(
        step.to_status in LIVE_STATUSES and step.memory != decided.memory for step in decided.applied.steps
    ):
        message += " " + gettext("Brought back %d that it had displaced.") % count
    return _stepped(request, StatusChange(decided.memory, decided.operation), message)


@reviewer_view
@require_POST
def restore(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    restored = restore_memory(actor, memory_id)
    if restored.memory.status == Status.ACTIVE:
        return _stepped(request, restored, gettext("Restored. It is active again."))
    return _stepped(request, restored, gettext("Restored as a claim, which needs approval to become active."))


@reviewer_view
@require_POST
def reinstate(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    try:
        applied = reinstate_memory(actor, memory_id, request.POST.get("seen", ""))
    except Conflict as conflict:
        error_response(request, conflict)
        return _show(request, actor, memory_id, conflict.status)
    [row] = applied.plan.rows(Effect.RESTORED)
    message = gettext("Taken back. Both are active.")
    if row.pinned:
        message = gettext("Taken back. Both are active, and this one is pinned again.")
    return success_response(request, message, to=reverse("memory", args=[row.pk]), undo=applied.operation)


@reviewer_view
@require_POST
def unfold(request: HttpRequest, actor: Actor, memory_id: UUID, repeat_id: UUID) -> HttpResponse:
    try:
        applied = unfold_wording(actor, memory_id, repeat_id, request.POST.get("seen", ""))
    except Conflict as conflict:
        error_response(request, conflict)
        return _show(request, actor, memory_id, conflict.status)
    [row] = applied.plan.rows(Effect.CREATED)
    message = gettext("Stored as a fact of its own.")
    if row.status == Status.CLAIMED:
        message = gettext("Stored as a claim, which needs approval to become active.")
    page, came_from = (reverse("memory", args=[pk]) for pk in (row.pk, memory_id))
    return success_response(request, message, to=page, undo=applied.operation, undo_to=came_from)


def _stepped(request: HttpRequest, stepped: StatusChange, message: str) -> HttpResponse:
    page = redirect_back(request, reverse("memory", args=[stepped.memory.pk]))
    return success_response(request, message, to=page, undo=stepped.operation)
