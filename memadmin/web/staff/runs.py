"""An owner's runs, one run's page, and a task's runs and notes."""

from typing import Any
from uuid import UUID

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST, require_safe

from memadmin.access.lookups import get_owner, parse_id
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Outcome
from memadmin.review import runs
from memadmin.review.memories.history import with_previous
from memadmin.review.owners import view_owner
from memadmin.store.triage.exposure import is_marked
from memadmin.web.components import badge, figure, link, visible
from memadmin.web.pagination import paginate
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.feedback.labels import outcome_badge
from memadmin.web.staff.memories.tables import MemoryTable
from memadmin.web.staff.rules.tables import proposal_rows
from memadmin.web.staff.tables import Column, KeysetTable


class RunTable(KeysetTable):
    default_sort = "-started"

    run = Column(_("Run"), sort="name", css="primary")
    agent = Column(_("Agent"), accessor="agent__name")
    writes = Column(_("Wrote"), css="num")
    refused = Column(_("Refused"), css="num")
    reads = Column(_("Reads"), css="num")
    started = Column(_("Started"), sort="started_at", descending_first=True, css="fit")

    def render_run(self, record: Any) -> SafeString:
        label = format_html(
            '{} {} {}<span class="subject">{}</span>',
            visible(record.name),
            outcome_badge(getattr(record, "feedback", None)),
            badge(gettext("Outside content"), "warn") if is_marked(record) else "",
            visible(record.task),
        )
        return link(reverse("run", args=[record.pk]), label)

    def render_writes(self, record: Any) -> SafeString:
        return figure(record.writes)

    def render_refused(self, record: Any) -> SafeString:
        return figure(record.refused, "bad")

    def render_reads(self, record: Any) -> SafeString:
        return figure(record.reads)

    def render_started(self, record: Any) -> SafeString:
        return self.when(record.started_at)


class GivenTable(MemoryTable):
    per_page = 15


@staff_view
@require_safe
def owner_runs(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = view_owner(actor, owner_id)
    table = RunTable(request, runs.runs_of(actor, owner).select_related("feedback"), total=owner.runs.count())
    return render(request, "staff/runs/list.html", {"owner": owner, "tab": "runs", "table": table})


@staff_view
@require_safe
def run(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run = runs.get_run_detail(actor, run_id)
    given = runs.get_run_reads(actor, run)
    written = paginate(request, run.memories.all(), ["written_at"], per_page=20)
    tables = {
        name: GivenTable(request, rows, prefix=f"{name}_", exclude=["owner"])
        for name, rows in (("loaded", given.loaded), ("recalled", given.recalled))
    }
    context = {
        "run": run,
        "page": written,
        "writes": with_previous(actor, written.rows),
        "write_count": run.memories.count(),
        "refusals": run.refusals.values_list("code").annotate(Count("pk")).order_by("code"),
        "proposals": proposal_rows(
            list(run.proposals.select_related("playbook", "moves_to").order_by("created_at")[:20])
        ),
        "given": given,
        "calls_read": runs.CALLS_READ,
        **tables,
    }
    return render(request, "staff/runs/run.html", context)


@staff_view
@require_GET
def task(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, run = get_owner(actor, owner_id), request.GET.get("run")
    run_id = parse_id(run, gettext("There is no such run.")) if run else None
    name = runs.task_name(actor, owner, name=request.GET.get("name", ""), run_id=run_id)
    page = paginate(request, runs.runs_of_task(actor, owner, name), ["started_at"])
    task_runs, is_capped = runs.get_task_runs(actor, owner, name, page.rows)
    context = {"owner": owner, "task": name, "page": page, "task_runs": task_runs, "live": LIVE_STATUSES}
    return render(request, "staff/tasks/task.html", context | {"cap": runs.NOTES_SHOWN if is_capped else 0})


@reviewer_view
@require_POST
def promote(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    text = request.POST.get("text", "").replace("\r\n", "\n")
    written, operation = runs.promote_note(
        actor, memory_id, text=text, subject=request.POST.get("subject", "")
    )
    to = redirect_back(request, "/claims/")
    if written.outcome is Outcome.REPEATED:
        return success_response(
            request, gettext("That is already a fact or a claim, so nothing was added."), to=to
        )
    return success_response(request, gettext("Promoted. It waits in Claims."), to=to, undo=operation)
