"""The small pieces that every screen shares. Functions, not templates: a table calls them for each cell."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import cache, lru_cache, partial
from html import escape
from typing import Any

from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language, gettext, gettext_lazy, ngettext
from django.utils.translation import gettext as _
from heroicons.templatetags.heroicons import heroicon_micro

from memadmin.core.audiences import Addressed
from memadmin.core.text import scan
from memadmin.core.text.invisible import UNSEEN
from memadmin.web.wording import source_type_name

NEARLY_FULL = 0.8
_DAY = 86_400
# White space other than one blank.
_GAPS = re.compile(r"[ \t\r\n]{2,}|[\t\r\n]")

# For each status: its word, its tone and its icon.
STATUSES = {
    "active": (gettext_lazy("Active"), "good", "check-circle"),
    "claimed": (gettext_lazy("Claimed"), "warn", "question-mark-circle"),
    "superseded": (gettext_lazy("Superseded"), "neutral", "arrow-right-circle"),
    "rejected": (gettext_lazy("Rejected"), "bad", "x-circle"),
    "retracted": (gettext_lazy("Retracted"), "neutral", "minus-circle"),
    "expired": (gettext_lazy("Expired"), "neutral", "clock"),
}
SOURCE_ICONS = {"email": "envelope", "web": "globe-alt", "upload": "paper-clip", "agent": "cpu-chip"}


@cache
def icon(name: str) -> SafeString:
    return mark_safe(heroicon_micro(name, size=16, **{"class": "icon"}))


def badge(label: object, tone: str = "neutral", icon_name: str = "") -> SafeString:
    return format_html(
        '<span class="badge {}">{}{}</span>', tone, icon(icon_name) if icon_name else "", label
    )


def status_badge(status: str) -> SafeString:
    return _status_badge(status, get_language())


# Badges are cached for each language: without that, a list of 50 memories takes 14% more CPU time.
@cache
def _status_badge(status: str, language: str) -> SafeString:
    return badge(*STATUSES[status])


def source_badge(row: Any, trusted: bool | None = None) -> SafeString:
    """For a row with `source_type` and `source_trusted`, or for a type and whether it is trusted."""
    source_type, trusted = (row, trusted) if isinstance(row, str) else (row.source_type, row.source_trusted)
    shown = _source_badge(source_type, bool(trusted), get_language())
    # Read from the instance, so that a list which has not loaded the column takes no query for each row.
    if getattr(row, "__dict__", {}).get("accepted_by"):
        return format_html("{} {}", shown, badge(str(_("Accepted by a triage rule")), "info", "bolt"))
    return shown


@lru_cache(maxsize=256)
def _source_badge(source_type: str, trusted: bool, language: str) -> SafeString:
    trust = _("trusted source") if trusted else _("untrusted source")
    return format_html(
        '<span class="badge source {}" title="{}">{}{}<span class="visually-hidden">, {}</span></span>',
        "trusted" if trusted else "untrusted",
        trust,
        icon("shield-check" if trusted else SOURCE_ICONS.get(source_type, "arrow-down-tray")),
        source_type_name(source_type),
        trust,
    )


def _marker(match: re.Match[str]) -> str:
    name = unicodedata.name(match[0], "control character").capitalize()
    return f'<span class="invisible-char" title="{name}">U+{ord(match[0]):04X}</span>'


def visible(text: object) -> SafeString:
    """Escaped text, with each invisible or direction-changing character replaced by its code point."""
    escaped = scan.piecewise(escape, str(text))
    is_plain = escaped.isascii() and escaped.isprintable()
    return SafeString(escaped if is_plain else scan.sub(UNSEEN, _marker, escaped))


def memory_text(text: str, style: str = "", limit: int | None = None) -> SafeString:
    if limit is not None:
        excerpt = _GAPS.sub(" ", text[: limit * 4]).strip(" ")
        is_cut = len(excerpt) > limit or len(text) > limit * 4
        text = excerpt[:limit].rstrip(" ") + ("…" if is_cut else "")
    return SafeString(
        f'<span class="memory-text {escape(style)}" dir="auto" hx-disable>{visible(text)}</span>'
    )


def number(value: int) -> str:
    return f"{value:,}"


def duration(seconds: float) -> str:
    minutes, hours, days = int(seconds // 60), int(seconds // 3600), int(seconds // 86400)
    if minutes < 1:
        return _("under a minute")
    if hours < 1:
        return ngettext("%d minute", "%d minutes", minutes) % minutes
    if days < 1:
        return ngettext("%d hour", "%d hours", hours) % hours
    if days < 90:
        return ngettext("%d day", "%d days", days) % days
    if days < 730:
        months = round(days * 12 / 365)
        return ngettext("%d month", "%d months", months) % months
    return ngettext("%d year", "%d years", days // 365) % (days // 365)


def age(moment: datetime) -> str:
    return duration((timezone.now() - moment).total_seconds())


def when(moment: datetime | None) -> SafeString:
    """A relative time, with the exact one in the viewer's zone as its title."""
    return when_for_column()(moment)


def when_for_column() -> Callable[[datetime | None], SafeString]:
    """Looking up the clock, the language and the zone takes as long as drawing a cell."""
    return partial(_when, timezone.now(), get_language(), timezone.get_current_timezone())


def _when(now: datetime, language: str, zone: tzinfo, moment: datetime | None) -> SafeString:
    if not moment:
        return mark_safe('<span class="muted">—</span>')
    seconds = (now - moment).total_seconds()
    unit = _DAY if abs(seconds) >= _DAY else 60
    words, local = _relative(int(seconds / unit) * unit, language), moment.astimezone(zone)
    exact = local.isoformat(timespec="seconds")
    title = f"{exact[:10]} {exact[11:19]} {local.tzname()}"
    return SafeString(f'<time datetime="{exact}" title="{title}">{words}</time>')


@lru_cache(maxsize=2_000)
def _relative(seconds_ago: int, language: str) -> str:
    relative = _("%s ago") if seconds_ago > 0 else _("in %s")
    return escape(relative % duration(abs(seconds_ago)) if seconds_ago else _("just now"))


def meter(value: float, limit: float, label: object = "") -> SafeString:
    share = value / limit if limit else 0
    tone = "bad" if share > 1 else "warn" if share >= NEARLY_FULL else "info"
    # Rounding must never show a load that is over as one that just fits.
    percent = max(round(share * 100), 101) if share > 1 else round(share * 100)
    return format_html(
        '<div class="meter-row {}"><svg class="meter" role="img" aria-label="{}">'
        '<rect width="{}%" height="100%" rx="3"/></svg><span>{}%</span></div>',
        tone,
        label or _("%(value)s of %(limit)s") % {"value": f"{value:,.0f}", "limit": f"{limit:,.0f}"},
        f"{min(share, 1) * 100:.1f}",
        number(percent),
    )


def avatar(name: object) -> SafeString:
    initials = "".join(word[0] for word in re.findall(r"[^\W_]+", str(name).partition("@")[0])[:2])
    return format_html('<span class="avatar" aria-hidden="true">{}</span>', initials.upper())


def link(url: str, label: object, css: str = "plain") -> SafeString:
    return format_html('<a class="{}" href="{}">{}</a>', css, url, label)


def figure(value: int, tone: str = "") -> SafeString:
    """A count in a table: muted when it is zero, and in its tone otherwise."""
    css = "muted" if not value else f"toned strong {tone}" if tone else ""
    return format_html('<span class="{}">{}</span>', css, number(value))


def reader_badges(row: Addressed, always: bool = False) -> SafeString:
    """Who may read it. Without `always`, nothing for a row that everyone may read."""
    names = row.audience or ()
    listed = ", ".join(names) if len(names) <= 2 else gettext("%d agents") % len(names)
    badges = (
        badge(gettext("Only %s") % listed, "info", "users")
        if names
        else always and badge(gettext("All agents")),
        row.internal and badge(gettext("Internal"), "info", "eye-slash"),
    )
    return format_html_join("", " {}", ((each,) for each in badges if each))
