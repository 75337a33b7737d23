"""The choices of an import. They travel from the upload to its confirmation in hidden fields."""

import re

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.core.errors import Invalid, TooLarge
from memadmin.transfer.records import Options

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
_FLAGS = re.compile(r"\((--[a-z][^()]*)\)")


class ChoicesForm(forms.Form):
    owner = forms.CharField(
        label=_("Owner"),
        help_text=_("The id of the person or project, for rows that name none."),
        max_length=limits.NAME_CHARS,
        required=False,
    )
    trust = forms.BooleanField(
        label=_("Trust this file"),
        help_text=_("Agents believe it at once. Otherwise each memory is a claim that waits for review."),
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
        label=_("Owner segment"),
        help_text=_("Which part of a LangGraph namespace is the owner: 0 is the first. Usually the last."),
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


def in_the_forms_words(message: str) -> str:
    """An import's messages name the command's flags, in brackets. Here they are fields."""

    def labels(flags: re.Match[str]) -> str:
        names = [name.replace("-", "_") for name in re.findall(r"--([a-z-]+)", flags[1])]
        fields = [ChoicesForm.base_fields[name] for name in names if name in ChoicesForm.base_fields]
        shown = ", ".join(f"“{field.label}”" for field in fields)
        return gettext("(%(fields)s in the form)") % {"fields": shown} if fields else flags[0]

    return _FLAGS.sub(labels, message)
