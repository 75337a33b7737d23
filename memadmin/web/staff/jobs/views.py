"""The list of background work, a job's page, and its buttons."""

from functools import cached_property
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import push_url

from memadmin.core.actors import Actor
from memadmin.jobs.queue import LISTED_FOR, cancel_job, get_job, jobs_for, may_cancel
from memadmin.models import Job, Owner
from memadmin.privacy.export_job import finished_export
from memadmin.transfer.upload_jobs import file_name_of
from memadmin.web.components import link, visible
from memadmin.web.staff.decorators import exporter_view, lookup_view
from memadmin.web.staff.imports.views import job_report
from memadmin.web.staff.jobs.outcomes import TITLES, job_badge, outcome_of, progress_of, subject_of
from memadmin.web.staff.tables import Column, KeysetTable


class JobTable(KeysetTable):
    fixed_order = ("-started_at",)
    per_page = 20
    work = Column(_("Work"), css="primary")
    status = Column(_("Status"), css="fit")
    by = Column(_("By"), css="fit")
    started = Column(_("Started"), css="fit")

    @cached_property
    def customers(self) -> dict[str, str]:
        ids = [job.state["owner"] for job in self.records if "owner" in job.state]
        return {str(owner.pk): owner.display_name for owner in Owner.objects.filter(pk__in=ids)}

    def render_work(self, record: Job) -> str:
        title = link(reverse("job", args=[record.pk]), TITLES[record.kind])
        name = file_name_of(record) if record.upload else self.customers.get(record.state.get("owner"))
        return format_html('{} <span class="subject">{}</span>', title, visible(name)) if name else title

    def render_status(self, record: Job) -> str:
        return job_badge(record)

    def render_by(self, record: Job) -> str:
        return str(record.started_by)

    def render_started(self, record: Job) -> str:
        return self.when(record.started_at)


@lookup_view
@require_safe
def jobs(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"table": JobTable(request, jobs_for(actor)), "days": LISTED_FOR.days}
    return render(request, "staff/jobs/list.html", context)


@exporter_view
@require_safe
def job(request: HttpRequest, actor: Actor, job_id: UUID) -> HttpResponse:
    found = get_job(actor, job_id)
    # The import's forms stay out of the browser's history, and this page must not.
    return push_url(job_report(request, actor, found) or _page(request, actor, found), request.path)


def _page(request: HttpRequest, actor: Actor, found: Job) -> HttpResponse:
    context = {
        "job": found,
        "title": TITLES[found.kind],
        "badge": job_badge(found),
        "subject": subject_of(actor, found),
    }
    if found.finished_at:
        context["outcome"] = outcome_of(actor, found)
    else:
        context |= {"progress": progress_of(found, actor.now()), "may_cancel": may_cancel(actor, found)}
    return render(request, "staff/jobs/job.html", context)


@exporter_view
@require_safe
def progress(request: HttpRequest, actor: Actor, job_id: UUID) -> HttpResponse:
    """The part of a job's page that is polled."""
    found = get_job(actor, job_id)
    return render(
        request, "staff/jobs/progress.html", {"job": found, "progress": progress_of(found, actor.now())}
    )


@exporter_view
@require_POST
def cancel(request: HttpRequest, actor: Actor, job_id: UUID) -> HttpResponse:
    """The job's page then says how far it came, or that it had finished."""
    cancel_job(actor, get_job(actor, job_id))
    return redirect("job", job_id)


@exporter_view
@require_safe
def download(request: HttpRequest, actor: Actor, job_id: UUID) -> HttpResponseBase:
    found = get_job(actor, job_id)
    file, name = finished_export(actor, found), f"memadmin-{found.state['owner']}.json"
    return FileResponse(file, as_attachment=True, filename=name, content_type="application/json")
