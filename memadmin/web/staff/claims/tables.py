"""The queue as a table, with each claim's risk labels. It costs the same few queries for any number of rows."""

from functools import cache, cached_property
from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote_plus
from uuid import UUID

from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.actors import Actor
from memadmin.core.markdown import frontmatter
from memadmin.core.risk import Risk
from memadmin.models import Memory, MemoryQuerySet
from memadmin.review.claims.bulk import ROW_CHARS, why_review_alone
from memadmin.review.claims.queue import reserved_by_others
from memadmin.review.sources.blocks import from_blocked
from memadmin.store.claim_impact import ClaimImpact, get_claim_impacts
from memadmin.store.supersede import RIVAL_FIELDS
from memadmin.web.components import badge, memory_text, number, source_badge, visible
from memadmin.web.staff.claims.filters import Filters
from memadmin.web.staff.tables import Column, KeysetTable

# Building a whole row, with its dozen dates, would take most of the page's time.
_FIELDS = (
    *RIVAL_FIELDS,
    *("kind", "restricted", "risk", "repeats", "subject"),
    *("source_type", "source_trusted", "source_sender", "source_domain", "source_ref", "written_at"),
    *("owner__name", "owner__external_id"),
)


class Reason(NamedTuple):
    label: Any
    sentence: Any
    tone: str
    icon: str


DISPUTED = Reason(
    _("Disputed"), _("The customer disputes it. It is hidden from agents until you decide."), "bad", "flag"
)
CHANGES_PAGE = Reason(
    _("Changes a page"), _("It changes a page that agents rely on."), "warn", "document-text"
)
OTHER_READERS = Reason(
    _("Other readers"),
    _(
        "It would end a memory that has other readers. Approved, it keeps its own: some may gain or lose the fact."
    ),
    "warn",
    "users",
)
FOR_RISK = {
    Risk.GIVES_ORDERS: Reason(
        _("Gives orders"), _("It came from outside, and gives the agent orders."), "bad", "megaphone"
    ),
    Risk.SENSITIVE: Reason(_("Sensitive"), _("It is about payment, identity or access."), "bad", "key"),
    Risk.CONTRADICTS: Reason(
        _("Contradicts"), _("It contradicts a confirmed fact."), "warn", "arrows-right-left"
    ),
    Risk.BAD_SOURCE: Reason(
        _("Rejected source"), _("Its source has been rejected before."), "warn", "hand-thumb-down"
    ),
}
RISK_CHOICES = [
    ("high", _("High risk")),
    ("low", _("Low risk")),
    *((str(flag.name).lower(), reason.label) for flag, reason in FOR_RISK.items()),
]
STOCK_REJECTIONS = [_("Not true"), _("Out of date"), _("Not worth keeping"), _("Looks planted")]


def reasons_for(impact: ClaimImpact) -> list[Reason]:
    return [*_reasons(impact.claim, impact.risk), *([OTHER_READERS] if impact.other_readers else [])]


def stored_reasons(row: Memory) -> list[Reason]:
    """By the flags that ranked it. A fact that was once a claim still has that claim's."""
    return _reasons(row, Risk(row.risk)) if row.queued else []


def _reasons(claim: Memory, risk: Risk) -> list[Reason]:
    words = {**FOR_RISK, Risk.CONTRADICTS: CHANGES_PAGE} if claim.is_page else FOR_RISK
    found = [reason for flag, reason in words.items() if flag & risk]
    return [DISPUTED, *found] if claim.restricted else found


def _page_gist(start: str) -> str:
    """A page's description or, with none, its first line of prose. The diff is in the focus view."""
    lines = [line for line in frontmatter.split(start)[1].split("\n") if line.strip()]
    prose = [line for line in lines if not line.startswith("#")] or lines or [gettext("An empty page")]
    return frontmatter.read(start).description or prose[0]


class ClaimTable(KeysetTable):
    pick = Column(_("Select"), css="pick", hide_label=True)
    claim = Column(_("Claim"), css="primary claim-text")
    risk = Column(_("Look out for"))
    owner = Column(_("Customer"), css="fit")
    source = Column(_("Source and age"), css="fit")
    decision = Column(_("Decision"), css="fit", hide_label=True)

    def __init__(
        self, request: HttpRequest, actor: Actor, rows: MemoryQuerySet, filters: Filters, total: int | None
    ) -> None:
        super().__init__(
            request,
            rows.select_related("owner").only(*_FIELDS).with_excerpts(),
            total=total,
            order=filters.selection.order,
            exclude=[] if actor.can_review else ["pick", "decision"],
        )
        self.actor, self.filters, self.now = actor, filters, actor.now()
        self.impact = get_claim_impacts(self.records, self.now)
        self.blocked, self.holders = from_blocked(self.records), reserved_by_others(actor, self.impact)
        # What rows have in common is translated, escaped and drawn once: cells are most of the page's time.
        self.base_url, self.query = reverse("claims"), escape(filters.query)
        self.select_label, self.now_label = escape(gettext("Select")), escape(gettext("Now:"))
        self.approve_label, self.reject_label = escape(gettext("Approve")), escape(gettext("Reject"))
        self.review_label = escape(gettext("Review"))
        self.reason_badges: dict[object, list[SafeString]] = {}
        self.badge, self.source_badge, self.filter_url = (
            cache(badge),
            cache(source_badge),
            cache(self._filter_url),
        )

    @cached_property
    def replaced_text(self) -> dict[UUID, str]:
        ids = [row.pk for each in self.impact.values() if not each.claim.path for row in each.replaced[:1]]
        return dict(Memory.objects.filter(pk__in=ids).values_list("pk", "text"))

    @cached_property
    def row_form(self) -> str:
        """The start of each row's form, which is a bulk decision on one claim."""
        return format_html(
            '<form class="row-decision" method="post" action="{}" hx-boost="true">'
            '<input type="hidden" name="csrfmiddlewaretoken" value="{}"><input type="hidden" name="next" value="{}">',
            self.filters.url("claims_bulk"),
            get_token(self.request),
            self.request.get_full_path(),
        )

    def render_pick(self, record: Memory) -> str:
        return SafeString(
            f'<input type="checkbox" name="claim" form="bulk" value="{record.pk}:{self.impact[record.pk].stamp}" '
            f'aria-label="{self.select_label}" aria-describedby="c{record.pk.hex}">'
        )

    def render_claim(self, record: Any) -> str:
        words: str = memory_text(
            _page_gist(record.excerpt) if record.path else record.excerpt, limit=ROW_CHARS
        )
        if heading := record.path or record.subject:
            words = f'<span class="subject">{visible(heading)}</span>{words}'
        replaced = self.impact[record.pk].replaced
        if was := self.replaced_text.get(replaced[0].pk) if replaced else None:
            words = f'{words}<span class="claim-was">{self.now_label} {memory_text(was, limit=120)}</span>'
        url = f"{self.base_url}{record.pk}/{self.query}"
        return SafeString(f'<a class="plain" id="c{record.pk.hex}" href="{url}">{words}</a>')

    def render_risk(self, record: Memory) -> str:
        impact = self.impact[record.pk]
        alike = (impact.risk, record.is_page, record.restricted, bool(impact.other_readers))
        if alike not in self.reason_badges:
            self.reason_badges[alike] = [badge(why.label, why.tone, why.icon) for why in reasons_for(impact)]
        marks = self.reason_badges[alike].copy()
        if record.pk in self.blocked:
            marks.append(self.badge(gettext("Blocked source"), "bad", "no-symbol"))
        if impact.rivals:
            marks.append(self.badge(gettext("Has a rival")))
        if record.repeats:
            marks.append(self.badge(gettext("Said %s times") % number(record.repeats + 1)))
        if holder := self.holders.get(record.pk):
            marks.append(self.badge(gettext("With %s") % holder, "info", "user"))
        return SafeString(f'<span class="claim-flags">{"".join(marks)}</span>' if marks else "")

    def render_owner(self, record: Memory) -> str:
        url, name = self.filter_url("owner") + str(record.owner_id), visible(record.owner.display_name)
        return SafeString(f'<a class="plain claim-owner truncate" href="{url}">{name}</a>')

    def render_source(self, record: Memory) -> str:
        name = record.source_sender or record.source_ref
        url = self.filter_url("source") + quote_plus(name or record.source_type)
        kind = self.source_badge(record.source_type, record.source_trusted)
        sender = f'<span class="claim-sender truncate">{visible(name)}</span>' if name else ""
        return SafeString(
            f'<a class="plain claim-source" href="{url}" title="{escape(name)}">'
            f"{kind} {self.when(record.written_at)}{sender}</a>"
        )

    def render_decision(self, record: Any) -> str:
        impact, about = self.impact[record.pk], f'aria-describedby="c{record.pk.hex}"'
        if not why_review_alone(impact, record.excerpt, is_blocked=record.pk in self.blocked):
            first = (
                f'<button class="button small" name="decision" value="approve" {about}>'
                f"{self.approve_label}</button>"
            )
        else:
            url = f"{self.base_url}{record.pk}/{self.query}"
            first = f'<a class="button small quiet" href="{url}" {about}>{self.review_label}</a>'
        return SafeString(
            f'{self.row_form}<input type="hidden" name="claim" value="{record.pk}:{impact.stamp}">{first}'
            f'<button class="button small danger" name="decision" value="reject" {about}>'
            f"{self.reject_label}</button></form>"
        )

    def _filter_url(self, name: str) -> str:
        """This list's address, escaped, ready for the value of one more filter."""
        others = self.filters.query_with(**{name: None})
        return escape(f"{self.base_url}{others}{'&' if others else '?'}{name}=")
