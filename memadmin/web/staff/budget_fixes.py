"""Fixing an overflow where it is seen: pin, move or shorten a line, or move a section to a page."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from memadmin.access.rows import get_memory
from memadmin.core import index_edits
from memadmin.core.actors import Actor
from memadmin.models.memories import Memory
from memadmin.pages import index_fixes
from memadmin.pages.budget_report import BudgetReport, Measured
from memadmin.pages.rows import pages_of
from memadmin.review.owners import record_opening
from memadmin.web.replies import back
from memadmin.web.staff.guards import reviewer_view
from memadmin.web.staff.page_forms import FactForm, LineForm, SectionForm, answer_editor, saved, seen_in

_editor = require_http_methods(["GET", "HEAD", "POST"])


@reviewer_view
@require_POST
def move_to_top(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    page = get_memory(actor, memory_id)
    result = index_fixes.move_to_top(actor, seen_in(request, page), number)
    return saved(request, result, _("Moved to the top of MEMORY.md."), to=back(request, _budget_url(page)))


@reviewer_view
@_editor
def shorten_fact(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    fact = index_fixes.get_fact(actor, memory_id)
    report, context = _open(request, actor, fact, _("Shorten a fact"))
    return answer_editor(
        request,
        "staff/budgets/shorten.html",
        {**context, "form": FactForm(request.POST or None, initial={"text": fact.text})},
        measure=lambda values: report.with_fact(fact, values["text"]),
        save=lambda values: saved(
            request, index_fixes.shorten_fact(actor, fact, values["text"]), _("Saved."), to=_budget_url(fact)
        ),
    )


@reviewer_view
@_editor
def shorten_line(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    page = index_fixes.get_index_file(actor, memory_id)
    report, context = _open(request, actor, page, _("Shorten line %d of MEMORY.md") % number)
    initial = {"text": index_edits.line_at(page.text, number).removesuffix("\r")}

    def save(values: dict[str, Any]) -> HttpResponse:
        result = index_fixes.shorten_line(actor, seen_in(request, page), number, values["text"])
        return saved(request, result, _("Saved."), to=_budget_url(page))

    return answer_editor(
        request,
        "staff/budgets/shorten.html",
        {**context, "form": LineForm(request.POST or None, initial=initial)},
        measure=lambda values: report.with_index_file(
            index_edits.replace_line(page.text, number, values["text"])
        ),
        save=save,
    )


@reviewer_view
@_editor
def move_section(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    page = index_fixes.get_index_file(actor, memory_id)
    report, context = _open(request, actor, page, _("Move a section to a page"))
    section = index_edits.section_at(page.text, number)
    taken = set(pages_of(page.owner).values_list("path", flat=True))
    initial = {"path": index_edits.free_path(section.title, taken), "summary": ""}

    def measure(values: dict[str, Any]) -> Measured:
        index_text, _page_text = index_edits.move_section(page.text, section, **values)
        return report.with_index_file(index_text)

    def save(values: dict[str, Any]) -> HttpResponse:
        result = index_fixes.move_section(actor, seen_in(request, page), number, **values)
        return saved(request, result, _("Moved. The index now links to the new page."), to=_budget_url(page))

    context |= {"form": SectionForm(request.POST or None, initial=initial), "section": section}
    return answer_editor(request, "staff/budgets/section.html", context, measure=measure, save=save)


def _open(
    request: HttpRequest, actor: Actor, memory: Memory, heading: str
) -> tuple[BudgetReport, dict[str, Any]]:
    record_opening(actor, memory.owner)
    report = BudgetReport(memory.owner, actor.now())
    context = {"owner": memory.owner, "memory": memory, "heading": heading, "before": report.measured}
    return report, {**context, "seen": seen_in(request, memory), "cancel_url": _budget_url(memory)}


def _budget_url(memory: Memory) -> str:
    return reverse("budget", args=[memory.owner_id])
