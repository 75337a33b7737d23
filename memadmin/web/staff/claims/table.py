"""The queue as a table. It costs the same few queries for one row as for a page of them."""

from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.actors import Actor
from memadmin.models.memories import Memory
from memadmin.models.review import Reservation
from memadmin.review.excerpts import with_excerpts
from memadmin.review.stakes import stakes_of_each
from memadmin.web.components import badge, link, memory_text, number, source_badge, visible, when
from memadmin.web.staff.claims.reasons import reasons_for
from memadmin.web.staff.claims.selection import Filters
from memadmin.web.staff.tables import Column, KeysetTable

EXCERPT_CHARS = 240
# Building a whole row, with its dozen dates, would take most of the page's time.
_FIELDS = (
    *("owner", "chain", "slot", "replaces", "status", "restricted", "risk", "repeats", "subject", "path"),
    *("source_type", "source_trusted", "source_sender", "source_ref", "written_at"),
    *("owner__name", "owner__external_id"),
)


class ClaimTable(KeysetTable):
    pick = Column(_("Select"), css="pick", hide_label=True)
    claim = Column(_("Claim"), css="primary claim-text")
    risk = Column(_("Look out for"))
    owner = Column(_("Owner"), css="fit")
    source = Column(_("Source"), css="fit")
    arrived = Column(_("Arrived"), css="fit")

    def __init__(
        self, request: HttpRequest, actor: Actor, rows: QuerySet[Memory], filters: Filters, total: int | None
    ) -> None:
        super().__init__(
            request,
            with_excerpts(rows.select_related("owner").only(*_FIELDS)),
            total=total,
            order=filters.selection.order,
            exclude=[] if actor.can_review else ["pick"],
        )
        self.actor, self.filters, self.now = actor, filters, actor.now()
        self.stakes = stakes_of_each(self.records, self.now)
        self.base_url, self.query = reverse("claims"), filters.query
        self.select_label = gettext("Select")

    @cached_property
    def replaced_text(self) -> dict[UUID, str]:
        ids = [pk for each in self.stakes.values() if not each.claim.path for pk in each.replaced_ids[:1]]
        return dict(Memory.objects.filter(pk__in=ids).values_list("pk", "text"))

    @cached_property
    def holders(self) -> dict[UUID, Reservation]:
        held = Reservation.objects.filter(memory__in=list(self.stakes), until__gt=self.now)
        return {each.pk: each for each in held.select_related("staff")}

    def render_pick(self, record: Memory) -> str:
        return format_html(
            '<input type="checkbox" name="claim" form="bulk" value="{}:{}" aria-label="{}" aria-describedby="c{}">',
            record.pk,
            self.stakes[record.pk].stamp,
            self.select_label,
            record.pk.hex,
        )

    def render_claim(self, record: Any) -> str:
        replaced = self.stakes[record.pk].replaced_ids
        was = self.replaced_text.get(replaced[0]) if replaced else None
        heading = record.path or record.subject
        return format_html(
            '<a class="plain" id="c{}" href="{}{}/{}">{}{}{}</a>',
            record.pk.hex,
            self.base_url,
            record.pk,
            self.query,
            format_html('<span class="subject">{}</span>', visible(heading)) if heading else "",
            memory_text(record.excerpt, limit=EXCERPT_CHARS),
            format_html('<span class="claim-was">{} {}</span>', gettext("Now:"), memory_text(was, limit=120))
            if was
            else "",
        )

    def render_risk(self, record: Memory) -> str:
        stakes = self.stakes[record.pk]
        marks = [badge(reason.label, reason.tone, reason.icon) for reason in reasons_for(stakes)]
        if stakes.rival_ids:
            marks.append(badge(gettext("Has a rival")))
        if record.repeats:
            marks.append(badge(gettext("Said %s times") % number(record.repeats + 1)))
        held = self.holders.get(record.pk)
        if held and (held.handed_by_id or held.staff_id != self.actor.staff_id):
            marks.append(badge(gettext("With %s") % held.staff, "info", "user"))
        return mark_safe(f'<span class="claim-flags">{"".join(marks)}</span>' if marks else "")

    def render_owner(self, record: Memory) -> str:
        narrowed = self.base_url + self.filters.query_with(owner=record.owner_id)
        return link(narrowed, visible(record.owner.display_name), "plain claim-owner truncate")

    def render_source(self, record: Memory) -> str:
        name = record.source_sender or record.source_ref
        narrowed = self.base_url + self.filters.query_with(source=name or record.source_type)
        sender = format_html('<span class="claim-sender truncate">{}</span>', visible(name)) if name else ""
        return link(narrowed, format_html("{}{}", source_badge(record), sender), "plain claim-source")

    def render_arrived(self, record: Memory) -> str:
        return when(record.written_at)
