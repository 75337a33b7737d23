"""Writing, editing and restoring a page."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from memadmin.access.rows import get_owner
from memadmin.core.actors import Actor
from memadmin.core.index_edits import keep_line_endings
from memadmin.core.paths import INDEX_PATH, ROOT
from memadmin.models.memories import Memory
from memadmin.pages import browsing, editing
from memadmin.pages.budget_report import BudgetReport, Measured
from memadmin.review.owners import record_opening
from memadmin.web.staff.guards import reviewer_view
from memadmin.web.staff.page_forms import PageForm, answer_editor, saved, seen_in

_TEMPLATE = "staff/pages/edit.html"
_editor = require_http_methods(["GET", "HEAD", "POST"])


@reviewer_view
@_editor
def create(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    listing = reverse("owner_pages", args=[owner.pk])

    def save(values: dict[str, Any]) -> HttpResponse:
        result = editing.create_page(actor, owner, **values)
        return saved(request, result, _("Page created."), to=_url(result.memory.pk), undo_to=listing)

    form = PageForm(request.POST or None, initial={"path": f"{ROOT}/"})
    context = {"owner": owner, "form": form, "heading": _("New page"), "cancel_url": listing}
    return answer_editor(request, _TEMPLATE, context, measure=lambda values: None, save=save)


@reviewer_view
@_editor
def edit(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    """The id in the address is the version that the form was filled from."""
    page = browsing.get_page(actor, memory_id)
    if request.method != "POST" and (current := browsing.active_version(page, actor.now())) != page:
        return redirect("page_edit", current.pk) if current else redirect("page", page.pk)
    record_opening(actor, page.owner)
    report = BudgetReport(page.owner, actor.now()) if page.path == INDEX_PATH else None
    budget_url = reverse("budget", args=[page.owner_id]) if "budget" in request.GET else ""
    form = PageForm(request.POST or None, initial={"path": page.path, "text": page.text})
    seen = seen_in(request, page)
    context = {
        "seen": seen,
        "owner": page.owner,
        "form": form,
        "heading": _("Edit page"),
        "before": report and report.measured,
        "cancel_url": budget_url or _url(page.pk),
    }

    def measure(values: dict[str, Any]) -> Measured | None:
        return report.with_index_file(keep_line_endings(page.text, values["text"])) if report else None

    def save(values: dict[str, Any]) -> HttpResponse:
        try:
            result = editing.edit_page(actor, seen, **values)
        except editing.EditConflict as conflict:
            context.update(_form_to_try_again(conflict, values["path"], page))
            raise
        to = budget_url or _url(result.memory.pk)
        return saved(request, result, _("Saved."), to=to, undo_to=budget_url or _url(page.pk))

    return answer_editor(request, _TEMPLATE, context, measure=measure, save=save)


def _form_to_try_again(conflict: editing.EditConflict, path: str, seen: Memory) -> dict[str, Any]:
    current = conflict.current
    action = (
        reverse("page_edit", args=[current.pk]) if current else reverse("page_create", args=[seen.owner_id])
    )
    kept_path = current.path if current and path == seen.path else path
    return {
        "form": PageForm(initial={"path": kept_path, "text": conflict.text}),
        "action": action,
        "seen": editing.Seen(current, len(current.text)) if current else None,
    }


@reviewer_view
@require_POST
def restore(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    version = browsing.get_page(actor, memory_id)
    result = editing.restore_version(actor, version, request.POST.get("current", ""))
    history = reverse("page_history", args=[result.memory.pk])
    return saved(request, result, _("Restored as a new version."), to=history)


def _url(page_id: UUID) -> str:
    return reverse("page", args=[page_id])
