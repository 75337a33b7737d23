"""Reading playbooks: the rules that an agent loads, and which version added each line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery

from memadmin.core.text.alignment import align
from memadmin.core.text.diffs import split_lines
from memadmin.models import Owner, Playbook, PlaybookVersion, Proposal


@dataclass(frozen=True, slots=True)
class LoadedRules:
    shared: str
    owner: str
    version_ids: list[UUID]


def loaded_rules(agent_id: int | None, owner: Owner | None) -> LoadedRules:
    """The whole text of the agent's shared playbook and, unless they are paused or held, the owner's."""
    wanted = Q(playbook__agent_id=agent_id, playbook__owner=None)
    if owner is not None and not owner.hidden_from_agents:
        wanted |= Q(playbook__agent_id=agent_id, playbook__owner=owner)
    versions = list(PlaybookVersion.objects.current().filter(wanted).values_list("pk", "owner_id", "text"))
    texts = {owner_id is None: text for _, owner_id, text in versions}
    return LoadedRules(texts.get(True, ""), texts.get(False, ""), [pk for pk, _, _ in versions])


def text_of(playbook: Playbook, number: int | None = None) -> str:
    """One version's text, by default the newest. Version 0 is the empty playbook."""
    wanted = playbook.version if number is None else number
    return playbook.versions.filter(number=wanted).values_list("text", flat=True).first() or ""


def rollbacks() -> QuerySet[PlaybookVersion]:
    versions = PlaybookVersion.objects.filter(restores_number__isnull=False)
    return versions.select_related("playbook__agent", "playbook__owner", "approved_by").defer("text")


def rolled_back(proposals: Sequence[Proposal]) -> dict[Proposal, PlaybookVersion]:
    """The rollback that took out each approved proposal, unless a later one brought it back."""
    playbooks = {proposal.playbook_id for proposal in proposals if proposal.resulting_number}
    newest_first = list(rollbacks().filter(playbook__in=playbooks).order_by("-number"))
    found = {}
    for proposal in proposals:
        # Follow the newest version's ancestry, which jumps back at each rollback.
        ancestor = math.inf
        for rollback in newest_first if proposal.resulting_number else ():
            if rollback.playbook_id == proposal.playbook_id and rollback.number <= ancestor:
                ancestor = rollback.restores_number or 0
                if ancestor < (proposal.resulting_number or 0) < rollback.number:
                    found[proposal] = rollback
    return found


class Line(NamedTuple):
    number: int
    text: str
    version: PlaybookVersion
    # The first of consecutive lines from one version.
    opens_stretch: bool


def versions_of(playbook: Playbook) -> QuerySet[PlaybookVersion]:
    """Without their text, and with the `proposal_id` and `reason` of the proposal behind each, if any."""
    proposal = Proposal.objects.filter(playbook=playbook, resulting_number=OuterRef("number"))
    return (
        playbook.versions.select_related("approved_by")
        .defer("text")
        .annotate(proposal_id=Subquery(proposal.values("pk")), reason=Subquery(proposal.values("reason")))
    )


def attributed_lines(version: PlaybookVersion) -> list[Line]:
    """Computed on reading, so that it stays true when erasure takes a line out of every version."""
    lines = later = split_lines(version.text)
    added_in = [version] * len(lines)
    # For each line that is still being traced: its place in `later`, and its place in `lines`.
    traced = {n: n for n in range(len(lines))}
    earlier_versions = PlaybookVersion.objects.filter(
        playbook_id=version.playbook_id, number__lt=version.number
    ).select_related("approved_by")
    for earlier in earlier_versions.order_by("-number").iterator(chunk_size=50):
        text = split_lines(earlier.text)
        pairs = (pair for b in align(text, later) if b.same for pair in zip(b.old, b.new, strict=True))
        traced = {was: traced[now] for was, now in pairs if now in traced}
        if not traced:
            break
        for place in traced.values():
            added_in[place] = earlier
        later = text
    return [
        Line(n + 1, text, added_in[n], n == 0 or added_in[n] is not added_in[n - 1])
        for n, text in enumerate(lines)
    ]
