"""The list of owners, and one owner's memories and timeline."""

from datetime import timedelta
from functools import cached_property
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timezone import localdate
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.models import Owner
from memadmin.review.memories.history import events, owner_transitions
from memadmin.review.owners import find_owners, memories_of, status_counts, view_owner
from memadmin.review.questions import count_questions
from memadmin.web.components import STATUSES, avatar, badge, figure, meter, visible
from memadmin.web.pagination import choice_links, paginate
from memadmin.web.staff.decorators import lookup_view
from memadmin.web.staff.memories.filters import narrowed
from memadmin.web.staff.memories.tables import MemoryTable
from memadmin.web.staff.tables import Column, KeysetTable

GROUPS = {
    "": _("All"),
    "waiting": _("Claims waiting"),
    "over": _("Over budget"),
    "hidden": _("Paused or held"),
}


class OwnerTable(KeysetTable):
    default_sort = "-changed"

    owner = Column(_("Customer"), sort=("name", "external_id"), css="primary")
    active = Column(_("Active"), sort="active_count", descending_first=True, css="num")
    claimed = Column(_("Claimed"), sort="claimed_count", descending_first=True, css="num")
    rejected = Column(_("Rejected"), sort="rejected_count", descending_first=True, css="num")
    earlier = Column(_("Earlier"), css="num")
    load = Column(_("Index budget"), sort="load", descending_first=True, css="load")
    changed = Column(_("Changed"), sort="changed_at", descending_first=True, css="fit")

    @cached_property
    def counts(self) -> dict[UUID, dict[str, int]]:
        return status_counts(self.records, timezone.now())

    def render_owner(self, record: Owner) -> SafeString:
        state = gettext("Paused") if record.paused_at else gettext("Held") if record.held_at else ""
        return format_html(
            '<a class="plain owner-link" href="{}">{}<span><span class="strong">{}</span> {}'
            '<span class="subject">{}</span></span></a>',
            reverse("owner", args=[record.pk]),
            avatar(record.display_name),
            visible(record.display_name),
            badge(state, "warn", "pause-circle") if state else "",
            visible(" · ".join(filter(None, (record.name and record.external_id, record.email)))),
        )

    def render_active(self, record: Owner) -> SafeString:
        return figure(self.counts[record.pk]["active"])

    def render_claimed(self, record: Owner) -> SafeString:
        return figure(self.counts[record.pk]["claimed"], "warn")

    def render_rejected(self, record: Owner) -> SafeString:
        return figure(self.counts[record.pk]["rejected"])

    def render_earlier(self, record: Owner) -> SafeString:
        return figure(
            sum(self.counts[record.pk][status] for status in ("superseded", "retracted", "expired"))
        )

    def render_load(self, record: Owner) -> SafeString:
        lines = {"loaded": record.lines_loaded, "total": record.lines_total}
        return meter(record.load, 1, gettext("%(loaded)d of %(total)d lines load") % lines)

    def render_changed(self, record: Owner) -> SafeString:
        return self.when(record.changed_at)


@lookup_view
@require_safe
def owners(request: HttpRequest, actor: Actor) -> HttpResponse:
    words, group = request.GET.get("q", "").strip(), request.GET.get("show", "")
    context = {
        "table": OwnerTable(request, find_owners(actor, words, group)),
        "groups": choice_links(request, "show", GROUPS),
        "words": words,
        "group": group,
    }
    return render(request, "staff/owners/list.html", context)


@lookup_view
@require_safe
def owner(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, now = view_owner(actor, owner_id), actor.now()
    rows, chosen, form = narrowed(request.GET, memories_of(actor, owner), now)
    # The stored counts are of all memories today, so they are shown only when nothing else narrows the list.
    counts = {} if chosen.keys() - {"status"} else status_counts([owner], now)[owner.pk]
    if counts:
        counts[""] = sum(counts.values())
    statuses = {"": _("All")} | {status: look[0] for status, look in STATUSES.items()}
    kept_days = current_policy().history_days
    total = counts.get(chosen.get("status", "")) if counts else rows.count()
    context = {
        "owner": owner,
        "tab": "memories",
        "question_count": count_questions(actor, owner),
        "filters": form,
        "chosen": chosen,
        "statuses": choice_links(request, "status", statuses, counts),
        "table": MemoryTable(request, rows, total=total, exclude=["owner"]),
        "kept_days": kept_days,
        "beyond_history": "as_of" in chosen and chosen["as_of"] < localdate(now - timedelta(days=kept_days)),
    }
    return render(request, "staff/owners/memories.html", context)


@lookup_view
@require_safe
def timeline(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner = view_owner(actor, owner_id)
    page = paginate(request, owner_transitions(actor, owner), ["-at"])
    context = {
        "owner": owner,
        "tab": "timeline",
        "page": page,
        "events": events(page.rows),
        "kept_days": current_policy().history_days,
    }
    return render(request, "staff/owners/timeline.html", context)
