"""A section that moves from a playbook into a procedure. Approval and rollback keep it in at least one of them."""

from dataclasses import dataclass

from django.db.models import Q

from memadmin.core.rules.edits import Edit, has_lines
from memadmin.core.rules.procedures import Procedure
from memadmin.models import Playbook, Proposal
from memadmin.rules.queries import text_of


@dataclass(frozen=True, slots=True)
class FollowOn:
    """What a rollback of one side of a move does to the other."""

    playbook: Playbook
    text: str
    # The earlier version that has this text, if there is one.
    restores_number: int | None


def moved_text(move: Proposal) -> str:
    return Procedure(move.description, move.old).text


def follow_ons(playbook: Playbook, to: int) -> list[FollowOn]:
    """For a rollback to version `to`."""
    approved = Proposal.objects.filter(
        Q(playbook=playbook) | Q(moves_to=playbook), moved_number__isnull=False
    )
    related = ("playbook__agent", "playbook__owner", "moves_to__agent", "moves_to__owner")
    # A name can be used again after its procedure was removed, and only its latest move counts.
    moves = {move.moves_to: move for move in approved.select_related(*related).order_by("moved_number")}
    if not moves:
        return []
    before, after = text_of(playbook), text_of(playbook, to)
    steps = (
        _for_playbook(move, procedure, before, after)
        if playbook.name
        else _for_procedure(move, procedure, to, before, after)
        for procedure, move in moves.items()
        if procedure
    )
    return [step for step in steps if step]


def _for_playbook(move: Proposal, procedure: Playbook, before: str, after: str) -> FollowOn | None:
    """The procedure is rolled back to nothing, so its section returns."""
    source, number = move.playbook, move.resulting_number or 0
    current = text_of(source)
    if after or not before or has_lines(current, move.old) or _was_retired(move, procedure):
        return None
    was, left = text_of(source, number - 1), text_of(source, number)
    if current == left:
        return FollowOn(source, was, number - 1)
    in_place = Edit(left, was).carry_over(left, current) if left else None
    if in_place and has_lines(in_place, move.old):
        return FollowOn(source, in_place, None)
    return FollowOn(source, Edit("", f"\n{move.old}" if current else move.old).apply(current), None)


def _for_procedure(move: Proposal, procedure: Playbook, to: int, before: str, after: str) -> FollowOn | None:
    had, has, current = has_lines(before, move.old), has_lines(after, move.old), text_of(procedure)
    # One that has been edited since holds more than the playbook gets back, so it stays.
    if has and not had and current and current == text_of(procedure, move.moved_number):
        return FollowOn(procedure, "", 0)
    if to >= (move.resulting_number or 0) and not (has or current or _was_retired(move, procedure)):
        last = procedure.versions.exclude(text="").order_by("number").last()
        return FollowOn(procedure, last.text, last.number) if last else None
    return None


def _was_retired(move: Proposal, procedure: Playbook) -> bool:
    """An approved proposal removed it after the move, so the section was meant to go."""
    return procedure.versions.filter(number__gt=move.moved_number, text="", restores_number=None).exists()
