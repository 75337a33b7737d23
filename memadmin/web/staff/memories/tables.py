"""The tables of memories: one owner's, and those of a source, a run or a search, which span owners."""

from functools import cache
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.enums import LIVE_STATUSES, Kind
from memadmin.core.markdown import frontmatter
from memadmin.models import Memory, MemoryQuerySet
from memadmin.web.components import (
    badge,
    link,
    memory_text,
    reader_badges,
    source_badge,
    status_badge,
    visible,
)
from memadmin.web.staff.tables import Column, KeysetTable

EXCERPT = 240
_ANY = UUID(int=0)
SHOWN_FIELDS = (
    *("audience", "internal"),
    *("kind", "subject", "path", "status", "expires_at", "pinned", "restricted", "outdated_by", "written_at"),
    *(
        "source_type",
        "source_trusted",
        "accepted_by",
        "source_sender",
        "source_ref",
        "written_by__name",
        "written_by__email",
    ),
)
KINDS = {Kind.SEMANTIC: _("Fact"), Kind.EPISODIC: _("Episode"), Kind.WORKING: _("Working note")}


def kind_name(memory: Memory) -> str:
    return gettext("Page") if memory.is_page else str(KINDS[Kind(memory.kind)])


def memory_link(memory: Memory, excerpt: str, url: str = "") -> SafeString:
    """A memory's own words, under its subject or path, as a link to its page."""
    label = visible(memory.path or memory.subject)
    if memory.kind != Kind.SEMANTIC:
        label = format_html("{} · {}", kind_name(memory), label) if label else visible(kind_name(memory))
    heading = f'<span class="subject">{label}</span>' if label else ""
    if memory.is_page:
        gist = frontmatter.read(excerpt).description or frontmatter.split(excerpt)[1].lstrip("# \r\n")
        words = memory_text(gist, limit=EXCERPT // 2)
    else:
        words = memory_text(excerpt, limit=EXCERPT)
    url = url or reverse("memory", args=[memory.pk])
    return SafeString(f'<a class="plain memory-link" href="{url}">{heading}{words}</a>')


def flags(memory: Memory) -> SafeString:
    if not (
        memory.pinned or memory.outdated_by_id or memory.restricted or memory.audience or memory.internal
    ):
        return SafeString()
    badges = (
        memory.pinned and badge(gettext("Pinned"), "info", "bookmark"),
        memory.outdated_by_id and badge(gettext("Possibly outdated"), "warn", "clock"),
        memory.restricted and badge(gettext("Disputed"), "bad", "lock-closed"),
    )
    return format_html_join("", " {}", ((each,) for each in badges if each)) + reader_badges(memory)


class MemoryTable(KeysetTable):
    default_sort = "-written"

    memory = Column(_("Memory"), sort=("subject", "path"), css="primary")
    owner = Column(_("Customer"), css="owner-name")
    status = Column(_("Status"), sort=("status", "written_at"), css="fit")
    source = Column(_("Source"), sort=("source_type", "written_at"))
    written = Column(_("Written"), sort="written_at", descending_first=True, css="fit")

    def __init__(self, request: HttpRequest, rows: MemoryQuerySet, **options: Any) -> None:
        rows = rows.with_excerpts().select_related("written_by")
        if "owner" in options.get("exclude", ()):
            rows = rows.only(*SHOWN_FIELDS)
        else:
            rows = rows.select_related("owner").only(*SHOWN_FIELDS, "owner__name", "owner__external_id")
        super().__init__(request, rows, **options)
        self.memory_url = reverse("memory", args=[_ANY]).replace(str(_ANY), "{}").format
        self.now = timezone.now()
        self.status_badge, self.source_badge = cache(status_badge), cache(source_badge)

    def attributes(self, record: Memory) -> dict[str, str]:
        return {} if self._status(record) in LIVE_STATUSES else {"class": "ended"}

    def _status(self, record: Memory) -> str:
        return getattr(record, "status_then", None) or record.status_as_of(self.now)

    def render_memory(self, record: Any) -> SafeString:
        return memory_link(record, record.excerpt, self.memory_url(record.pk))

    def render_owner(self, record: Memory) -> SafeString:
        return link(
            reverse("owner", args=[record.owner_id]), visible(record.owner.display_name), "plain wraps"
        )

    def render_status(self, record: Memory) -> SafeString:
        # Only the status is worked out for a past day, so today's marks would mislead there.
        is_marked = not hasattr(record, "status_then")
        status = self.status_badge(self._status(record))
        return status + flags(record) if is_marked else status

    def render_source(self, record: Memory) -> SafeString:
        name = visible(record.source_sender or record.source_ref or record.written_by or "")
        kind = self.source_badge(record.source_type, record.source_trusted)
        if record.accepted_by:
            kind = source_badge(record)
        return SafeString(f'<span class="origin">{kind}<span class="muted truncate">{name}</span></span>')

    def render_written(self, record: Memory) -> SafeString:
        return self.when(record.written_at)
