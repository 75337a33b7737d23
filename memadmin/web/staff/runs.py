"""An owner's runs, and one run's page."""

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
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.review.owners import open_owner
from memadmin.review.runs import CALLS_READ, given_to, open_run, runs_of
from memadmin.review.story import with_previous
from memadmin.web.components import badge, figure, link, visible, when
from memadmin.web.paging import paginate
from memadmin.web.staff.guards import staff_view
from memadmin.web.staff.memory_tables import MemoryTable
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
            '{} {}<span class="subject">{}</span>',
            visible(record.name),
            badge(gettext("Outside content"), "warn") if record.wrote_outside else "",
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
        return when(record.started_at)


class GivenTable(MemoryTable):
    per_page = 15


@staff_view
@require_safe
def owner_runs(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = open_owner(actor, owner_id)
    table = RunTable(request, runs_of(actor, owner), total=owner.runs.count())
    return render(request, "staff/runs/list.html", {"owner": owner, "tab": "runs", "table": table})


@staff_view
@require_safe
def run(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run = open_run(actor, run_id)
    given = given_to(actor, run)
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
        "proposals": proposal_rows(list(run.proposals.order_by("created_at")[:20])),
        "given": given,
        "calls_read": CALLS_READ,
        **tables,
    }
    return render(request, "staff/runs/run.html", context)
