"""The Budgets screens: how much of each index loads, and the fixes for one that overflows."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, parse_id
from memadmin.access.policy import current_policy
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.budget import WARNING_SHARE
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.markdown import index_edits
from memadmin.core.policy import Budget
from memadmin.models import Memory, Owner
from memadmin.pages import index_fixes
from memadmin.pages.budget_report import (
    BudgetReport,
    budget_report,
    get_other_content,
    recall_only_facts,
    shared_playbook_loads,
)
from memadmin.pages.edit import ExpectedVersion
from memadmin.pages.queries import LinkMap, pages_of
from memadmin.review.owners import record_owner_view
from memadmin.rules.procedures import lists_by_agent
from memadmin.web.components import badge, link, meter, number, visible
from memadmin.web.pagination import capped_count, paginate
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.pages.forms import (
    FactForm,
    LineForm,
    MoveToTopForm,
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

    owner = Column(_("Customer"), css="primary")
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
        "procedure_lists": lists_by_agent(None, limit),
    }
    return render(request, "staff/budgets/list.html", context)


def _count(owners: QuerySet[Owner]) -> str:
    count, is_capped = capped_count(owners)
    return f"{number(count)}+" if is_capped else number(count)


@staff_view
@require_safe
def owner_budget(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    agent = request.GET.get("agent", "")
    limits.check_text("agent", agent, limits.NAME_CHARS)
    report = budget_report(actor, owner_id, through_api="api" in request.GET, agent=agent)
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
        "procedure_lists": [
            each for each in lists_by_agent(report.owner, current_policy().budget) if agent in ("", each[0])
        ],
        "shown": report.lines[start:end],
        "first_lost": load.lines_loaded + 1 if load.truncated else None,
        "left_out": paginate(request, recall_only_facts(report.owner, actor.now()), ["-id"], per_page=25),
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
@_form_view
def leave_out_view(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    """Facts past the cut start ticked: agents lose nothing by that, and staff can then swap them."""
    report = budget_report(actor, owner_id, through_api=True)
    record_owner_view(actor, report.owner)
    back, facts = reverse("budget", args=[owner_id]) + _api_view(report), report.facts[-LINES_SHOWN:]
    ticked = {line.memory_id for line in facts if not line.loads}
    if request.method == "POST":
        ticked = {parse_id(each, NO_SUCH_MEMORY) for each in request.POST.getlist("facts")}

    def save(values: dict[str, Any]) -> HttpResponse:
        if not ticked:
            raise Invalid(gettext("Tick the facts to leave out."))
        applied, operation = index_fixes.set_recall_only(actor, report.owner, ticked, True)
        count = len(applied.steps)
        message = ngettext(
            "%s fact left the index. Agents can still recall it.",
            "%s facts left the index. Agents can still recall them.",
            count,
        )
        return success_response(request, message % number(count), to=back, undo=operation)

    context = {
        "owner": report.owner,
        "heading": gettext("Leave facts out of the index"),
        "form": Form(request.POST if request.method == "POST" else None),
        "facts": facts[::-1],
        "not_shown": len(report.facts) - len(facts),
        "ticked": ticked,
        "before": report.measured,
        "cancel_url": back,
    }
    return editor_response(
        request,
        "staff/budgets/leave_out.html",
        context,
        preview=lambda values: {"measured": report.without_facts(ticked)},
        save=save,
    )


@reviewer_view
@require_POST
def put_back_view(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    fact = index_fixes.get_fact(actor, memory_id)
    _applied, operation = index_fixes.set_recall_only(actor, fact.owner, [fact.pk], False)
    back = redirect_back(request, _budget_url(fact))
    return success_response(request, gettext("The fact is back in the index."), to=back, undo=operation)


@reviewer_view
@_form_view
def shorten_fact_view(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    fact = index_fixes.get_fact(actor, memory_id)
    report, context = _open(request, actor, fact, gettext("Shorten a fact"))
    return editor_response(
        request,
        "staff/budgets/shorten.html",
        {**context, "form": FactForm(request.POST or None, initial={"text": fact.text})},
        preview=lambda values: {"measured": report.with_fact(fact, values["text"])},
        save=lambda values: saved(
            request,
            index_fixes.shorten_fact(actor, fact, index_edits.keep_line_endings(fact.text, values["text"])),
            gettext("Saved."),
            to=_budget_url(fact),
        ),
    )


@reviewer_view
@_form_view
def shorten_line_view(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    editor = _LineEditor(request, actor, memory_id, number, gettext("Shorten a line of MEMORY.md"))
    initial = {"text": index_edits.line_at(editor.page.text, editor.number).removesuffix("\r")}
    form = LineForm(editor.data, initial=initial)
    return editor.respond("shorten.html", form, index_fixes.plan_shorten_line, gettext("Saved."))


@reviewer_view
@_form_view
def move_to_top_view(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    editor = _LineEditor(request, actor, memory_id, number, gettext("Move to the top of MEMORY.md"))
    form = Form(editor.data)
    if index_edits.passes_loose_lines(editor.page.text, editor.number):
        form = MoveToTopForm(editor.data, initial={"heading": gettext("Other notes")})
    return editor.respond("to_top.html", form, index_fixes.plan_move_to_top, gettext("Moved."))


@reviewer_view
@_form_view
def move_section_view(request: HttpRequest, actor: Actor, memory_id: UUID, number: int) -> HttpResponse:
    editor = _LineEditor(request, actor, memory_id, number, gettext("Move a section to a page"))
    section = index_edits.section_at(editor.page.text, editor.number)
    held = "\n".join(line.text for line in section.lines)
    editor.context["linked"] = LinkMap(editor.page.owner, actor.now()).targets.linked_from(held)
    taken = set(pages_of(editor.page.owner).values_list("path", flat=True))
    initial = {"path": index_edits.free_path(section.title, taken), "summary": ""}
    message = gettext("Moved. The index now links to the new page.")
    form = SectionForm(editor.data, initial=initial)
    return editor.respond("section.html", form, index_fixes.plan_move_section, message)


class _LineEditor:
    """A fix to one line or section of MEMORY.md. One function plans it, for the preview and for the save."""

    def __init__(self, request: HttpRequest, actor: Actor, memory_id: UUID, line: int, heading: str) -> None:
        self.request, self.actor = request, actor
        self.data = request.POST if request.method == "POST" else None
        self.page, self.number = index_fixes.get_index_file(actor, memory_id), line
        self.report, self.context = _open(request, actor, self.page, heading)
        # If an agent has edited the file since, the form is shown again for the same line of the new version.
        current, is_whole = self.report.index_file, self.context["seen"].length == len(self.page.text)
        is_outdated = current != self.page and is_whole and request.POST.get("preview") != "meters"
        moved_to = index_fixes.line_in(current, self.page, line) if current and is_outdated else None
        self.has_moved = moved_to is not None
        if current and moved_to and request.resolver_match:
            self.page, self.number = current, moved_to
            self.context["action"] = reverse(request.resolver_match.view_name, args=[current.pk, moved_to])
            self.context["seen"] = ExpectedVersion(current, len(current.text))

    def respond(
        self, template: str, form: Form, plan: Callable[..., index_fixes.IndexEdit], message: str
    ) -> HttpResponse:
        def preview(values: dict[str, Any]) -> dict[str, Any]:
            text = plan(self.page, self.number, **values).text
            return {"measured": self.report.with_index_file(text), "diff": (self.page.text, text)}

        def save(values: dict[str, Any]) -> HttpResponse:
            if self.has_moved:
                raise Conflict(index_fixes.INDEX_CHANGED)
            edit = plan(self.page, self.number, **values)
            result = index_fixes.apply_index_edit(self.actor, self.context["seen"], edit)
            return saved(self.request, result, message, to=_budget_url(self.page))

        context = {**self.context, "form": form}
        return editor_response(self.request, f"staff/budgets/{template}", context, preview=preview, save=save)


def _open(
    request: HttpRequest, actor: Actor, memory: Memory, heading: str
) -> tuple[BudgetReport, dict[str, Any]]:
    record_owner_view(actor, memory.owner)
    report = BudgetReport(memory.owner, actor.now(), through_api=not memory.is_page)
    context = {"owner": memory.owner, "memory": memory, "heading": heading, "before": report.measured}
    return report, {**context, "seen": expected_version(request, memory), "cancel_url": _budget_url(memory)}


def _api_view(report: BudgetReport) -> str:
    """Facts are not in the index that Claude Code loads."""
    return "?api" if report.is_synced else ""


def _budget_url(memory: Memory) -> str:
    return reverse("budget", args=[memory.owner_id])
