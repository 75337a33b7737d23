"""An agent's proposals to change its own rules."""

from typing import Any

from django.urls import reverse

from memadmin.access.lookups import owner_id_for, parse_id
from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.enums import Outcome, Scope
from memadmin.core.errors import Forbidden, Invalid, NotFound
from memadmin.core.rule_edits import Edit
from memadmin.core.sources import Source
from memadmin.core.text.diffs import unified
from memadmin.models import Proposal
from memadmin.rules.preview import preview_proposal
from memadmin.rules.propose import ProposalInput, create_proposal, notices_of

_NOT_FOUND = "There is no such proposal for this agent and owner. Name the 'owner' that it was made with."


def propose(
    actor: Actor,
    *,
    source: Source,
    reason: str,
    owner: str | None,
    shared: bool = False,
    run: str | None = None,
    append: str | None = None,
    old: str | None = None,
    new: str | None = None,
) -> Proposal:
    actor.require_scope(Scope.WRITE)
    if actor.agent_id is None or (shared and actor.bound_owner is not None):
        raise Forbidden("A key that is bound to an owner cannot propose a shared rule. Leave 'shared' out.")
    request = ProposalInput(
        source=source,
        reason=reason,
        edit=_edit(append, old, new),
        owner=_owner(actor, owner),
        shared=shared,
        run=run,
    )
    return create_proposal(actor, actor.agent_id, request).proposal


def proposed_reply(proposal: Proposal) -> dict[str, Any]:
    notices = [*notices_of(proposal), "Nothing changes until an admin approves this proposal."]
    return {"outcome": Outcome.PROPOSED, "proposal": serialize_proposal(proposal), "notices": notices}


def get_proposal(actor: Actor, owner: str | None, proposal_id: str) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    owner_id = _owner(actor, owner)
    rows = Proposal.objects.filter(playbook__agent_id=actor.agent_id or 0).select_related(
        "playbook", "owner", "run"
    )
    rows = rows.filter(owner=None) if owner_id is None else rows.filter(owner__external_id=owner_id)
    proposal = rows.filter(pk=parse_id(proposal_id, _NOT_FOUND)).first()
    if proposal is None or (proposal.owner and proposal.owner.hidden_from_agents):
        raise NotFound(_NOT_FOUND)
    return serialize_proposal(proposal)


def serialize_proposal(proposal: Proposal) -> dict[str, Any]:
    shown = preview_proposal(proposal)
    return {
        "id": str(proposal.pk),
        "status": proposal.status,
        "diff": unified(shown.before, shown.after, old_name=f"version {shown.number}", new_name="proposed"),
        "owner": proposal.owner.external_id if proposal.owner else None,
        "shared": proposal.playbook.owner_id is None,
        "run": proposal.run.name if proposal.run else None,
        "reason": proposal.reason,
        "base_version": shown.number,
        "repeats": proposal.repeats,
        "created_at": proposal.created_at,
        "decision": _decision(proposal),
        "review_url": absolute_url(reverse("proposal", args=[proposal.pk])),
    }


def _decision(proposal: Proposal) -> dict[str, Any] | None:
    if proposal.decided_at is None:
        return None
    return {
        "at": proposal.decided_at,
        "reason": proposal.decision_note or None,
        "edited": proposal.edited,
        "version": proposal.resulting_number,
    }


def _owner(actor: Actor, named: str | None) -> str | None:
    return None if named is None and actor.bound_owner is None else owner_id_for(actor, named)


def _edit(append: str | None, old: str | None, new: str | None) -> Edit:
    if append is not None and old is None and new is None:
        return Edit("", append)
    if append is None and old and new is not None:
        return Edit(old, new)
    raise Invalid(
        "Give either 'append', or 'old' with 'new'. 'old' cannot be empty; an empty 'new' removes it."
    )
