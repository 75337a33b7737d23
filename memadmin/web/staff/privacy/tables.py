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
from memadmin.models import OPEN, Erasure, ErasureNotice, ErasureScope, HoldReason, Staff, Stage, SystemKind
from memadmin.privacy.systems.notices import state_of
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
    Stage.WAITING: (gettext_lazy("Waiting for other systems"), "warn", "clock"),
    Stage.ANSWERED: (gettext_lazy("Answered"), "good", "check-circle"),
    Stage.COMPLETED: (gettext_lazy("Completed"), "good", "check-circle"),
    Stage.WITHDRAWN: (gettext_lazy("Withdrawn"), "neutral", "minus-circle"),
}
SYSTEM_KINDS: dict[str, object] = {
    SystemKind.WEBHOOK: gettext_lazy("Webhook"),
    SystemKind.TASK: gettext_lazy("Task for a person"),
    SystemKind.FOLDER: gettext_lazy("Synced folder"),
}
_NOTICE_STATES: dict[str, tuple[object, str, str]] = {
    "waiting": (gettext_lazy("Waiting"), "warn", "clock"),
    "late": (gettext_lazy("Late"), "bad", "exclamation-triangle"),
    "acknowledged": (gettext_lazy("Deleted"), "good", "check-circle"),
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


def subject_of(erasure: Erasure) -> object:
    if erasure.is_access:
        return _("Access")
    return _("Deletion") if erasure.scope == ErasureScope.OWNER else SCOPES[erasure.scope]


def outcome_of(erasure: Erasure) -> object:
    return _("Erased before it was answered") if erasure.ended_by_erasure else _STAGES[erasure.stage][0]


def notice_badge(notice: ErasureNotice) -> SafeString:
    return badge(*_NOTICE_STATES[state_of(notice, timezone.now())])


def notice_progress(notice: ErasureNotice) -> str:
    """Why it still waits, or who said that it is done."""
    system, delivery = notice.system, getattr(notice, "delivery", None)
    if notice.acknowledged_at:
        if not notice.acknowledged_by_id:
            return _("The system acknowledged it")
        return _("Confirmed by %s") % (
            Staff.objects.filter(pk=notice.acknowledged_by_id).first() or _("staff")
        )
    if delivery and delivery.attempts:
        cause = _("It answered HTTP %d") % delivery.last_status if delivery.last_status else _("No answer")
        return _("%s; trying again") % cause
    if delivery:
        return _("About to be sent")
    if system.kind == SystemKind.FOLDER:
        return _("Waits for the folder’s next sync")
    if notice.delivered_at and not system.removed_at:
        return _("Received, but not acknowledged")
    return _("To be done by hand")


class Names:
    """The names of the staff on some requests, read in one query."""

    def __init__(self, erasures: Sequence[Erasure]) -> None:
        ids = {
            pk for e in erasures for pk in (e.requested_by_id, e.held_by_id, e.closed_by_id) if pk.isdigit()
        }
        self._staff = {str(staff.pk): str(staff) for staff in Staff.objects.filter(pk__in=[0, *ids])}

    def of(self, kind: str, actor_id: str) -> object:
        return self._staff.get(actor_id, _("Staff")) if kind == ActorKind.STAFF else _ACTORS.get(kind, "")

    def closer_of(self, erasure: Erasure) -> object:
        return "" if erasure.ended_by_erasure else self.of(erasure.closed_by_kind, erasure.closed_by_id)


class _ErasureTable(KeysetTable):
    @cached_property
    def names(self) -> Names:
        return Names(self.records)

    def render_state(self, record: Erasure) -> SafeString:
        return stage_badges(record)


class OpenTable(_ErasureTable):
    fixed_order = ("due_at",)
    owner = Column(gettext_lazy("Customer"), css="primary")
    what = Column(gettext_lazy("For"))
    state = Column(gettext_lazy("State"))
    due = Column(gettext_lazy("Due"), css="labelled")
    asked = Column(gettext_lazy("Asked"), css="labelled")
    by = Column(gettext_lazy("Logged by"), css="labelled")

    def render_owner(self, record: Erasure) -> SafeString:
        return link(reverse("request", args=[record.pk]), visible(record.owner and record.owner.display_name))

    def render_what(self, record: Erasure) -> object:
        return subject_of(record)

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
        what = _("A request for access") if record.is_access else SCOPES[record.scope]
        label = format_html('{} <span class="mono muted">{}</span>', what, str(record.pk)[:8])
        return link(reverse("request", args=[record.pk]), label)

    def render_closed(self, record: Erasure) -> SafeString:
        return when(record.closed_at)

    def render_by(self, record: Erasure) -> object:
        return self.names.closer_of(record)

    def render_memories(self, record: Erasure) -> str:
        return "" if record.is_access else number(record.counts.get("memories", 0))


class NoticeTable(KeysetTable):
    fixed_order = ("due_at",)
    per_page = 20
    system = Column(gettext_lazy("System"), css="primary")
    state = Column(gettext_lazy("State"))
    due = Column(gettext_lazy("Due"), css="labelled")
    progress = Column(gettext_lazy("So far"))

    def render_system(self, record: ErasureNotice) -> SafeString:
        name = visible(record.system.name or _("Another system"))
        label = format_html('{} <span class="mono muted">{}</span>', name, str(record.erasure_id)[:8])
        if self.request.actor.can_handle_requests:  # type: ignore[attr-defined]
            return link(reverse("notice", args=[record.pk]), label)
        return link(reverse("request", args=[record.erasure_id]), label)

    def render_state(self, record: ErasureNotice) -> SafeString:
        return notice_badge(record)

    def render_due(self, record: ErasureNotice) -> SafeString:
        return when(record.due_at)

    def render_progress(self, record: ErasureNotice) -> str:
        return notice_progress(record)
