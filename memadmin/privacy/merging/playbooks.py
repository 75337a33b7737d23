"""Owners' own playbooks in a merge and a split.

An agent loads one playbook for a person, and only an admin changes a rule. So where both owners have one, the
source's is set aside on its own id's row, and its lines are proposed for the other.
"""

from datetime import datetime
from typing import cast
from uuid import UUID

from memadmin.models import Owner, Playbook, PlaybookVersion, Proposal, ProposalStatus
from memadmin.privacy.merging import tables
from memadmin.rules.playbooks import lock_playbook
from memadmin.rules.queries import text_of

_REF = "merge"
_REASON = "These rules were in force for another id of this customer, until the two were merged."


def clashing(source: Owner, into: Owner) -> list[Playbook]:
    """The source's playbooks that hold rules, and that would be set aside."""
    taken = set(Playbook.objects.filter(owner=into).values_list("agent", "name"))
    theirs = Playbook.objects.filter(owner=source, version__gt=0).select_related("agent").order_by("pk")
    return [playbook for playbook in theirs if (playbook.agent_id, playbook.name) in taken]


def join(source: Owner, into: Owner, now: datetime) -> None:
    theirs, ours = (list(Playbook.objects.filter(owner=owner).order_by("pk")) for owner in (source, into))
    for playbook in theirs:
        playbook.filed_under = playbook.filed_under or source.pk
    for playbook in _place([*ours, *theirs], into):
        loaded = Playbook.objects.get(owner=into, agent=playbook.agent_id, name=playbook.name)
        additions = Proposal.objects.filter(playbook=playbook, status=ProposalStatus.PENDING, old="")
        if not playbook.name:
            additions.update(playbook=loaded, base_number=loaded.version)
        ours_says, theirs_says = text_of(loaded), text_of(playbook)
        new = "\n".join(line for line in theirs_says.split("\n") if line not in ours_says.split("\n")).strip()
        if new:
            Proposal.objects.create(
                playbook=loaded,
                owner=into,
                filed_under=playbook.filed_under,
                base_number=loaded.version,
                # A procedure is one whole, which another cannot be added to.
                old=ours_says if playbook.name else "",
                new=theirs_says if playbook.name else new,
                reason=_REASON,
                status=ProposalStatus.PENDING,
                created_at=now,
                source_type="system",
                source_trusted=True,
                source_ref=_REF,
            )


def part(one: Owner, other: Owner) -> None:
    """Call when the proposals have moved."""
    playbooks = list(Playbook.objects.filter(owner__in=[*one.pks, *other.pks]).order_by("pk"))
    # Those in use go first, and so stay in use.
    playbooks.sort(key=lambda playbook: playbook.owner_id not in (one.pk, other.pk))
    for playbook in playbooks:
        playbook.filed_under = playbook.filed_under or playbook.owner_id
    _keep_moves_whole(playbooks, one, other)
    sides = [(owner, [each for each in playbooks if each.filed_under in owner.pks]) for owner in (other, one)]
    for owner, own in sides:
        _place(own, owner)
    for proposal in tables.crossing(Proposal, "playbook", one, other).select_related("playbook"):
        _take_back(proposal, one if proposal.owner_id == one.pk else other)


def _keep_moves_whole(playbooks: list[Playbook], one: Owner, other: Owner) -> None:
    """A move, and the procedure that it began, go with the playbook whose section they hold."""
    by_pk = {playbook.pk: playbook for playbook in playbooks}
    for move in Proposal.objects.filter(playbook__in=playbooks, moves_to__in=playbooks):
        home, procedure = by_pk[move.playbook_id].filed_under, by_pk[cast(UUID, move.moves_to_id)]
        owner = one if home in one.pks else other
        move.owner_id, move.filed_under = owner.pk, None if home == owner.pk else home
        if move.moved_number == 1 or not procedure.version:
            procedure.filed_under = home
        elif procedure.filed_under not in owner.pks and move.status == ProposalStatus.PENDING:
            # Without its procedure, it would only delete the section.
            move.status = ProposalStatus.STALE
        move.save()


def _place(playbooks: list[Playbook], owner: Owner) -> list[Playbook]:
    """The first with rules of each agent and name goes to the owner. Returns those that were set aside."""
    chosen: dict[tuple[int, str], Playbook] = {}
    # The owner's own has no other row to wait on.
    for playbook in sorted(
        playbooks, key=lambda each: (each.filed_under not in (None, owner.pk), not each.version)
    ):
        chosen.setdefault((playbook.agent_id, playbook.name), playbook)
    aside = [playbook for playbook in playbooks if playbook not in chosen.values()]
    for playbook in (*aside, *chosen.values()):
        holder = playbook.filed_under if playbook in aside else owner.pk
        filed_under = None if playbook.filed_under == owner.pk else playbook.filed_under
        Playbook.objects.filter(pk=playbook.pk).update(owner=holder, filed_under=filed_under)
        PlaybookVersion.objects.filter(playbook=playbook).update(owner=holder)
    return aside


def _take_back(proposal: Proposal, owner: Owner) -> None:
    """Its lines leave the other's playbook, and it waits again for its own owner's."""
    playbook = proposal.playbook
    if number := proposal.resulting_number:
        before, after = text_of(playbook, number - 1), text_of(playbook, number)
        added = _lines(after) - _lines(before)
        for version in PlaybookVersion.objects.filter(playbook=playbook, number__gte=number):
            version.text = before if version.text == after else _without(version.text, added)
            version.save(update_fields=["text"])
        for move in playbook.proposals.filter(moves_to__isnull=False, base_number__gte=number):
            playbook.proposals.filter(pk=move.pk).update(old=_without(move.old, added))
            for version in PlaybookVersion.objects.filter(playbook=move.moves_to_id):
                version.text = _without(version.text, added)
                version.save(update_fields=["text"])
    # An edit of the other's procedure has nothing to apply to, and may quote all of it.
    if proposal.source_ref == _REF or (playbook.name and proposal.base_number):
        proposal.delete()
        return
    proposal.playbook = lock_playbook(playbook.agent_id, owner, playbook.name)
    # What it would have replaced is the other's text.
    proposal.base_number, proposal.old, proposal.resulting_number = proposal.playbook.version, "", None
    if proposal.status == ProposalStatus.APPROVED:
        proposal.status, proposal.decided_at, proposal.decided_by = ProposalStatus.PENDING, None, None
    proposal.save()


def _without(text: str, lines: set[str]) -> str:
    return "\n".join(line for line in text.split("\n") if line not in lines)


def _lines(text: str) -> set[str]:
    return {line for line in text.split("\n") if line.strip()}
