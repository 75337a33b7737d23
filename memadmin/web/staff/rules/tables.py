"""The lists of proposals, playbooks and procedures."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any
from uuid import UUID

from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memadmin.access.policy import current_policy
from memadmin.core.policy import Budget
from memadmin.core.rules import procedures
from memadmin.models import Playbook, ProcedureFinding, Proposal, ProposalStatus, RunOutcome
from memadmin.review.sources.blocks import from_blocked
from memadmin.review.sources.revoke import from_revoked
from memadmin.rules.preview import (
    ProposalPreview,
    ProposalWarning,
    get_warnings,
    load_of,
    outcome_of,
    preview_proposals,
)
from memadmin.rules.procedures import Usage, past_the_cut, usage_of
from memadmin.rules.queries import rolled_back
from memadmin.web.components import badge, link, memory_text, meter, number, source_badge, visible, when
from memadmin.web.staff.tables import Column, KeysetTable

STATUS_LOOKS: dict[str, tuple[Any, str, str]] = {
    ProposalStatus.PENDING: (_("Waiting"), "warn", "clock"),
    ProposalStatus.APPROVED: (_("Approved"), "good", "check-circle"),
    ProposalStatus.REJECTED: (_("Rejected"), "bad", "x-circle"),
    ProposalStatus.STALE: (_("Stale"), "neutral", "minus-circle"),
}
ROLLED_BACK_LOOK = (_("Rolled back"), "neutral", "arrow-uturn-left")
REWORDED_LOOK = (_("Reworded and approved"), "good", "check-circle")
FINDING_LOOKS: dict[str, tuple[Any, str, str]] = {
    ProcedureFinding.UNUSED: (_("Unused"), "warn", "clock"),
    ProcedureFinding.WORSE: (_("Worse since its edit"), "bad", "arrow-down"),
}
WARNINGS = {
    ProposalWarning.LARGE_REMOVAL: (_("Large removal."), _("Check that each rule that goes is meant to go.")),
    ProposalWarning.PLACEHOLDER: (
        _("Looks like a placeholder."),
        _("Words such as “rest unchanged” keep nothing: the lines that they stand for are removed."),
    ),
    ProposalWarning.INVISIBLE: (
        _("Invisible characters."),
        _("The agent reads them. The diff shows each as its code point."),
    ),
    ProposalWarning.LINK: (
        _("Holds a link."),
        _("Whoever controls that address can change what the agent finds there."),
    ),
    ProposalWarning.OUTSIDE_RUN: (
        _("Its run read outside content."),
        _("The same run wrote from an e-mail, a web page or the like, which may have suggested this rule."),
    ),
    ProposalWarning.OVER_BUDGET: (
        _("Over budget."),
        _("The playbook would be longer than an agent is sure to load."),
    ),
    ProposalWarning.BAD_RUN: (
        _("Its run was reported bad."),
        _("What the agent learnt there may be the mistake."),
    ),
}
EXCERPT_CHARS = 160


def _whose(playbook: Playbook) -> str:
    owner = playbook.owner.display_name if playbook.owner else gettext("everyone")
    return gettext("%(agent)s, for %(owner)s") % {"agent": playbook.agent.name, "owner": owner}


def playbook_name(playbook: Playbook) -> str:
    return f"{playbook.name} ({_whose(playbook)})" if playbook.name else _whose(playbook)


def gist_of(proposal: Proposal, shown: ProposalPreview) -> str:
    name = proposal.playbook.name
    if proposal.moves_to:
        return gettext("Move a section into the procedure %s") % proposal.moves_to.name
    if name and not shown.before:
        return gettext("New procedure: %s") % procedures.parse(shown.after).description
    if name and not shown.after:
        return gettext("Remove the procedure %s") % name
    return gist(*shown.changed_lines())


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
    return [(each, gist_of(each, made[each]), look_of(each, undone)) for each in proposals]


def _flagged(opening: str, badges: Sequence[str]) -> str:
    flags = format_html_join("", "{}", zip(badges))
    return format_html('{}<span class="cluster rule-flags">{}</span>', opening, flags) if flags else opening


class ProposalTable(KeysetTable):
    fixed_order = ("created_at",)

    change = Column(_("Change"), css="primary")
    lines = Column(_("Lines"), css="fit labelled")
    playbook = Column(_("For"))
    source = Column(_("Source"), css="fit")
    status = Column(_("Decision"), css="fit")
    proposed = Column(_("Proposed"), css="fit")

    @cached_property
    def previews(self) -> dict[Proposal, ProposalPreview]:
        return preview_proposals(self.records, fresh=True)

    @cached_property
    def budget(self) -> Budget:
        return current_policy().budget

    @cached_property
    def distrusted(self) -> list[tuple[Any, Container[UUID]]]:
        waiting = [each for each in self.records if each.status == ProposalStatus.PENDING]
        return [(_("Source revoked"), from_revoked(waiting)), (_("Source blocked"), from_blocked(waiting))]

    @cached_property
    def undone(self) -> Container[Proposal]:
        return rolled_back(self.records)

    def render_change(self, record: Proposal) -> str:
        words = format_html(
            '{}<span class="subject">{}</span>',
            memory_text(gist_of(record, self.previews[record]), limit=EXCERPT_CHARS),
            memory_text(record.reason, limit=EXCERPT_CHARS),
        )
        opening = link(reverse("proposal", args=[record.pk]), words)
        if record.status != ProposalStatus.PENDING:
            return opening
        warnings = get_warnings(record, self.previews[record], self.budget)
        badges = [badge(label, "bad", "no-symbol") for label, ids in self.distrusted if record.pk in ids]
        badges += [
            badge(str(WARNINGS[each][0]).rstrip("."), "warn", "exclamation-triangle") for each in warnings
        ]
        if outcome_of(record) == RunOutcome.GOOD:
            badges.append(badge(_("Its run was reported good"), "good", "check-circle"))
        return _flagged(opening, badges)

    def render_lines(self, record: Proposal) -> str:
        removed, added = self.previews[record].changed_lines()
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


class ProcedureTable(KeysetTable):
    fixed_order = ("name",)

    procedure = Column(_("Procedure"), css="primary")
    whose = Column(_("For"))
    uses = Column(_("Uses"), css="num labelled")
    outcomes = Column(_("Good runs"), css="num labelled")
    used = Column(_("Last used"), css="fit labelled")

    @cached_property
    def usage(self) -> dict[UUID, Usage]:
        return usage_of(self.records)

    @cached_property
    def unlisted(self) -> Container[tuple[int, str]]:
        return past_the_cut({each.agent_id for each in self.records}, current_policy().budget)

    def render_procedure(self, record: Any) -> str:
        description = memory_text(procedures.parse(record.text).description, limit=EXCERPT_CHARS)
        words = format_html('{}<span class="subject">{}</span>', visible(record.name), description)
        opening = link(reverse("playbook", args=[record.pk]), words)
        badges = [badge(*FINDING_LOOKS[record.finding])] if record.finding else []
        if record.owner_id is None and (record.agent_id, record.name) in self.unlisted:
            badges.append(badge(_("Over budget: found only by a search"), "warn", "eye-slash"))
        return _flagged(opening, badges)

    def render_whose(self, record: Playbook) -> str:
        return visible(_whose(record))

    def render_uses(self, record: Playbook) -> str:
        return number(self.usage[record.pk].uses)

    def render_outcomes(self, record: Playbook) -> str:
        usage = self.usage[record.pk]
        counts = {"good": number(usage.good), "all": number(usage.reported)}
        return gettext("%(good)s of %(all)s") % counts if usage.reported else gettext("None reported")

    def render_used(self, record: Playbook) -> str:
        last = self.usage[record.pk].last_used_at
        return when(last) if last else gettext("Never")
