"""Upload a file, preview it, change how it is read, and import it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.models import Import, Job, JobKind, Transition
from memadmin.review.sources.revoke import imports_still_in_force
from memadmin.store.revocations import Revocations
from memadmin.transfer import upload_jobs, uploads
from memadmin.transfer.formats import detect
from memadmin.transfer.importer import past_imports, retracted_memories
from memadmin.transfer.records import Report, RowOutcome
from memadmin.web.components import badge, link, source_badge, visible, when
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.imports.forms import FORMAT_NAMES, ChoicesForm, UploadForm, form_error_message
from memadmin.web.staff.jobs.outcomes import job_badge
from memadmin.web.staff.tables import Column, KeysetTable

_OWNERS_SHOWN = 50
_CAUSES_SHOWN = 200
_PLACES_SHOWN = 100


@dataclass(frozen=True)
class OutcomeStyle:
    label: Any
    note: Any
    tone: str
    icon: str


_STYLES = {
    RowOutcome.STORED: OutcomeStyle(_("Stored"), _("Trusted, so not reviewed"), "good", "check-circle"),
    RowOutcome.CLAIMED: OutcomeStyle(_("Claims"), _("For a reviewer to decide"), "warn", "clock"),
    RowOutcome.HISTORY: OutcomeStyle(_("History"), _("Kept, but not for agents"), "neutral", "archive-box"),
    RowOutcome.PROPOSED: OutcomeStyle(_("Rules"), _("For an admin to decide"), "info", "scale"),
    RowOutcome.REPEATED: OutcomeStyle(_("Already known"), _("Nothing changes"), "neutral", "equals"),
    RowOutcome.REFUSED: OutcomeStyle(_("Refused"), _("By the write policy"), "bad", "no-symbol"),
    RowOutcome.SKIPPED: OutcomeStyle(_("Skipped"), _("Left out on purpose"), "neutral", "forward"),
    RowOutcome.UNREADABLE: OutcomeStyle(
        _("Unreadable"), _("Correct and import again"), "bad", "exclamation-triangle"
    ),
}
_SECRETS = {
    "credential": _("Credentials"),
    "card": _("Card numbers"),
    "iban": _("IBANs"),
    "national_id": _("National ids"),
    "email": _("E-mail addresses"),
    "phone": _("Phone numbers"),
}


class ImportTable(KeysetTable):
    fixed_order = ("-started_at",)
    per_page = 20
    source = Column(_("Source"), css="primary")
    format = Column(_("Format"), css="fit")
    trust = Column(_("Written as"), css="fit")
    owners = Column(_("Customers"), css="num")
    result = Column(_("Result"), css="fit")
    by = Column(_("By"), css="fit")
    started = Column(_("Started"), css="fit")
    is_admin = False

    @cached_property
    def _revoked(self) -> set[UUID]:
        revocations = Revocations()
        return {record.pk for record in self.records if revocations.after("ref", record.ref, record.pk)}

    @cached_property
    def _revoked_in_part(self) -> set[UUID]:
        return imports_still_in_force(self._revoked, timezone.now())

    @cached_property
    def _jobs(self) -> dict[str, Job]:
        """By the id of the import that each has begun."""
        begun = Job.objects.filter(kind=JobKind.IMPORT, state__has_key="import")
        return {job.state["import"]: job for job in begun}

    @cached_property
    def _undone(self) -> set[UUID]:
        endings = {record.ending for record in self.records if record.ending}
        in_force = Transition.objects.filter(operation__in=endings, cancelled=False).values_list("operation")
        cancelled = Transition.objects.filter(operation__in=endings).exclude(operation__in=in_force)
        return set(cancelled.values_list("operation", flat=True).distinct())

    def render_source(self, record: Import) -> str:
        source = link(_source_url(record.ref), record.ref)
        if not record.file_name:
            return source
        return format_html('{}<span class="subject">{}</span>', source, visible(record.file_name))

    def render_format(self, record: Import) -> str:
        return str(FORMAT_NAMES.get(record.format, record.format))

    def render_trust(self, record: Import) -> str:
        return source_badge("system" if record.trusted else "import", record.trusted)

    def render_owners(self, record: Import) -> str:
        return f"{record.owner_count:,}" if record.finished_at else ""

    def render_result(self, record: Import) -> str:
        if record.pk in self._revoked_in_part:
            return badge(gettext("Revoked in part"), "warn", "arrow-uturn-left")
        if record.pk in self._revoked:
            return badge(gettext("Revoked"), "neutral", "arrow-uturn-left")
        if record.finished_at is None and (job := self._jobs.get(str(record.pk))):
            added = gettext("Imported %s") % f"{job.state['added']:,}"
            shown = link(reverse("job", args=[job.pk]), added) if self.is_admin else added
            return format_html("{} {}", job_badge(job), shown)
        if record.finished_at is None and "added" in record.counts:
            stopped = badge(gettext("Stopped"), "neutral", "x-circle")
            return format_html("{} {}", stopped, gettext("Imported %s") % f"{record.counts['added']:,}")
        if record.finished_at is None:
            return badge(gettext("Running or interrupted"), "warn", "clock")
        counted = (outcome for outcome in RowOutcome if record.counts.get(outcome))
        result = " · ".join(f"{_STYLES[outcome].label} {record.counts[outcome]:,}" for outcome in counted)
        if record.ending is None:
            return result
        retracted = gettext("Retracted %s") % f"{record.counts['retracted']:,}"
        if record.ending in self._undone:
            return format_html("{} · {}", result, gettext("%s, since undone") % retracted)
        ending = link(reverse("decision", args=[record.ending]), retracted) if self.is_admin else retracted
        return format_html("{} · {}", result, ending)

    def render_by(self, record: Import) -> str:
        return str(record.started_by or gettext("Command line"))

    def render_started(self, record: Import) -> str:
        return when(record.started_at)


@staff_view
@require_safe
def imports(request: HttpRequest, actor: Actor) -> HttpResponse:
    table = ImportTable(request, past_imports(actor))
    table.is_admin = actor.is_admin
    return render(request, "staff/imports/list.html", {"form": UploadForm(), "table": table})


@admin_view
@require_POST
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES)
    options, file = form.options(), form.cleaned_data["file"]
    if upload_jobs.needs_job(file.chunks()):
        # Opening it refuses an archive that is damaged or past a limit, before anything is kept.
        with _in_the_forms_words(), uploads.readable(file.chunks()) as opener, detect.opened(opener):
            ticket = uploads.hold(actor, opener)
        return _start_job(request, actor, JobKind.PREVIEW, ticket, file.name)
    with _in_the_forms_words():
        upload = uploads.preview_upload(actor, file.chunks(), options)
    return _report_page(request, actor, upload, file.name)


@admin_view
@require_POST
def run(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The preview's form has two buttons. Import acts only if its choices still give what was shown."""
    posted, name = request.POST, request.POST.get("name", "")
    ticket, options = posted.get("ticket", ""), ChoicesForm(posted).options()
    if upload_jobs.needs_job(uploads.held(actor, ticket)):
        return _start_job(
            request, actor, JobKind.PREVIEW if "again" in posted else JobKind.IMPORT, ticket, name
        )
    with _in_the_forms_words():
        if "again" in posted:
            return _report_page(request, actor, uploads.preview_again(actor, ticket, options), name)
        upload = uploads.import_upload(actor, ticket, options, name=name, seen=posted.get("seen"))
    return _report_page(request, actor, upload, name, changed=bool(upload.ticket))


def _start_job(request: HttpRequest, actor: Actor, kind: JobKind, ticket: str, name: str) -> HttpResponse:
    posted = request.POST
    form = {field: str(posted[field]) for field in (*ChoicesForm.base_fields, "seen") if field in posted}
    asked = upload_jobs.Request(ticket, ChoicesForm(posted).options(), name, form, posted.get("seen"))
    return redirect("job", upload_jobs.start(actor, kind, asked).pk)


def job_report(request: HttpRequest, actor: Actor, job: Job) -> HttpResponse | None:
    """The page of a job that has previewed or imported a file, while its report is kept."""
    if (result := upload_jobs.result_of(actor, job)) is None:
        return None
    asked, upload = result
    changed = job.kind == JobKind.IMPORT and bool(upload.ticket)
    response = _report_page(request, actor, upload, asked.name, changed=changed, form=asked.form)
    response.status_code = 200
    return response


@contextmanager
def _in_the_forms_words() -> Iterator[None]:
    try:
        yield
    except Invalid as problem:
        raise Invalid(form_error_message(problem.detail)) from None


def _report_page(
    request: HttpRequest,
    actor: Actor,
    upload: uploads.Upload,
    name: str,
    *,
    changed: bool = False,
    form: Mapping[str, Any] | None = None,
) -> HttpResponse:
    form = request.POST if form is None else form
    choices, report = ChoicesForm(form), upload.outcome
    context = {"name": name, "ticket": upload.ticket, "choices": choices, "options": choices.options()}
    if not isinstance(report, Report):
        context["question"] = form_error_message(report.detail)
        context["columns"] = list(choices.column_fields(report.columns, None)) if report.columns else []
        return render(request, "staff/imports/question.html", context, status=report.status)
    context |= {
        "changed": changed,
        "raced": not report.dry_run and form.get("seen", report.stamp) != report.stamp,
        "columns": list(choices.column_fields(report.columns, report.mapping)),
        "retracted": retracted_memories(actor, report),
        "more_retracted": report.retracted - len(report.first_retracted),
        **_report_context(report),
    }
    return render(request, "staff/imports/report.html", context, status=409 if changed else 200)


@admin_view
@require_POST
def cancel(request: HttpRequest, actor: Actor) -> HttpResponse:
    if uploads.discard(actor, request.POST.get("ticket", "")):
        message = gettext("Nothing was imported, and the upload is deleted.")
    else:
        message = gettext("That upload was already gone. If any of it was imported, it is listed below.")
    return success_response(request, message, to=reverse("imports"))


def _source_url(ref: str) -> str:
    return "/find/?" + urlencode({"q": ref})


def _report_context(report: Report) -> dict[str, Any]:
    causes = [(outcome, form_error_message(cause), places) for outcome, cause, places in report.by_cause()]
    owners = islice(report.owners.items(), _OWNERS_SHOWN)
    return {
        "report": report,
        "format": FORMAT_NAMES[report.format],
        "source_url": _source_url(report.source_ref),
        "warnings": [form_error_message(warning) for warning in report.warnings],
        "outcomes": _outcomes(report.counts),
        "owners": [(owner, _outcomes(counts)) for owner, counts in owners],
        "more_owners": max(0, len(report.owners) - _OWNERS_SHOWN),
        "left_out": [
            (_STYLES[outcome], cause, _first_places(places))
            for outcome, cause, places in causes[:_CAUSES_SHOWN]
        ],
        "more_causes": max(0, len(causes) - _CAUSES_SHOWN),
        "redacted": [(_SECRETS[kind], _first_places(places)) for kind, places in report.redacted.items()],
    }


def _first_places(places: list[str]) -> dict[str, Any]:
    return {"shown": places[:_PLACES_SHOWN], "more": max(0, len(places) - _PLACES_SHOWN)}


def _outcomes(counts: Counter[RowOutcome]) -> list[tuple[OutcomeStyle, int]]:
    return [(_STYLES[outcome], counts[outcome]) for outcome in RowOutcome if counts[outcome]]
