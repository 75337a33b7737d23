"""The forms that edit pages and the index, and how their views answer."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memadmin.core import paths
from memadmin.core.errors import Invalid, Problem
from memadmin.core.markdown.links import find_links
from memadmin.models import Memory
from memadmin.pages.edit import ExpectedVersion, Saved
from memadmin.pages.queries import LinkMap, active_pages, case_twin
from memadmin.web.components import visible
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.upkeep.labels import secret_names
from memadmin.web.wording import staff_message

_NAMED_PAGES = 5


def _text_area(rows: int, **attributes: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "dir": "auto", **attributes})


class PathField(forms.CharField):
    def clean(self, value: Any) -> str:
        typed = super().clean(value)
        try:
            return paths.clean_path(typed if typed.startswith("/") else f"{paths.ROOT}/{typed}")
        except Invalid as problem:
            raise forms.ValidationError(staff_message(problem)) from None


class PageForm(forms.Form):
    path = PathField(label=_("Path"), widget=forms.TextInput({"class": "mono", "spellcheck": "false"}))
    text = forms.CharField(
        label=_("Markdown"), required=False, strip=False, widget=_text_area(26, **{"class": "page-editor"})
    )


class EditPageForm(PageForm):
    field_order = ("path", "update_links", "text")
    update_links = forms.BooleanField(
        label=_("If the path changes, update the links"), required=False, initial=True
    )

    def __init__(self, *args: Any, page: Memory, now: datetime, **options: Any) -> None:
        super().__init__(*args, **options)
        linking = [
            paths.relative_path(each.path) for each, _ in LinkMap(page.owner, now).backlinks(page.path).pages
        ]
        if linking:
            names = ", ".join(linking[:_NAMED_PAGES]) + (", …" if linking[_NAMED_PAGES:] else "")
            self.fields["update_links"].help_text = format_html(
                ngettext(
                    "{count} page links here: {names}", "{count} pages link here: {names}", len(linking)
                ),
                count=len(linking),
                names=visible(names),
            )
        elif not (self.is_bound or find_links(page.text)):
            del self.fields["update_links"]


class FactForm(forms.Form):
    text = forms.CharField(
        label=_("Fact"),
        help_text=_("The index holds its first 200 characters. The longer wording stays in its history."),
        widget=_text_area(4, autofocus=""),
    )


class LineForm(forms.Form):
    text = forms.CharField(
        label=_("Line"),
        help_text=_("Leave it empty to remove the line. The longer wording stays in the page's history."),
        required=False,
        strip=False,
        widget=_text_area(4, autofocus="", **{"class": "page-editor"}),
    )


class SectionForm(forms.Form):
    path = PathField(label=_("New page"), widget=forms.TextInput({"class": "mono", "spellcheck": "false"}))
    summary = forms.CharField(
        label=_("Summary"),
        help_text=_("It follows the link in the index. Say what would make an agent open the page."),
        required=False,
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
    )


class MoveToTopForm(forms.Form):
    heading = forms.CharField(
        label=_("Heading for the lines that have none"),
        help_text=_(
            "It keeps them apart from the moved section. Leave it empty to put the section below them."
        ),
        required=False,
        max_length=200,
    )


def expected_version(request: HttpRequest, page: Memory) -> ExpectedVersion:
    """A form carries the length of the text that it was filled from."""
    try:
        return ExpectedVersion(page, int(request.POST.get("length", len(page.text))))
    except ValueError:
        raise Invalid(gettext("The form is not valid. Open the page again.")) from None


def editor_response(
    request: HttpRequest,
    template: str,
    context: dict[str, Any],
    *,
    preview: Callable[[dict[str, Any]], dict[str, Any]],
    save: Callable[[dict[str, Any]], HttpResponse],
) -> HttpResponse:
    """Show `context["form"]` with the context that `preview` gives for it, or save it."""
    form: forms.Form = context["form"]
    status = 422 if form.errors else 200
    asked = request.POST.get("preview")
    if form.is_valid() and not asked:
        try:
            return save(form.cleaned_data)
        except Problem as problem:
            error_response(request, problem)
            status = problem.status
    values = {**form.initial, **getattr(form, "cleaned_data", {})}
    context = context | preview(values)
    if asked == "meters":
        return render(request, "staff/budgets/live_preview.html", context)
    return render(request, template, context, status=status)


def saved(request: HttpRequest, result: Saved, message: str, *, to: str, undo_to: str = "") -> HttpResponse:
    if result.operation is None:
        message = gettext("Nothing changed.")
    elif result.merged:
        message = gettext("Saved, and merged with a change that was made while you edited.")
    if count := len(result.relinked):
        message += (
            " "
            + ngettext("Links updated on %s other page.", "Links updated on %s other pages.", count) % count
        )
    page = result.memory
    if page.is_page and case_twin(active_pages(page.owner, page.written_at), page.path):
        message += " " + gettext(
            "Another page has this name in other capitals. Most laptops cannot hold both: rename one."
        )
    if result.redacted:
        message += " " + gettext("Redacted: %s.") % secret_names(result.redacted)
    return success_response(request, message, to=to, undo=result.operation, undo_to=undo_to)
