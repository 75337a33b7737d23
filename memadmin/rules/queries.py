"""Reading playbooks: the rules that an agent loads, and which version added each line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery

from memadmin.core import prompt
from memadmin.core.actors import Actor
from memadmin.core.policy import Budget
from memadmin.core.rules import procedures
from memadmin.core.rules.edits import Edit
from memadmin.core.text.alignment import align
from memadmin.core.text.diffs import split_lines
from memadmin.models import Owner, Playbook, PlaybookVersion, Proposal, sql
from memadmin.models.base import filed_for
from memadmin.models.rules import PlaybookVersionQuerySet


@dataclass(frozen=True, slots=True)
class Listed:
    """A procedure as an agent sees it before loading it."""

    name: str
    # The start of its text.
    head: str
    shared: bool
    version: int

    @property
    def description(self) -> str:
        return procedures.parse(self.head.partition("\n")[0]).description

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "shared": self.shared,
            "version": self.version,
        }


@dataclass(frozen=True, slots=True)
class LoadedRules:
    shared: str
    owner: str
    # Of the two playbooks. A procedure's is logged when its body is loaded.
    version_ids: list[UUID]
    # The owner's own, then the shared ones that they do not replace, each by name.
    procedures: list[Listed]


def in_force(
    agent_id: int | None, owner: Owner | None, reader: Actor | None = None
) -> PlaybookVersionQuerySet:
    """The agent's shared playbook and procedures and, unless they are paused or held, the owner's."""
    wanted = Q(playbook__agent_id=agent_id, playbook__owner=None)
    if owner is not None and not owner.hidden_from_agents:
        reached = filed_for(reader, "playbook__filed_under") if reader else Q()
        wanted |= Q(playbook__agent_id=agent_id, playbook__owner=owner) & reached
    return PlaybookVersion.objects.current().filter(wanted)


def loaded_rules(
    agent_id: int | None,
    owner: Owner | None,
    head_chars: int = procedures.HEAD_CHARS,
    reader: Actor | None = None,
) -> LoadedRules:
    """The playbooks whole, and the start of each procedure, in one statement."""
    # `in_force` in plain SQL, since every context runs it.
    whose, values = "b.owner_id IS NULL", list[object]()
    if owner is not None and not owner.hidden_from_agents:
        reached, values = sql.filed_for(reader, "b.") if reader else ("true", [])
        whose, values = f"{whose} OR b.owner_id = %s AND {reached}", [owner.pk, *values]
    rows = sql.rows(
        "SELECT b.name, v.owner_id, v.id, v.number, "
        f"CASE WHEN b.name = '' THEN v.text ELSE substr(v.text, 1, {head_chars:d}) END FROM memadmin_playbook b "
        "JOIN memadmin_playbookversion v ON v.playbook_id = b.id AND v.number = b.version "
        f"WHERE b.agent_id = %s AND ({whose})",
        [agent_id, *values],
    )
    whole = {owner_id is None: (pk, text) for name, owner_id, pk, _, text in rows if not name}
    listed: dict[str, Listed] = {}
    for name, owner_id, _, number, text in sorted(rows, key=lambda row: (row[1] is None, row[0])):
        if name and text:
            listed.setdefault(name, Listed(name, text, owner_id is None, number))
    shared, own = (whole[is_shared][1] if is_shared in whole else "" for is_shared in (True, False))
    return LoadedRules(shared, own, [sql.as_uuid(pk) for pk, _ in whole.values()], list(listed.values()))


def list_procedures_within(listed: Sequence[Listed], budget: Budget) -> prompt.ProcedureList:
    return prompt.procedure_list([(each.name, each.description) for each in listed], budget)


def kind_of(playbook: Playbook) -> str:
    return "procedure" if playbook.name else "playbook"


def text_of(playbook: Playbook, number: int | None = None) -> str:
    """One version's text, by default the newest. Version 0 is the empty playbook."""
    wanted = playbook.version if number is None else number
    return playbook.versions.filter(number=wanted).values_list("text", flat=True).first() or ""


def carried_over(playbook: Playbook, edit: Edit, base: str, current: str) -> str | None:
    """As `Edit.carry_over`. Nothing written for a procedure applies once it has been begun or removed."""
    if playbook.name and bool(base) != bool(current):
        return None
    return edit.carry_over(base, current)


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
    proposal = Proposal.objects.filter(
        Q(playbook=playbook, resulting_number=OuterRef("number"))
        | Q(moves_to=playbook, moved_number=OuterRef("number"))
    )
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
