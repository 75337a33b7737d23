"""The shared components and diffs, for templates."""

from collections.abc import Iterable
from html import escape
from typing import Any

from django import template
from django.forms import BaseForm, BoundField
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.text import diffs
from memadmin.web import assets, components, wording
from memadmin.web.components import reader_badges, visible
from memadmin.web.responses import as_notice

register = template.Library()
ROLE_NAMES = {
    "admin": _("Admin"),
    "reviewer": _("Reviewer"),
    "auditor": _("Auditor"),
    "privacy": _("Privacy officer"),
}
MAX_ROWS = 2_000


@register.simple_tag(takes_context=True)
def dashboard_href(context: template.Context, route: str, *args: object) -> str:
    """The `href` of a link to a screen that is closed to a privacy officer, who gets only its words."""
    if context["request"].actor.is_privacy_officer:
        return ""
    return format_html('href="{}"', reverse(route, args=args))


register.simple_tag(assets.asset_url)
register.simple_tag(components.avatar)
register.simple_tag(components.badge)
register.simple_tag(components.figure)
register.simple_tag(components.icon, name="icon")
register.simple_tag(components.memory_text)
register.simple_tag(components.meter)
register.simple_tag(components.source_badge)
register.simple_tag(components.status_badge)
register.simple_tag(components.when)
register.filter(components.age)
register.filter(components.duration)
register.filter(components.number)
register.filter(components.visible)
register.filter(wording.source_type_name)
register.filter(wording.staff_message)
register.filter(as_notice)


@register.filter
def role_name(role: str) -> str:
    return str(ROLE_NAMES.get(role, role))


@register.inclusion_tag("components/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    return {"field": bound}


@register.inclusion_tag("components/form.html")
def fields(form: BaseForm) -> dict[str, Any]:
    return {"form": form}


@register.simple_tag
def select(bound: BoundField) -> SafeString:
    """A filter bar's drop-down. With Django's widget, a list of memories takes 16% more CPU time."""
    chosen = str(bound.value() or "")
    options = (
        f'<option value="{escape(str(value))}"{" selected" * (str(value) == chosen)}>{escape(str(label))}</option>'
        for value, label in bound.field.choices  # type: ignore[attr-defined]
    )
    return format_html(
        '<select id="{}" name="{}" aria-label="{}">{}</select>',
        bound.auto_id,
        bound.html_name,
        bound.label,
        SafeString("".join(options)),
    )


@register.inclusion_tag("components/table.html")
def table(rows: Any, label: str) -> dict[str, Any]:
    return {"table": rows, "label": label}


@register.simple_block_tag
def empty_state(content: SafeString, title: str, icon: str = "inbox") -> SafeString:
    return format_html(
        '<div class="empty">{}<p class="empty-title">{}</p>{}</div>', components.icon(icon), title, content
    )


@register.simple_tag
def tab(url: str, label: str, current: object = False, count: int | None = None) -> SafeString:
    """One link of a `.tabs` or `.segments` strip. With no address it is left out."""
    if not url:
        return SafeString()
    return format_html(
        '<a href="{}"{}>{}{}</a>',
        url,
        SafeString(' aria-current="page"' if current else ""),
        label,
        format_html(' <span class="num muted">{}</span>', components.number(count)) if count else "",
    )


@register.filter
def equals(value: object, other: object) -> bool:
    return value == other


@register.simple_tag
def word_diff(old: str, new: str, side: str = "new") -> SafeString:
    """One side of a pair of short texts, "old" or "new", with the words that differ marked."""
    diff = diffs.word_diff(old, new)
    return mark_safe(_spans(diff.old, "del") if side == "old" else _spans(diff.new, "ins"))


@register.inclusion_tag("diffs/lines.html")
def line_diff(
    old: str, new: str, context: int | None = diffs.CONTEXT_LINES, max_rows: int | None = MAX_ROWS
) -> dict[str, object]:
    """A table of the changed lines. `context=None` keeps every line, and `max_rows=None` never cuts."""
    diff = diffs.line_diff(old, new, context=context, max_rows=max_rows)
    # A loop in the template would take ten times as long on a long page.
    return {"diff": diff, "rows": mark_safe("".join(map(_row, diff.rows))), "is_same": old == new}


def _spans(spans: Iterable[diffs.Span], tag: str) -> str:
    return "".join(
        f'<{tag} class="diff-word">{visible(text)}</{tag}>' if changed else visible(text)
        for text, changed in spans
    )


def _row(row: diffs.Row) -> str:
    gap = sign = ""
    if row.skipped:
        label = ngettext("%d unchanged line", "%d unchanged lines", row.skipped) % row.skipped
        gap = f'<tr class="diff-gap"><td colspan="4">{escape(label)}</td></tr>'
    if row.change != "same":
        mark, name = ("+", gettext("Added")) if row.change == "added" else ("−", gettext("Removed"))
        sign = f'<span role="img" aria-label="{escape(name)}">{mark}</span>'
    text = _spans(row.spans, "del" if row.change == "removed" else "ins")
    return (
        f'{gap}<tr class="diff-{row.change}"><td class="diff-number">{row.old_number or ""}</td>'
        f'<td class="diff-number">{row.new_number or ""}</td><td class="diff-sign">{sign}</td>'
        f'<td class="diff-text">{text}</td></tr>'
    )


register.simple_tag(reader_badges)
