"""An admin's decision on a proposal."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from memadmin.access.lookups import lock_owner, parse_id
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound
from memadmin.core.rules.edits import Edit, is_touch_up, with_lf
from memadmin.models import Playbook, PlaybookVersion, Proposal, ProposalStatus, Staff, VersionOrigin
from memadmin.models.base import Sourced
from memadmin.rules.moves import moved_text
from memadmin.rules.playbooks import (
    PLAYBOOK_BYTES,
    add_version,
    check_result,
    get_version,
    lock_again,
    lock_playbook,
)
from memadmin.rules.preview import ProposalPreview, preview_proposal
from memadmin.rules.propose import REASON_CHARS, check_effect
from memadmin.rules.queries import carried_over, kind_of, text_of
from memadmin.store.write import ahead

NO_SUCH_PROPOSAL = "There is no such proposal. Its customer may have been erased."
_INHERITED = ("playbook", "owner", "run", "reason", *(f.name for f in Sourced._meta.fields))


def proposals_for(actor: Actor) -> QuerySet[Proposal]:
    actor.require_staff()
    return Proposal.objects.select_related(
        "playbook__agent", "playbook__owner", "owner", "run__feedback", "written_by", "decided_by", "moves_to"
    )


def get_proposal(actor: Actor, proposal_id: UUID | str) -> Proposal:
    proposal = proposals_for(actor).filter(pk=parse_id(proposal_id, NO_SUCH_PROPOSAL)).first()
    if proposal is None:
        raise NotFound(NO_SUCH_PROPOSAL)
    return proposal


def has_another_admin(actor: Actor) -> bool:
    admins = Staff.objects.filter(role=Role.ADMIN, is_active=True)
    return actor.staff_id is not None and admins.exclude(pk=actor.staff_id).exists()


def needs_another_admin(actor: Actor, proposal: Proposal) -> bool:
    return proposal.written_by_id == actor.staff_id and has_another_admin(actor)


def preview_wording(proposal: Proposal, wording: str) -> ProposalPreview:
    """The change with an admin's wording instead of the text that the proposal adds."""
    playbook = proposal.playbook
    return ProposalPreview(
        playbook.version, text_of(playbook), _result(proposal, _reworded(proposal, wording))
    )


@ahead.outside_lock
@transaction.atomic
def approve_proposal(
    actor: Actor, proposal_id: UUID | str, *, seen: str, wording: str | None = None, seen_reworded: str = ""
) -> PlaybookVersion:
    """`seen` is the stamp of the proposal's preview, and `seen_reworded` that of `preview_wording`."""
    proposal, shown = _lock_proposal(actor, proposal_id, seen)
    if needs_another_admin(actor, proposal):
        raise Forbidden("You wrote this change, so another admin must approve it.")
    playbook = proposal.playbook
    result = shown if wording is None else preview_wording(proposal, wording)
    text = _result(proposal, proposal.new) if wording is None else result.after
    if not is_touch_up(shown.before, shown.after, text) and has_another_admin(actor):
        raise Conflict(
            "This goes beyond a touch-up, so it is a change of your own. Send it to another admin instead."
        )
    if result != shown and result.stamp != seen_reworded:
        raise Conflict("Nothing is approved yet. The diff now shows your wording: check it, then approve.")
    proposal.edited = text != shown.after
    proposal.resulting_number = playbook.version + 1
    moves_to = proposal.moves_to and _lock_new_procedure(proposal, proposal.moves_to.name)
    proposal.moves_to, proposal.moved_number = moves_to, moves_to.version + 1 if moves_to else None
    _close(actor, proposal, ProposalStatus.APPROVED)
    if moves_to:
        add_version(actor, moves_to, moved_text(proposal), VersionOrigin.PROPOSAL)
    version = add_version(actor, playbook, text, VersionOrigin.PROPOSAL)
    record(
        actor,
        Action.RULE_APPROVE,
        owner=proposal.owner,
        target=proposal,
        playbook=playbook.pk,
        version=version.number,
        edited=proposal.edited,
    )
    return version


def _lock_new_procedure(move: Proposal, name: str) -> Playbook:
    procedure = lock_playbook(move.playbook.agent_id, move.playbook.owner, name)
    if text_of(procedure):
        raise Conflict(f"There is now a procedure called {name}. Move the section again, under another name.")
    check_result(procedure, moved_text(move))
    return procedure


@ahead.outside_lock
@transaction.atomic
def send_to_second_admin(actor: Actor, proposal_id: UUID | str, *, seen: str, wording: str) -> Proposal:
    """Close a proposal in favour of the admin's own wording, as a new proposal with the same source."""
    proposal, shown = _lock_proposal(actor, proposal_id, seen)
    new = _reworded(proposal, wording)
    if _result(proposal, new) == shown.after:
        raise Invalid("The wording is as it was proposed. Change it, or decide the proposal as it is.")
    return _replace(actor, proposal, Edit(proposal.old, new), proposal.base_number)


@ahead.outside_lock
@transaction.atomic
def reword_stale(actor: Actor, proposal_id: UUID | str, *, seen: str, base: int, text: str) -> Proposal:
    """Propose it again as the admin's own change. `text` is the whole playbook, edited from version `base`."""
    proposal, _ = _lock_proposal(actor, proposal_id, seen, allow_stale=True)
    _refuse_move(proposal)
    limits.check_text("playbook", text, PLAYBOOK_BYTES)
    old = get_version(proposal.playbook, base).text if base else ""
    edit = Edit(old, ahead.redact(with_lf(text), current_policy().redact).text)
    check_effect(actor, proposal.playbook, edit, base)
    return _replace(actor, proposal, edit, base)


def _replace(actor: Actor, proposal: Proposal, edit: Edit, base: int) -> Proposal:
    own = Proposal.objects.create(
        **{name: getattr(proposal, name) for name in _INHERITED},
        base_number=base,
        old=edit.old,
        new=edit.new,
        written_by_id=actor.staff_id,
        status=ProposalStatus.PENDING,
        created_at=actor.now(),
    )
    proposal.decision_note = "An admin rewrote it. Their wording is a proposal of its own."
    _close(actor, proposal, ProposalStatus.REJECTED)
    record(actor, Action.RULE_REJECT, owner=proposal.owner, target=proposal, playbook=proposal.playbook_id)
    record(actor, Action.RULE_PROPOSE, owner=own.owner, target=own, repeated=False, rewrites=proposal.pk)
    return own


@ahead.outside_lock
@transaction.atomic
def reject_proposal(actor: Actor, proposal_id: UUID | str, *, seen: str, reason: str = "") -> Proposal:
    """The agent that made the proposal can read the reason."""
    proposal, _ = _lock_proposal(actor, proposal_id, seen, allow_stale=True)
    limits.check_text("reason", reason, REASON_CHARS)
    proposal.decision_note = ahead.redact(with_lf(reason).strip(), current_policy().redact).text
    _close(actor, proposal, ProposalStatus.REJECTED)
    record(actor, Action.RULE_REJECT, owner=proposal.owner, target=proposal, playbook=proposal.playbook_id)
    return proposal


def _lock_proposal(
    actor: Actor, proposal_id: UUID | str, seen: str, *, allow_stale: bool = False
) -> tuple[Proposal, ProposalPreview]:
    """Lock a proposal's owner and playbook, and refuse unless it is still what the admin saw."""
    actor.require_admin()
    proposal = get_proposal(actor, proposal_id)
    if proposal.owner is not None:
        lock_owner(proposal.owner)
    lock_again(proposal.playbook)
    proposal = get_proposal(actor, proposal_id)
    if proposal.status == ProposalStatus.STALE and not allow_stale:
        raise Conflict(
            f"This proposal is stale: the {kind_of(proposal.playbook)} has changed, and it no longer applies."
        )
    if proposal.status not in (ProposalStatus.PENDING, ProposalStatus.STALE):
        raise Conflict(f"{proposal.decided_by or 'An operator'} has already {proposal.status} this proposal.")
    shown = preview_proposal(proposal)
    if shown.stamp != seen:
        raise Conflict(
            f"The {kind_of(proposal.playbook)} has changed since you opened this. Read the fresh diff, then decide."
        )
    return proposal, shown


def _refuse_move(proposal: Proposal) -> None:
    if proposal.moves_to_id:
        raise Invalid("A move keeps the section's wording. Approve it as it is, or reject it and move again.")


def _reworded(proposal: Proposal, wording: str) -> str:
    _refuse_move(proposal)
    limits.check_text("wording", wording, PLAYBOOK_BYTES)
    if not (proposal.old or wording.strip()):
        raise Invalid("The new text is empty. Write the rule, or reject the proposal.")
    text = ahead.redact(with_lf(wording), current_policy().redact).text
    # The final line break is easily lost in a text box, and the next rule would then join this one.
    return f"{text}\n" if text and proposal.new.endswith("\n") and not text.endswith("\n") else text


def _result(proposal: Proposal, new: str) -> str:
    playbook = proposal.playbook
    text = carried_over(
        playbook, Edit(proposal.old, new), text_of(playbook, proposal.base_number), text_of(playbook)
    )
    if text is None:
        raise Invalid(
            f"With this wording the {kind_of(playbook)} would not change, or the change no longer fits it."
        )
    check_result(playbook, text)
    return text


def _close(actor: Actor, proposal: Proposal, status: ProposalStatus) -> None:
    proposal.status = status
    proposal.decided_at = actor.now()
    proposal.decided_by_id = actor.staff_id
    proposal.save()
