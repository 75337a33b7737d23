"""The Budgets screens: how much of each index loads, and the fixes for one that overflows."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import get_memory
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.budget import WARNING_SHARE
from memadmin.core.markdown import index_edits
from memadmin.core.policy import Budget
from memadmin.models import Memory, Owner
from memadmin.pages import index_fixes
from memadmin.pages.budget_report import (
    BudgetReport,
    Measured,
    budget_report,
    get_other_content,
    shared_playbook_loads,
)
from memadmin.pages.queries import pages_of
from memadmin.review.owners import record_owner_view
from memadmin.web.components import badge, link, meter, number, visible
from memadmin.web.pagination import capped_count
from memadmin.web.responses import redirect_back
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.pages.forms import (
    FactForm,
    LineForm,
    SectionForm,
    editor_response,
    expected_version,
    saved,
)
from memadmin.web.staff.tables import Column, KeysetTable

LINES_SHOWN = 500
_FILTERS = {"over": Q(load__gt=1), "near": Q(load__gt=WARNING_SHARE, load__lte=1)}
_form_view = require_http_methods(["GET", "HEAD", "POST"])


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
    owners, limit = Owner.objects.visible_to(actor), current_policy().budget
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
    record_owner_view(actor, report.owner)
    load = report.measured.load
    start = _start_of_window(request.GET.get("line", ""), load.lines_total)
    end = min(start + LINES_SHOWN, load.lines_total)
    context = {
        "owner": report.owner,
        "tab": "index",
        "report": report,
        "measured": report.measured,
        "loading": get_other_content(report.owner, actor.now()),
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


@reviewer_view
@require_POST
def move_to_top_view(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    page = get_memory(actor, memory_id)
    result = index_fixes.move_to_top(actor, expected_version(request, page), number)
    return saved(
        request,
        result,
        gettext("Moved to the top of MEMORY.md."),
        to=redirect_back(request, _budget_url(page)),
    )


@reviewer_view
@_form_view
def shorten_fact_view(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    fact = index_fixes.get_fact(actor, memory_id)
    report, context = _open(request, actor, fact, gettext("Shorten a fact"))
    return editor_response(
        request,
        "staff/budgets/shorten.html",
        {**context, "form": FactForm(request.POST or None, initial={"text": fact.text})},
        measure=lambda values: report.with_fact(fact, values["text"]),
        save=lambda values: saved(
            request,
            index_fixes.shorten_fact(actor, fact, values["text"]),
            gettext("Saved."),
            to=_budget_url(fact),
        ),
    )


@reviewer_view
@_form_view
def shorten_line_view(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    page = index_fixes.get_index_file(actor, memory_id)
    report, context = _open(request, actor, page, gettext("Shorten line %d of MEMORY.md") % number)
    initial = {"text": index_edits.line_at(page.text, number).removesuffix("\r")}

    def save(values: dict[str, Any]) -> HttpResponse:
        result = index_fixes.shorten_line(actor, expected_version(request, page), number, values["text"])
        return saved(request, result, gettext("Saved."), to=_budget_url(page))

    return editor_response(
        request,
        "staff/budgets/shorten.html",
        {**context, "form": LineForm(request.POST or None, initial=initial)},
        measure=lambda values: report.with_index_file(
            index_edits.replace_line(page.text, number, values["text"])
        ),
        save=save,
    )


@reviewer_view
@_form_view
def move_section_view(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    page = index_fixes.get_index_file(actor, memory_id)
    report, context = _open(request, actor, page, gettext("Move a section to a page"))
    section = index_edits.section_at(page.text, number)
    taken = set(pages_of(page.owner).values_list("path", flat=True))
    initial = {"path": index_edits.free_path(section.title, taken), "summary": ""}

    def measure(values: dict[str, Any]) -> Measured:
        index_text, _page_text = index_edits.move_section(page.text, section, **values)
        return report.with_index_file(index_text)

    def save(values: dict[str, Any]) -> HttpResponse:
        result = index_fixes.move_section(actor, expected_version(request, page), number, **values)
        return saved(
            request, result, gettext("Moved. The index now links to the new page."), to=_budget_url(page)
        )

    context |= {"form": SectionForm(request.POST or None, initial=initial), "section": section}
    return editor_response(request, "staff/budgets/section.html", context, measure=measure, save=save)


def _open(
    request: HttpRequest, actor: Actor, memory: Memory, heading: str
) -> tuple[BudgetReport, dict[str, Any]]:
    record_owner_view(actor, memory.owner)
    report = BudgetReport(memory.owner, actor.now())
    context = {"owner": memory.owner, "memory": memory, "heading": heading, "before": report.measured}
    return report, {**context, "seen": expected_version(request, memory), "cancel_url": _budget_url(memory)}


def _budget_url(memory: Memory) -> str:
    return reverse("budget", args=[memory.owner_id])
