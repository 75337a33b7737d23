"""What a proposal does to its playbook, and the warnings that an admin sees."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from memadmin.core import budget
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import Budget
from memadmin.core.rules.edits import Edit
from memadmin.core.text.alignment import align
from memadmin.core.text.diffs import split_lines
from memadmin.core.text.invisible import UNSEEN
from memadmin.models import PlaybookVersion, Proposal, ProposalStatus, RunOutcome
from memadmin.rules.queries import carried_over, text_of

LARGE_REMOVAL_LINES = 10
_LINK = re.compile(r"[a-z]://|\bwww\.|\]\(|\bmailto:|\b[a-z0-9-]{1,63}\.[a-z]{2,24}/\w", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"\b(?:rest|remainder|remaining|existing|other|previous|everything else)\b.{0,40}"
    r"\b(?:unchanged|omitted|the same|as before|as is)\b|^\W{0,8}(?:\.\.\.|…)\W{0,8}$",
    re.IGNORECASE | re.MULTILINE,
)


class ProposalWarning(StrEnum):
    LARGE_REMOVAL = "large_removal"
    PLACEHOLDER = "placeholder"
    INVISIBLE = "invisible"
    LINK = "link"
    OUTSIDE_RUN = "outside_run"
    OVER_BUDGET = "over_budget"
    BAD_RUN = "bad_run"


@dataclass(frozen=True, slots=True)
class ProposalPreview:
    # The version that `before` is the text of.
    number: int
    before: str
    after: str

    @property
    def stamp(self) -> str:
        """A hash of this diff. A decision sends it back, and is refused if the diff has changed."""
        return hashlib.sha256(json.dumps([self.number, self.before, self.after]).encode()).hexdigest()[:32]

    def changed_lines(self) -> tuple[list[str], list[str]]:
        """The lines that go, and the lines that come."""
        old, new = split_lines(self.before), split_lines(self.after)
        changes = [block for block in align(old, new) if not block.same]
        return [old[i] for b in changes for i in b.old], [new[j] for b in changes for j in b.new]


def preview_proposal(proposal: Proposal) -> ProposalPreview:
    """A pending proposal is compared with the newest version. An approved one shows as applied, any other as sent."""
    playbook = proposal.playbook
    if (number := proposal.resulting_number) is not None:
        return ProposalPreview(number - 1, text_of(playbook, number - 1), text_of(playbook, number))
    base = text_of(playbook, proposal.base_number)
    if proposal.status == ProposalStatus.PENDING:
        current = base if playbook.version == proposal.base_number else text_of(playbook)
        return _as_pending(proposal, base, current)
    return as_proposed(proposal, base)


def _as_pending(proposal: Proposal, base: str, current: str) -> ProposalPreview:
    after = carried_over(proposal.playbook, Edit(proposal.old, proposal.new), base, current)
    return (
        as_proposed(proposal, base)
        if after is None
        else ProposalPreview(proposal.playbook.version, current, after)
    )


def as_proposed(proposal: Proposal, base: str) -> ProposalPreview:
    """Against the text of the version that it was made from."""
    try:
        return ProposalPreview(proposal.base_number, base, Edit(proposal.old, proposal.new).apply(base))
    except (Conflict, Invalid):
        # Erasure has taken its lines out of that version.
        return ProposalPreview(proposal.base_number, proposal.old, proposal.new)


def preview_proposals(
    proposals: Sequence[Proposal], *, fresh: bool = False
) -> dict[Proposal, ProposalPreview]:
    """An approved proposal as it went in, any other as it came. One query, however many there are.

    With `fresh`, a pending one is compared with the newest version, as on its own page.
    """
    results = {each.resulting_number for each in proposals if each.resulting_number}
    newest = {
        each: each.playbook.version for each in proposals if fresh and each.status == ProposalStatus.PENDING
    }
    versions = PlaybookVersion.objects.filter(
        playbook__in={each.playbook_id for each in proposals},
        number__in={
            *(each.base_number for each in proposals),
            *results,
            *(n - 1 for n in results),
            *newest.values(),
        },
    )
    texts = defaultdict(str, {row[:2]: row[2] for row in versions.values_list("playbook", "number", "text")})

    def preview(proposal: Proposal) -> ProposalPreview:
        playbook = proposal.playbook_id
        if number := proposal.resulting_number:
            return ProposalPreview(number - 1, texts[playbook, number - 1], texts[playbook, number])
        base = texts[playbook, proposal.base_number]
        if proposal in newest:
            return _as_pending(proposal, base, texts[playbook, newest[proposal]])
        return as_proposed(proposal, base)

    return {each: preview(each) for each in proposals}


def rivals_of(proposal: Proposal, shown: ProposalPreview) -> dict[Proposal, ProposalPreview]:
    """The waiting proposals that approving this one would make stale."""
    waiting = proposal.playbook.proposals.filter(status=ProposalStatus.PENDING).exclude(pk=proposal.pk)
    return {
        other: made
        for other, made in preview_proposals(
            list(waiting.select_related("playbook", "moves_to").order_by("pk"))
        ).items()
        if carried_over(proposal.playbook, Edit(other.old, other.new), made.before, shown.after) is None
    }


def load_of(text: str, limits: Budget) -> budget.Load:
    return budget.measure(split_lines(text), limits)


def outcome_of(proposal: Proposal) -> str:
    """What was reported of the run that it came from. Empty if nothing was."""
    feedback = getattr(proposal.run, "feedback", None)
    return feedback.outcome if feedback else ""


def get_warnings(proposal: Proposal, shown: ProposalPreview, limits: Budget) -> list[ProposalWarning]:
    removed, added = shown.changed_lines()
    if proposal.moves_to_id:
        removed, added = [], [proposal.description]  # The lines stay, in the procedure.
    added_text = "\n".join(added)
    lost = len(removed) - len(added)
    found = {
        ProposalWarning.LARGE_REMOVAL: len(removed) >= LARGE_REMOVAL_LINES
        or (lost > 0 and 2 * lost >= len(split_lines(shown.before))),
        ProposalWarning.PLACEHOLDER: removed and _PLACEHOLDER.search(added_text),
        ProposalWarning.INVISIBLE: UNSEEN.search(added_text),
        ProposalWarning.LINK: _LINK.search(added_text),
        ProposalWarning.OUTSIDE_RUN: proposal.run and proposal.run.wrote_outside,
        ProposalWarning.OVER_BUDGET: proposal.playbook.owner_id is None
        and not proposal.playbook.name
        and load_of(shown.after, limits).truncated,
        ProposalWarning.BAD_RUN: outcome_of(proposal) == RunOutcome.BAD,
    }
    return [warning for warning, applies in found.items() if applies]
