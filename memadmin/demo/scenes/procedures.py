"""The chat assistant's procedures: one that works, one that an edit made worse, one that is unused, and a proposal."""

from collections.abc import Sequence
from typing import Any

from memadmin.agent import feedback, procedures, recall
from memadmin.agent.proposals import propose
from memadmin.core.rules.procedures import Procedure
from memadmin.core.sources import Source
from memadmin.demo.desk import CUSTOMERS, Desk, Scene
from memadmin.models import Cause, Proposal, ProposalStatus, Run, RunOutcome
from memadmin.review.feedback.decide import close_run
from memadmin.rules.decide import approve_proposal, proposals_for
from memadmin.rules.preview import preview_proposal
from memadmin.transfer.skills import Skill, import_skills

_WAIT_FOR_PHOTO = "3. Send the replacement as soon as the photo shows the damage."
_LIBRARY = {
    "book-a-service": Procedure(
        "Use when a customer wants a service or a repair appointment.",
        "1. Ask which bike it is, unless you remember.\n"
        "2. Offer the three earliest slots at their nearest workshop.\n"
        "3. Confirm the slot, and send the repair number.",
    ),
    "damaged-in-delivery": Procedure(
        "Use when a bike or a part arrives damaged.",
        "1. Apologise, and confirm the order number.\n"
        "2. Ask for one photo of the damage and one of the box.\n"
        f"{_WAIT_FOR_PHOTO}\n"
        "4. Book the collection for a day that suits them.",
    ),
    "winter-storage": Procedure(
        "Use for the winter storage offer.",
        "1. Check that their workshop has space.\n2. Quote €12 a month, with a spring service included.",
    ),
}


def scenes(desk: Desk) -> list[Scene]:
    return [_library(desk), _bookings(desk), _worse_after_an_edit(desk), _learnt_from_a_good_run(desk)]


def _approve_waiting(desk: Desk, *names: str) -> None:
    for proposal in proposals_for(desk.admin).filter(playbook__name__in=names, status=ProposalStatus.PENDING):
        approve_proposal(desk.admin, proposal.pk, seen=preview_proposal(proposal).stamp)


def _chat(desk: Desk, customer: int, run: str, name: str, *, is_good: bool) -> None:
    owner = CUSTOMERS[customer].id
    recall.load_context(desk.chat, owner, run=run)
    procedures.get_procedure(desk.chat, owner, name, run=run)
    feedback.report(desk.chat, owner, run, RunOutcome.GOOD if is_good else RunOutcome.BAD)
    if not is_good:
        close_run(desk.colleague, Run.objects.get(name=run).pk, Cause.RULES)


def _propose(desk: Desk, customer: int, run: str, reason: str, **change: Any) -> Proposal:
    owner, source = CUSTOMERS[customer].id, Source("agent", run)
    return propose(desk.chat, source=source, reason=reason, owner=owner, run=run, shared=True, **change)


def _library(desk: Desk) -> Scene:
    yield 45
    skills = [Skill(f"{name}/SKILL.md", name, procedure.text) for name, procedure in _LIBRARY.items()]
    import_skills(desk.system, "support-chat", skills)
    yield 44.5
    _approve_waiting(desk, *_LIBRARY)


def _bookings(desk: Desk) -> Scene:
    for number in range(8):
        yield 20 - 2.5 * number
        _chat(desk, 2 + 3 * number, f"help-1{number:02}", "book-a-service", is_good=True)


def _worse_after_an_edit(desk: Desk) -> Scene:
    def chats(first_day: float, series: int, bad: Sequence[int]) -> Scene:
        for number in range(22):
            yield first_day - 0.4 * number
            _chat(
                desk,
                number + 1,
                f"help-{series}{number:02}",
                "damaged-in-delivery",
                is_good=number not in bad,
            )

    yield from chats(20, 2, [9])
    _propose(
        desk,
        22,
        "help-221",
        "Two replacements went out for parts that were never sent back.",
        procedure="damaged-in-delivery",
        old=_WAIT_FOR_PHOTO,
        new="3. Send the replacement only once the damaged one is back in the warehouse.",
    )
    yield 10.5
    _approve_waiting(desk, "damaged-in-delivery")
    yield from chats(10, 3, [number for number in range(22) if number % 5 not in (0, 3)])


def _learnt_from_a_good_run(desk: Desk) -> Scene:
    yield 1.4
    _chat(desk, 5, "help-400", "book-a-service", is_good=True)
    _propose(
        desk,
        5,
        "help-400",
        "These steps got a stolen bike's papers to the insurer in one chat.",
        procedure="stolen-bike",
        description="Use when a customer's bike has been stolen.",
        body="1. Give them the frame number from their order.\n"
        "2. Send a copy of the invoice, for the police and the insurer.\n"
        "3. Offer to flag the frame number at all of our workshops.",
    )
