"""An import's options as a form, and its messages in that form's words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.core.enums import Mode
from memadmin.core.errors import Invalid, TooLarge
from memadmin.transfer.formats.columns import NAMES
from memadmin.transfer.records import NO_COLUMN, Options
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


def _column_field(label: Any) -> forms.CharField:
    """Its choices are the file's columns, which are known only once it has been read."""
    return forms.CharField(label=label, required=False, strip=False, widget=forms.Select)


class ChoicesForm(forms.Form):
    """An import's options, on the upload and again on its preview."""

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
    audience = forms.CharField(
        label=_("Only for these agents"),
        help_text=_("Their names, with commas between. Left empty, every agent may read it."),
        required=False,
    )
    internal = forms.BooleanField(
        label=_("Internal"), help_text=_("Keep it off the customers’ portal."), required=False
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
    store = forms.CharField(
        label=_("Store"),
        help_text=_("A name for where this comes from. A later export under that name updates its rows."),
        max_length=64,
        required=False,
    )
    sync = forms.BooleanField(
        label=_("Retract what the store no longer has"),
        help_text=_("For a whole, later export. The preview lists what would go."),
        required=False,
    )
    whole = forms.BooleanField(
        label=_("The export is whole"),
        help_text=_("You have checked that nothing is missing, although its size suggests so."),
        required=False,
    )
    owner_column = _column_field(_("Customer column"))
    text_column = _column_field(_("Text column"))
    subject_column = _column_field(_("Subject column"))
    date_column = _column_field(_("Date column"))
    status_column = _column_field(_("Status column"))
    expiry_column = _column_field(_("Expiry column"))
    id_column = _column_field(_("Id column"))

    def column_fields(
        self, columns: Sequence[str], mapping: Mapping[str, list[str]] | None
    ) -> Iterator[forms.BoundField]:
        """A drop-down for each part that the format has. With no `mapping`, the file could not be read."""
        for part in NAMES if mapping is None else mapping:
            field = self[f"{part}_column"]
            automatic = gettext("Automatic")
            if mapping is not None and not field.value():
                automatic = gettext("%s (automatic)") % (", ".join(mapping[part]) or gettext("None"))
            none = [] if part == "text" else [(NO_COLUMN, gettext("None"))]
            field.field.widget.choices = [("", automatic), *none, *((name, name) for name in columns)]
            yield field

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
