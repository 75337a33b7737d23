"""The tables of the Requests screen."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memadmin.core.enums import ActorKind
from memadmin.models import OPEN, Erasure, ErasureScope, HoldReason, Staff, Stage
from memadmin.review.nav_counts import DUE_SOON
from memadmin.web.components import badge, link, number, visible, when
from memadmin.web.staff.tables import Column, KeysetTable

HOLD_REASONS: dict[str, object] = {
    HoldReason.IDENTITY: gettext_lazy("Their identity is not yet verified"),
    HoldReason.LEGAL_DUTY: gettext_lazy("The law requires us to keep it"),
    HoldReason.LEGAL_CLAIM: gettext_lazy("It is needed for a legal claim"),
    HoldReason.OTHER: gettext_lazy("Another reason, given in the note"),
}
SCOPES: dict[str, object] = {
    ErasureScope.OWNER: gettext_lazy("A whole customer"),
    ErasureScope.MEMORY: gettext_lazy("Chosen memories"),
    ErasureScope.RULE_LINE: gettext_lazy("A line of a shared playbook"),
}
_STAGES: dict[str, tuple[object, str, str]] = {
    Stage.REQUESTED: (gettext_lazy("Open"), "info", "inbox"),
    Stage.HELD: (gettext_lazy("Held"), "neutral", "lock-closed"),
    Stage.CLEARING: (gettext_lazy("Clearing the disk"), "warn", "clock"),
    Stage.COMPLETED: (gettext_lazy("Completed"), "good", "check-circle"),
    Stage.WITHDRAWN: (gettext_lazy("Withdrawn"), "neutral", "minus-circle"),
}
_ACTORS: dict[str, object] = {
    ActorKind.OWNER: gettext_lazy("The customer, in the portal"),
    ActorKind.AGENT: gettext_lazy("The API"),
    ActorKind.SYSTEM: gettext_lazy("The command line"),
}


_CATEGORIES = {
    "owner": gettext_lazy("Id, name and e-mail address"),
    "memories": gettext_lazy("Memories, in every status"),
    "evidence": gettext_lazy("Quotes of evidence"),
    "index_lines": gettext_lazy("Lines of MEMORY.md"),
    "mentions": gettext_lazy("Other places with the same text"),
    "runs": gettext_lazy("Runs"),
    "transcript_events": gettext_lazy("Transcript events"),
    "playbooks": gettext_lazy("Playbooks"),
    "playbook_versions": gettext_lazy("Playbook versions"),
    "proposals": gettext_lazy("Proposals"),
    "review_notes": gettext_lazy("Review notes"),
    "request_notes": gettext_lazy("Notes on the request"),
    "findings": gettext_lazy("Findings"),
    "transitions": gettext_lazy("Steps in their history"),
    "repeats": gettext_lazy("Repeats"),
    "origins": gettext_lazy("Ids from other stores"),
    "recalls": gettext_lazy("Entries in the recall log"),
    "feedback": gettext_lazy("Outcomes of runs"),
    "feedback_comments": gettext_lazy("Comments on runs"),
    "saved_tasks": gettext_lazy("Saved tasks"),
    "suspects": gettext_lazy("Links from feedback to memories"),
    "refusals": gettext_lazy("Refused writes"),
    "search_entries": gettext_lazy("Search entries"),
    "keys": gettext_lazy("Keys bound to them"),
    "links": gettext_lazy("Portal links"),
    "sign_ins": gettext_lazy("Portal sign-ins"),
}


def staff_tally(counts: Mapping[str, int]) -> list[tuple[object, int]]:
    """The counts of an erasure in the dashboard's words. The portal has plainer ones."""
    lines: list[tuple[object, int]] = [(label, counts.get(name, 0)) for name, label in _CATEGORIES.items()]
    lines.append(
        (_("Other records"), sum(count for name, count in counts.items() if name not in _CATEGORIES))
    )
    return [line for line in lines if line[1]]


def stage_badges(erasure: Erasure) -> SafeString:
    """A hold does not stop the clock, so a held request can be overdue too."""
    stage, left = badge(*_STAGES[erasure.stage]), erasure.due_at - timezone.now()
    if erasure.stage not in OPEN or left > DUE_SOON:
        return stage
    late = left.total_seconds() <= 0
    urgency = (
        badge(_("Overdue"), "bad", "exclamation-triangle") if late else badge(_("Due soon"), "warn", "clock")
    )
    return format_html("{} {}", urgency, stage) if erasure.stage == Stage.HELD else urgency


class Names:
    """The names of the staff on some requests, read in one query."""

    def __init__(self, erasures: Sequence[Erasure]) -> None:
        ids = {
            pk for e in erasures for pk in (e.requested_by_id, e.held_by_id, e.closed_by_id) if pk.isdigit()
        }
        self._staff = {str(staff.pk): str(staff) for staff in Staff.objects.filter(pk__in=[0, *ids])}

    def of(self, kind: str, actor_id: str) -> object:
        return self._staff.get(actor_id, _("Staff")) if kind == ActorKind.STAFF else _ACTORS.get(kind, "")


class _ErasureTable(KeysetTable):
    @cached_property
    def names(self) -> Names:
        return Names(self.records)

    def render_state(self, record: Erasure) -> SafeString:
        return stage_badges(record)


class OpenTable(_ErasureTable):
    fixed_order = ("due_at",)
    owner = Column(gettext_lazy("Customer"), css="primary")
    state = Column(gettext_lazy("State"))
    due = Column(gettext_lazy("Due"), css="labelled")
    asked = Column(gettext_lazy("Asked"), css="labelled")
    by = Column(gettext_lazy("Logged by"), css="labelled")

    def render_owner(self, record: Erasure) -> SafeString:
        return link(reverse("request", args=[record.pk]), visible(record.owner and record.owner.display_name))

    def render_due(self, record: Erasure) -> SafeString:
        return when(record.due_at)

    def render_asked(self, record: Erasure) -> SafeString:
        return when(record.requested_at)

    def render_by(self, record: Erasure) -> object:
        return self.names.of(record.requested_by_kind, record.requested_by_id)


class ClosedTable(_ErasureTable):
    fixed_order = ("-closed_at",)
    per_page = 20
    what = Column(gettext_lazy("What"), css="primary")
    state = Column(gettext_lazy("State"))
    closed = Column(gettext_lazy("Closed"), css="labelled")
    by = Column(gettext_lazy("By"), css="labelled")
    memories = Column(gettext_lazy("Memories"), css="num")

    def render_what(self, record: Erasure) -> SafeString:
        label = format_html('{} <span class="mono muted">{}</span>', SCOPES[record.scope], str(record.pk)[:8])
        return link(reverse("request", args=[record.pk]), label)

    def render_closed(self, record: Erasure) -> SafeString:
        return when(record.closed_at)

    def render_by(self, record: Erasure) -> object:
        return self.names.of(record.closed_by_kind, record.closed_by_id)

    def render_memories(self, record: Erasure) -> str:
        return number(record.counts.get("memories", 0))
