"""Upload a file, see what it would do, and import it."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.models.imports import Import
from memadmin.transfer import uploads
from memadmin.transfer.importing import past_imports
from memadmin.transfer.records import Fate
from memadmin.transfer.report import Report
from memadmin.web.components import badge, link, source_badge, when
from memadmin.web.replies import done
from memadmin.web.staff.guards import admin_view, reviewer_view
from memadmin.web.staff.import_forms import FORMAT_NAMES, ChoicesForm, UploadForm, in_the_forms_words
from memadmin.web.staff.tables import Column, KeysetTable

_OWNERS_SHOWN = 50
_CAUSES_SHOWN = 200
_PLACES_SHOWN = 100


@dataclass(frozen=True)
class Look:
    label: Any
    note: Any
    tone: str
    icon: str


_LOOKS = {
    Fate.STORED: Look(_("Stored"), _("Trusted, so not reviewed"), "good", "check-circle"),
    Fate.CLAIMED: Look(_("Claims"), _("For a reviewer to decide"), "warn", "clock"),
    Fate.HISTORY: Look(_("History"), _("Kept, but not for agents"), "neutral", "archive-box"),
    Fate.PROPOSED: Look(_("Rules"), _("For an admin to decide"), "info", "scale"),
    Fate.REPEATED: Look(_("Already known"), _("Nothing changes"), "neutral", "equals"),
    Fate.REFUSED: Look(_("Refused"), _("By the write policy"), "bad", "no-symbol"),
    Fate.SKIPPED: Look(_("Skipped"), _("Left out on purpose"), "neutral", "forward"),
    Fate.UNREADABLE: Look(_("Unreadable"), _("Mend and import again"), "bad", "exclamation-triangle"),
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
    owners = Column(_("Owners"), css="num")
    result = Column(_("Result"), css="fit")
    by = Column(_("By"), css="fit")
    started = Column(_("Started"), css="fit")

    def render_source(self, record: Import) -> str:
        return link(_source_url(record.ref), record.ref)

    def render_format(self, record: Import) -> str:
        return str(FORMAT_NAMES.get(record.format, record.format))

    def render_trust(self, record: Import) -> str:
        return source_badge("system" if record.trusted else "import", record.trusted)

    def render_owners(self, record: Import) -> str:
        return f"{record.owner_count:,}" if record.finished_at else ""

    def render_result(self, record: Import) -> str:
        if record.finished_at is None:
            return badge(gettext("Running or interrupted"), "warn", "clock")
        counted = (fate for fate in Fate if record.counts.get(fate))
        return " · ".join(f"{_LOOKS[fate].label} {record.counts[fate]:,}" for fate in counted)

    def render_by(self, record: Import) -> str:
        return str(record.started_by or gettext("Command line"))

    def render_started(self, record: Import) -> str:
        return when(record.started_at)


@reviewer_view
@require_safe
def imports(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"form": UploadForm(), "table": ImportTable(request, past_imports(actor))}
    return render(request, "staff/imports/list.html", context)


@admin_view
@require_POST
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES)
    options, file = form.options(), form.cleaned_data["file"]
    try:
        report, ticket = uploads.preview_upload(actor, file.chunks(), options)
    except Invalid as problem:
        raise Invalid(in_the_forms_words(problem.detail)) from None
    context = {
        "name": file.name,
        "ticket": ticket,
        "choices": ChoicesForm(request.POST),
        "trust": options.trust,
    }
    return render(request, "staff/imports/report.html", context | _shown(report))


@admin_view
@require_POST
def run(request: HttpRequest, actor: Actor) -> HttpResponse:
    report = uploads.import_upload(actor, request.POST.get("ticket", ""), ChoicesForm(request.POST).options())
    return render(request, "staff/imports/report.html", _shown(report))


@admin_view
@require_POST
def cancel(request: HttpRequest, actor: Actor) -> HttpResponse:
    uploads.discard(actor, request.POST.get("ticket", ""))
    return done(request, gettext("Nothing was imported, and the upload is deleted."), to=reverse("imports"))


def _source_url(ref: str) -> str:
    return "/find/?" + urlencode({"q": ref})


def _shown(report: Report) -> dict[str, Any]:
    causes = [(fate, in_the_forms_words(cause), places) for fate, cause, places in report.by_cause()]
    owners = islice(report.owners.items(), _OWNERS_SHOWN)
    return {
        "report": report,
        "format": FORMAT_NAMES[report.format],
        "source_url": _source_url(report.source_ref),
        "warnings": [in_the_forms_words(warning) for warning in report.warnings],
        "outcomes": _outcomes(report.counts),
        "owners": [(owner, _outcomes(counts)) for owner, counts in owners],
        "more_owners": max(0, len(report.owners) - _OWNERS_SHOWN),
        "left_out": [(_LOOKS[fate], cause, _some(places)) for fate, cause, places in causes[:_CAUSES_SHOWN]],
        "more_causes": max(0, len(causes) - _CAUSES_SHOWN),
        "redacted": [(_SECRETS[kind], _some(places)) for kind, places in report.redacted.items()],
    }


def _some(places: list[str]) -> dict[str, Any]:
    return {"shown": places[:_PLACES_SHOWN], "more": max(0, len(places) - _PLACES_SHOWN)}


def _outcomes(counts: Counter[Fate]) -> list[tuple[Look, int]]:
    return [(_LOOKS[fate], counts[fate]) for fate in Fate if counts[fate]]
