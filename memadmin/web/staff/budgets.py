"""Budgets: what the agent will never see."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from memadmin.access.policy import current_policy
from memadmin.access.rows import owners_for
from memadmin.core.actors import Actor
from memadmin.core.budget import WARNING_SHARE
from memadmin.core.policy import Budget
from memadmin.models.owners import Owner
from memadmin.pages.budget_report import budget_report
from memadmin.pages.loading import loading_of, shared_playbook_loads
from memadmin.review.owners import record_opening
from memadmin.web.components import badge, link, meter, number, visible
from memadmin.web.paging import capped_count
from memadmin.web.staff.guards import staff_view
from memadmin.web.staff.tables import Column, KeysetTable

LINES_SHOWN = 500

_FILTERS = {"over": Q(load__gt=1), "near": Q(load__gt=WARNING_SHARE, load__lte=1)}


class LoadTable(KeysetTable):
    default_sort = "-load"

    owner = Column(_("Owner"), css="primary")
    load = Column(_("Load"), sort="load", descending_first=True, css="load-cell")
    lines = Column(_("Lines"), css="num")
    in_bytes = Column(_("Bytes"), css="num")
    in_utf16 = Column(_("UTF-16 units"), css="num")
    lost = Column(_("Never seen"), css="fit")

    def __init__(self, request: HttpRequest, rows: QuerySet[Owner], limit: Budget) -> None:
        self.limit = limit
        super().__init__(request, rows, exclude=["in_utf16" if limit.unit == "bytes" else "in_bytes"])

    def render_owner(self, record: Owner) -> str:
        return link(reverse("budget", args=[record.pk]), visible(record.display_name))

    def render_load(self, record: Owner) -> str:
        return meter(record.load, 1, gettext("Share of the tighter limit"))

    def render_lines(self, record: Owner) -> str:
        return _of_limit(record.lines_total, self.limit.lines)

    def render_in_bytes(self, record: Owner) -> str:
        return _of_limit(record.size_total, self.limit.size)

    render_in_utf16 = render_in_bytes

    def render_lost(self, record: Owner) -> str:
        lost = record.lines_total - record.lines_loaded
        return badge(ngettext("%s line", "%s lines", lost) % number(lost), "bad", "eye-slash") if lost else ""


def _of_limit(value: int, limit: int) -> str:
    css = "bad toned strong" if value > limit else ""
    return format_html(
        '<span class="{}">{}</span> <span class="muted">/ {}</span>', css, number(value), number(limit)
    )


@staff_view
@require_safe
def owners_by_load(request: HttpRequest, actor: Actor) -> HttpResponse:
    owners, limit = owners_for(actor), current_policy().budget
    show = request.GET.get("show", "")
    context = {
        "table": LoadTable(request, owners.filter(_FILTERS.get(show, Q())), limit),
        "show": show if show in _FILTERS else "",
        "counts": {name: _count(owners.filter(only)) for name, only in _FILTERS.items()},
        "limit": limit,
        "playbooks": shared_playbook_loads(limit),
    }
    return render(request, "staff/budgets/list.html", context)


def _count(owners: QuerySet[Owner]) -> str:
    count, is_capped = capped_count(owners)
    return f"{number(count)}+" if is_capped else number(count)


@staff_view
@require_safe
def owner_budget(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    report = budget_report(actor, owner_id)
    record_opening(actor, report.owner)
    load = report.measured.load
    start = _start_of_window(request.GET.get("line", ""), load.lines_total)
    end = min(start + LINES_SHOWN, load.lines_total)
    context = {
        "owner": report.owner,
        "tab": "index",
        "report": report,
        "measured": report.measured,
        "loading": loading_of(report.owner, actor.now()),
        "shown": report.lines[start:end],
        "first_lost": load.lines_loaded + 1 if load.truncated else None,
        "earlier": start,
        "later": end + 1 if end < load.lines_total else None,
    }
    return render(request, "staff/budgets/owner.html", context)


def _start_of_window(wanted_line: str, total: int) -> int:
    try:
        position = min(int(wanted_line), total) - 1
    except ValueError:
        return 0
    return max(position, 0) // LINES_SHOWN * LINES_SHOWN
