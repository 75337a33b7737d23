"""The lists of proposals, playbooks and versions."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any

from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.policy import Budget
from memadmin.models import Playbook, Proposal, ProposalStatus
from memadmin.rules.preview import load_of, preview_proposals
from memadmin.rules.queries import rolled_back
from memadmin.web.components import badge, link, memory_text, meter, source_badge, visible, when
from memadmin.web.staff.tables import Column, KeysetTable

STATUS_LOOKS: dict[str, tuple[Any, str, str]] = {
    ProposalStatus.PENDING: (_("Waiting"), "warn", "clock"),
    ProposalStatus.APPROVED: (_("Approved"), "good", "check-circle"),
    ProposalStatus.REJECTED: (_("Rejected"), "bad", "x-circle"),
    ProposalStatus.STALE: (_("Stale"), "neutral", "minus-circle"),
}
ROLLED_BACK_LOOK = (_("Rolled back"), "neutral", "arrow-uturn-left")
REWORDED_LOOK = (_("Reworded and approved"), "good", "check-circle")
EXCERPT_CHARS = 160


def playbook_name(playbook: Playbook) -> str:
    owner = playbook.owner.display_name if playbook.owner else gettext("everyone")
    return gettext("%(agent)s, for %(owner)s") % {"agent": playbook.agent.name, "owner": owner}


def gist(removed: list[str], added: list[str]) -> str:
    """The lines that a change brings or, if there are none, those that it takes away."""
    going, coming = (" ".join(line.removeprefix("- ") for line in side).strip() for side in (removed, added))
    # Removing a rule without its line break leaves a blank line, which is not what the change is about.
    if coming or (added and not going):
        return coming or gettext("Blank lines")
    return gettext("Remove: %s") % (going or gettext("Blank lines"))


def look_of(proposal: Proposal, undone: Container[Proposal]) -> tuple[Any, str, str]:
    if proposal in undone:
        return ROLLED_BACK_LOOK
    return REWORDED_LOOK if proposal.edited else STATUS_LOOKS[proposal.status]


def proposal_rows(proposals: Sequence[Proposal]) -> list[tuple[Proposal, str, tuple[Any, str, str]]]:
    """For a short list on another screen: each with its gist and its badge."""
    made, undone = preview_proposals(proposals), rolled_back(proposals)
    return [(each, gist(*made[each].changed_lines()), look_of(each, undone)) for each in proposals]


class ProposalTable(KeysetTable):
    fixed_order = ("created_at",)

    change = Column(_("Change"), css="primary")
    lines = Column(_("Lines"), css="fit labelled")
    playbook = Column(_("Playbook"))
    source = Column(_("Source"), css="fit")
    status = Column(_("Decision"), css="fit")
    proposed = Column(_("Proposed"), css="fit")

    @cached_property
    def changes(self) -> dict[Proposal, tuple[list[str], list[str]]]:
        return {each: made.changed_lines() for each, made in preview_proposals(self.records).items()}

    @cached_property
    def undone(self) -> Container[Proposal]:
        return rolled_back(self.records)

    def render_change(self, record: Proposal) -> str:
        words = format_html(
            '{}<span class="subject">{}</span>',
            memory_text(gist(*self.changes[record]), limit=EXCERPT_CHARS),
            memory_text(record.reason, limit=EXCERPT_CHARS),
        )
        return link(reverse("proposal", args=[record.pk]), words)

    def render_lines(self, record: Proposal) -> str:
        removed, added = self.changes[record]
        return format_html(
            '<span class="num diff-count-added">+{}</span> <span class="num diff-count-removed">−{}</span>',
            len(added),
            len(removed),
        )

    def render_playbook(self, record: Proposal) -> str:
        return link(reverse("playbook", args=[record.playbook_id]), visible(playbook_name(record.playbook)))

    def render_source(self, record: Proposal) -> str:
        return source_badge(record)

    def render_status(self, record: Proposal) -> str:
        return format_html("{} {}", badge(*look_of(record, self.undone)), visible(record.decided_by or ""))

    def render_proposed(self, record: Proposal) -> str:
        return when(record.created_at)


class PlaybookTable(KeysetTable):
    playbook = Column(_("Playbook"), css="primary")
    version = Column(_("Version"), css="num")
    lines = Column(_("Size"), css="fit")
    load = Column(_("Budget"))
    changed = Column(_("Changed"), css="fit")

    def __init__(self, *args: Any, budget: Budget, **options: Any) -> None:
        self.budget = budget
        super().__init__(*args, **options)

    def render_playbook(self, record: Playbook) -> str:
        return link(reverse("playbook", args=[record.pk]), visible(playbook_name(record)))

    def render_lines(self, record: Any) -> str:
        lines = load_of(record.text, self.budget).lines_total
        return ngettext("%d line", "%d lines", lines) % lines

    def render_load(self, record: Any) -> str:
        return meter(load_of(record.text, self.budget).share(self.budget), 1, gettext("Share of the budget"))

    def render_changed(self, record: Any) -> str:
        return when(record.changed_at)
