"""The Imports screen: upload a file, preview it, and import it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Mode
from memadmin.core.errors import Invalid, TooLarge
from memadmin.models import Import
from memadmin.store.revocations import Revocations
from memadmin.transfer import uploads
from memadmin.transfer.importer import past_imports
from memadmin.transfer.records import Options, Report, RowOutcome
from memadmin.web.components import badge, link, source_badge, visible, when
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import admin_view, staff_view
from memadmin.web.staff.tables import Column, KeysetTable
from memadmin.web.wording import staff_message

FORMAT_NAMES = {
    "auto": _("Tell by its content"),
    "folder": _("Memory folder"),
    "csv": "CSV",
    "tsv": "TSV",
    "jsonl": "JSON Lines",
    "mem0": "mem0",
    "openmemory": "OpenMemory",
    "langgraph": "LangGraph",
    "mcp": _("MCP memory server"),
    "letta": "Letta",
    "anthropic": _("Anthropic memory store"),
    "memadmin": "memadmin",
}
_DATE_ORDERS = {"": _("Ask if it is unclear"), "dmy": _("Day first"), "mdy": _("Month first")}
_MODES = {
    Mode.REPLACE: _("Replace them"),
    Mode.ADD: _("Add to them"),
    Mode.AUTO: _("Decide for each row"),
}
_FLAGS = re.compile(r"\((--[a-z][^()]*)\)")
_OWNERS_SHOWN = 50
_CAUSES_SHOWN = 200
_PLACES_SHOWN = 100


class ChoicesForm(forms.Form):
    """An import's options. Hidden fields carry them from the preview to the confirmation."""

    owner = forms.CharField(
        label=_("Customer"),
        help_text=_("The id of the person or project, for rows that name none."),
        max_length=limits.NAME_CHARS,
        required=False,
    )
    trust = forms.BooleanField(
        label=_("Trust this file"),
        help_text=_("Agents believe it at once. Otherwise each memory is a claim that waits for review."),
        required=False,
    )
    mode = forms.ChoiceField(
        label=_("Facts on one subject"),
        help_text=_("What a row does to the customer’s other facts on its subject, here or in the file."),
        choices=[(mode.value, label) for mode, label in _MODES.items()],
        required=False,
    )
    format = forms.ChoiceField(label=_("Format"), choices=list(FORMAT_NAMES.items()), required=False)
    date_order = forms.ChoiceField(
        label=_("Date order"),
        help_text=_("For dates such as 01/02/2026."),
        choices=list(_DATE_ORDERS.items()),
        required=False,
    )
    agent = forms.CharField(
        label=_("Agent"),
        help_text=_("Rules in a trusted file are proposed for this agent."),
        max_length=limits.NAME_CHARS,
        required=False,
    )
    owner_segment = forms.IntegerField(
        label=_("Customer segment"),
        help_text=_("Which part of a LangGraph namespace is the customer: 0 is the first. Usually the last."),
        required=False,
    )
    encoding = forms.CharField(
        label=_("Encoding"),
        help_text=_("Only if it is not UTF-8, UTF-16 or Windows-1252."),
        max_length=32,
        required=False,
    )

    def options(self) -> Options:
        for name, errors in self.errors.items():
            raise Invalid(f"{self.fields[name].label}: {errors[0]}")
        given = {name: self.cleaned_data[name] for name in ChoicesForm.base_fields}
        return Options(**{name: value for name, value in given.items() if value not in (None, "")})


class UploadForm(ChoicesForm):
    file = forms.FileField(
        label=_("File"), help_text=_("An export, a table or a zipped folder, up to 50 MiB.")
    )

    def clean_file(self) -> UploadedFile:
        file = self.cleaned_data["file"]
        if file.size > limits.UPLOAD_BYTES:
            raise TooLarge(gettext("The file is over 50 MiB. Import it with `memadmin import`, or split it."))
        return file


def form_error_message(message: str) -> str:
    """An import's messages name the command's flags, in brackets. Here they are fields."""

    def labels(flags: re.Match[str]) -> str:
        names = [name.replace("-", "_") for name in re.findall(r"--([a-z-]+)", flags[1])]
        fields = [ChoicesForm.base_fields[name] for name in names if name in ChoicesForm.base_fields]
        shown = ", ".join(f"“{field.label}”" for field in fields)
        return gettext("(%(fields)s in the form)") % {"fields": shown} if fields else flags[0]

    return staff_message(_FLAGS.sub(labels, message))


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

    @cached_property
    def _revocations(self) -> Revocations:
        return Revocations()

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
        if self._revocations.after("ref", record.ref, record.pk):
            return badge(gettext("Revoked"), "neutral", "arrow-uturn-left")
        if record.finished_at is None:
            return badge(gettext("Running or interrupted"), "warn", "clock")
        counted = (outcome for outcome in RowOutcome if record.counts.get(outcome))
        return " · ".join(f"{_STYLES[outcome].label} {record.counts[outcome]:,}" for outcome in counted)

    def render_by(self, record: Import) -> str:
        return str(record.started_by or gettext("Command line"))

    def render_started(self, record: Import) -> str:
        return when(record.started_at)


@staff_view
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
        raise Invalid(form_error_message(problem.detail)) from None
    return _report_page(request, report, ticket, file.name)


@admin_view
@require_POST
def run(request: HttpRequest, actor: Actor) -> HttpResponse:
    posted, name = request.POST, request.POST.get("name", "")
    report, ticket = uploads.import_upload(
        actor, posted.get("ticket", ""), ChoicesForm(posted).options(), name=name, seen=posted.get("seen")
    )
    return _report_page(request, report, ticket, name, changed=report.dry_run)


def _report_page(
    request: HttpRequest, report: Report, ticket: str, name: str, *, changed: bool = False
) -> HttpResponse:
    choices = ChoicesForm(request.POST)
    context = {"name": name, "ticket": ticket, "choices": choices, "options": choices.options()}
    context |= {
        "changed": changed,
        "raced": not report.dry_run and request.POST.get("seen", report.stamp) != report.stamp,
        **_report_context(report),
    }
    return render(request, "staff/imports/report.html", context, status=409 if changed else 200)


@admin_view
@require_POST
def cancel(request: HttpRequest, actor: Actor) -> HttpResponse:
    uploads.discard(actor, request.POST.get("ticket", ""))
    return success_response(
        request, gettext("Nothing was imported, and the upload is deleted."), to=reverse("imports")
    )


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
