"""Reading an owner's pages: the tree, a page with its links, its source and its history."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe

from memadmin.access.rows import get_owner
from memadmin.core import limits, markdown
from memadmin.core.actors import Actor
from memadmin.core.links import Link
from memadmin.models.memories import Memory
from memadmin.pages import browsing
from memadmin.review.owners import record_opening
from memadmin.web.paging import paginate
from memadmin.web.staff.guards import staff_view

_DRAFTS_SHOWN = 20


@staff_view
@require_safe
def owner_pages(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, now = get_owner(actor, owner_id), actor.now()
    record_opening(actor, owner)
    position = paginate(request, browsing.listed_pages(owner, now), ["path"], per_page=limits.LIST_ROWS)
    drafts = paginate(
        request, browsing.listed_drafts(owner, now), ["id"], per_page=_DRAFTS_SHOWN, prefix="d_"
    )
    context = {"owner": owner, "tab": "pages", "tree": browsing.tree(position.rows), "position": position}
    return render(request, "staff/pages/tree.html", {**context, "drafts": drafts})


@staff_view
@require_safe
def page(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    shown, context = _open(actor, memory_id, "page")
    links = browsing.LinkMap(shown.owner, actor.now())

    def follow(link: Link) -> str | None:
        target = links.follow(link, shown.path)
        return reverse("page", args=[target]) if target else None

    context |= {
        "is_too_long": len(shown.text) > markdown.RENDERED_CHARS,
        "fields": browsing.front_matter_fields(shown),
        "backlinks": links.backlinks(shown.path),
        "dangling": links.targets.dangling(shown.text, shown.path),
    }
    if not context["is_too_long"]:
        context["html"] = mark_safe(markdown.render(shown.text, follow))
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
        "versions": paginate(request, browsing.versions(shown), ["-id"], per_page=25),
        "earlier": browsing.version_before(shown),
    }
    return render(request, "staff/pages/history.html", context)


def _open(actor: Actor, memory_id: UUID, tab: str) -> tuple[Memory, dict[str, Any]]:
    shown, now = browsing.get_page(actor, memory_id), actor.now()
    record_opening(actor, shown.owner)
    return shown, {
        "memory": shown,
        "owner": shown.owner,
        "status": shown.status_as_of(now),
        "current": browsing.active_version(shown, now),
        "tab": tab,
    }
