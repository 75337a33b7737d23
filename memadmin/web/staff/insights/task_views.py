"""Saving a run as a task for `memadmin evaluate`, and the list of those tasks."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import push_url

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.evaluation import saved
from memadmin.models import Run, SavedTask
from memadmin.web.pagination import paginate
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view

_FIELD_NAMES = {
    "'must_contain'": _("“Must contain”"),
    "'must_not_contain'": _("“Must not contain”"),
    "'question'": _("The question"),
}


def _box(label: Any, help_text: Any, *, required: bool = False) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "dir": "auto"})
    return forms.CharField(
        label=label, help_text=help_text, required=required, max_length=limits.QUERY_CHARS, widget=widget
    )


class TaskForm(forms.Form):
    question = _box(
        _("Question"), _("It must make sense without the rest of the conversation."), required=True
    )
    must_contain = _box(
        _("The answer must contain"),
        _("A word or phrase on each line. Put | between wordings that are equally right: SMS | text message"),
    )
    must_not_contain = _box(
        _("The answer must not contain"), _("A word or phrase on each line, such as the old address.")
    )


@staff_view
@require_safe
def task_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(
        request,
        "staff/insights/tasks.html",
        {"page": paginate(request, saved.saved_tasks(actor), ["-saved_at"])},
    )


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run, status = saved.get_run(actor, run_id), Invalid.status
    form = TaskForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            saved.save_task(actor, run_id, **form.cleaned_data, seen=request.POST.get("seen", ""))
        except (Conflict, Invalid) as problem:
            form.add_error(None, _with_labels(problem.detail))
            status = problem.status
        else:
            return success_response(request, gettext("The task is saved."), to=reverse("saved_tasks"))
    return _show(request, actor, run, form, status if form.is_bound else 200)


@reviewer_view
@require_POST
def delete(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    """The reply holds the only copy, so that Undo keeps none of the customer's words on the server."""
    deleted = saved.delete_task(actor, run_id)
    if deleted is None:
        return success_response(request, gettext("The task was already deleted."), to=reverse("saved_tasks"))
    response = _show(request, actor, saved.get_run(actor, run_id), TaskForm(), deleted=deleted)
    return push_url(response, False)


def _show(
    request: HttpRequest,
    actor: Actor,
    run: Run,
    form: TaskForm,
    status: int = 200,
    deleted: SavedTask | None = None,
) -> HttpResponse:
    task, (question, answer) = saved.saved_tasks(actor).filter(run=run).first(), saved.last_exchange(run)
    shown = task or deleted
    form.initial = vars(shown) if shown else {"question": question}
    context = {
        "run": run,
        "task": task,
        "form": form,
        "answer": answer,
        # A mistake in the form must not pass over a colleague's change unseen.
        "seen": request.POST.get("seen", "")
        if form.is_bound and status != Conflict.status
        else saved.stamp_of(task),
        "has_clash": status == Conflict.status,
        "is_deleted": deleted and not task,
    }
    return render(request, "staff/insights/task.html", context, status=status)


def _with_labels(message: str) -> str:
    for name, label in _FIELD_NAMES.items():
        message = message.replace(name, str(label))
    return message
