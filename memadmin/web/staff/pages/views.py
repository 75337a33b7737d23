"""An owner's pages: the tree, a page's text, source and history, and creating, editing and restoring one."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import get_owner
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.audiences import is_open_to_all
from memadmin.core.markdown import html
from memadmin.core.markdown.index_edits import keep_line_endings
from memadmin.core.markdown.links import Link
from memadmin.core.paths import INDEX_PATH, ROOT
from memadmin.models import Memory
from memadmin.pages import queries
from memadmin.pages.budget_report import BudgetReport
from memadmin.pages.edit import EditConflict, ExpectedVersion, create_page, edit_page, restore_version
from memadmin.review.owners import record_owner_view
from memadmin.web.pagination import paginate
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.pages.forms import EditPageForm, PageForm, editor_response, expected_version, saved

_DRAFTS_SHOWN = 20
_TEMPLATE = "staff/pages/edit.html"
_form_view = require_http_methods(["GET", "HEAD", "POST"])


@staff_view
@require_safe
def owner_pages(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, now = get_owner(actor, owner_id), actor.now()
    record_owner_view(actor, owner)
    position = paginate(request, queries.listed_pages(owner, now), ["path"], per_page=limits.LIST_ROWS)
    drafts = paginate(request, queries.listed_drafts(owner, now), ["id"], per_page=_DRAFTS_SHOWN, prefix="d_")
    context = {"owner": owner, "tab": "pages", "tree": queries.tree(position.rows), "position": position}
    return render(request, "staff/pages/tree.html", {**context, "drafts": drafts})


@staff_view
@require_safe
def page(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    shown, context = _open(actor, memory_id, "page")
    links = queries.LinkMap(shown.owner, actor.now())

    def follow(link: Link) -> str | None:
        target = links.follow(link, shown.path)
        return reverse("page", args=[target]) if target else None

    context |= {
        "is_too_long": len(shown.text) > html.RENDERED_CHARS,
        "fields": queries.front_matter_fields(shown),
        "backlinks": links.backlinks(shown.path),
        "dangling": links.targets.dangling(shown.text, shown.path),
    }
    if not context["is_too_long"]:
        context["html"] = mark_safe(html.render(shown.text, follow))
    return render(request, "staff/pages/page.html", context)


@staff_view
@require_safe
def source(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    return render(request, "staff/pages/source.html", _open(actor, memory_id, "source")[1])


@staff_view
@require_safe
def history(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    shown, context = _open(actor, memory_id, "history")
    context |= {
        "versions": paginate(request, queries.versions(shown), ["-id"], per_page=25),
        "earlier": queries.version_before(shown),
    }
    return render(request, "staff/pages/history.html", context)


def _open(actor: Actor, memory_id: UUID, tab: str) -> tuple[Memory, dict[str, Any]]:
    shown, now = queries.get_page(actor, memory_id), actor.now()
    record_owner_view(actor, shown.owner)
    return shown, {
        "memory": shown,
        "owner": shown.owner,
        "status": shown.status_as_of(now),
        "current": queries.active_version(shown, now),
        "tab": tab,
    }


@reviewer_view
@_form_view
def create(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    listing = reverse("owner_pages", args=[owner.pk])

    def save(values: dict[str, Any]) -> HttpResponse:
        # The page that was deleted while this text was being edited, whose readers it keeps.
        like = queries.get_page(actor, request.GET["like"]) if "like" in request.GET else None
        result = create_page(actor, owner, like=like, **values)
        return saved(request, result, _("Page created."), to=_url(result.memory.pk), undo_to=listing)

    form = PageForm(request.POST or None, initial={"path": f"{ROOT}/"})
    context = {"owner": owner, "form": form, "heading": _("New page"), "cancel_url": listing}
    return editor_response(request, _TEMPLATE, context, preview=lambda values: {}, save=save)


@reviewer_view
@_form_view
def edit(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    """The id in the address is the version that the form was filled from."""
    page = queries.get_page(actor, memory_id)
    if request.method != "POST" and (current := queries.active_version(page, actor.now())) != page:
        return redirect("page_edit", current.pk) if current else redirect("page", page.pk)
    record_owner_view(actor, page.owner)
    report = BudgetReport(page.owner, actor.now()) if page.path == INDEX_PATH else None
    budget_url = reverse("budget", args=[page.owner_id]) if "budget" in request.GET else ""
    initial = {"path": page.path, "text": page.text}
    form = EditPageForm(request.POST or None, initial=initial, page=page, now=actor.now())
    seen = expected_version(request, page)
    context = {
        "seen": seen,
        "owner": page.owner,
        "form": form,
        "heading": _("Edit page"),
        "before": report and report.measured,
        "cancel_url": budget_url or _url(page.pk),
    }

    def preview(values: dict[str, Any]) -> dict[str, Any]:
        return {"measured": report and report.with_index_file(keep_line_endings(page.text, values["text"]))}

    def save(values: dict[str, Any]) -> HttpResponse:
        try:
            result = edit_page(actor, seen, **values)
        except EditConflict as conflict:
            context.update(_form_to_try_again(conflict, values, page, actor.now()))
            raise
        to = budget_url or _url(result.memory.pk)
        return saved(request, result, _("Saved."), to=to, undo_to=budget_url or _url(page.pk))

    return editor_response(request, _TEMPLATE, context, preview=preview, save=save)


def _form_to_try_again(
    conflict: EditConflict, values: dict[str, Any], seen: Memory, now: datetime
) -> dict[str, Any]:
    current, path = conflict.current, values["path"]
    anew = reverse(
        "page_create", args=[seen.owner_id], query=None if is_open_to_all(seen) else {"like": seen.pk}
    )
    action = reverse("page_edit", args=[current.pk]) if current else anew
    kept_path = current.path if current and path == seen.path else path
    initial = values | {"path": kept_path, "text": conflict.text}
    return {
        "form": EditPageForm(initial=initial, page=current, now=now)
        if current
        else PageForm(initial=initial),
        "action": action,
        "seen": ExpectedVersion(current, len(current.text)) if current else None,
    }


@reviewer_view
@require_POST
def restore(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    version = queries.get_page(actor, memory_id)
    result = restore_version(actor, version, request.POST.get("current", ""))
    history = reverse("page_history", args=[result.memory.pk])
    return saved(request, result, _("Restored as a new version."), to=history)


def _url(page_id: UUID) -> str:
    return reverse("page", args=[page_id])
