"""Shows how two texts differ."""

from collections.abc import Iterable
from html import escape

from django import template
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext, ngettext

from memadmin.core import diffs
from memadmin.web.components import visible

register = template.Library()

MAX_ROWS = 2_000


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
