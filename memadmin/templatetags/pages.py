"""Small pieces of the Pages and Budgets screens."""

from django import template
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from memadmin.core import paths
from memadmin.web.components import visible

register = template.Library()

# A row for each line is too much for a browser beyond this.
_NUMBERED_LINES = 20_000

register.filter(paths.relative_path)


@register.filter
def unit_name(unit: str) -> str:
    return _("bytes") if unit == "bytes" else _("UTF-16 units")


@register.filter
def other_unit_name(unit: str) -> str:
    return unit_name("utf16" if unit == "bytes" else "bytes")


@register.filter
def utf8_size(text: str) -> int:
    return len(text.encode())


@register.filter
def numbered(text: str) -> SafeString:
    """The items of an ordered list, one for each line of a text."""
    lines = visible(text).replace("\r\n", "\n").removesuffix("\n").split("\n", _NUMBERED_LINES)
    return mark_safe("".join(f'<li id="L{n}" dir="auto">{line}</li>' for n, line in enumerate(lines, 1)))
