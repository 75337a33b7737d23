"""The pages that show an owner what is held about them."""

from dataclasses import dataclass, fields
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from memadmin.access.actors import owner_actor
from memadmin.core.actors import Actor
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.privacy.holdings import Holdings, holdings_of, holdings_to_download
from memadmin.web.downloads import export_response
from memadmin.web.paging import paginate
from memadmin.web.portal.entering import signed_out
from memadmin.web.portal.guards import open_view, owner_view, show, visitor
from memadmin.web.portal.items import items_of

_ALL = tuple(field.name for field in fields(Holdings))
_FIRST = ("unconfirmed", "remembered")
_PER_PAGE = {"unconfirmed": 5, "remembered": 25, "conversations": 30}
_ITEMS_AT_ONCE = 500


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
    holdings, sections = holdings_of(actor, query), {}
    for name in names:
        rows = getattr(holdings, name)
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
    holdings, sections = holdings_to_download(actor, owner), {}
    for name in _ALL:
        held = getattr(holdings, name)
        rows = list(held.order_by(*_newest_first(held)))
        if held.model is Memory:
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
