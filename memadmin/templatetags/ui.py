"""The shared components, for templates."""

from html import escape
from typing import Any

from django import template
from django.forms import BaseForm, BoundField
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from memadmin.web import assets, components, replies

register = template.Library()

ROLE_NAMES = {"admin": _("Admin"), "reviewer": _("Reviewer"), "auditor": _("Auditor")}

register.simple_tag(assets.asset_url)
register.simple_tag(components.address)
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
register.filter(replies.as_notice)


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
    """A filter bar's drop-down. Django's widget would render two templates for each option."""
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
