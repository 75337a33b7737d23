"""An agent's proposals to change its own rules."""

from typing import Any

from django.urls import reverse

from memadmin.access.lookups import find_owner, owner_id_for, parse_id
from memadmin.access.site_url import absolute_url
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Outcome, Scope
from memadmin.core.errors import Forbidden, Invalid, NotFound
from memadmin.core.rules import procedures
from memadmin.core.rules.edits import Edit
from memadmin.core.sources import Source
from memadmin.core.text.diffs import unified
from memadmin.models import Proposal
from memadmin.models.owners import owner_known_as
from memadmin.rules.preview import preview_proposal
from memadmin.rules.procedures import find_procedure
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
    procedure: str | None = None,
    description: str | None = None,
    body: str | None = None,
) -> Proposal:
    actor.require_scope(Scope.WRITE)
    if actor.agent_id is None or (shared and actor.bound_owner is not None):
        raise Forbidden("A key that is bound to an owner cannot propose a shared rule. Leave 'shared' out.")
    owner_id = _owner(actor, owner)
    if procedure is not None:
        edit, base = _procedure_edit(
            actor, None if shared else owner_id, procedure, description, body, append, old, new
        )
    elif description is None and body is None:
        edit, base = _edit(append, old, new), None
    else:
        raise Invalid("'description' and 'body' are a procedure's. Give its name in 'procedure'.")
    request = ProposalInput(
        source=source,
        reason=reason,
        edit=edit,
        owner=owner_id,
        shared=shared,
        run=run,
        procedure=procedure or "",
        base=base,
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
    rows = rows.filter(owner=None) if owner_id is None else rows.filter(owner=owner_known_as(owner_id))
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
        "owner": proposal.owner.id_of(proposal.filed_under) if proposal.owner else None,
        "shared": proposal.playbook.owner_id is None,
        "procedure": proposal.playbook.name or None,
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
    actor.require_whole_owner()  # A person has one playbook, and a proposal quotes it.
    return None if named is None and actor.bound_owner is None else owner_id_for(actor, named)


def _procedure_edit(
    actor: Actor,
    owner_id: str | None,
    name: str,
    description: str | None,
    body: str | None,
    *lines: str | None,
) -> tuple[Edit, int]:
    """The edit, and the version that it is of. `lines` are the arguments of `_edit`."""
    procedures.check_name(name)
    found = find_procedure(actor.agent_id, find_owner(owner_id) if owner_id else None, name)
    current = found if found and (found.owner_id is None) == (owner_id is None) else None
    if description is not None or body is not None:
        if any(each is not None for each in lines):
            raise Invalid("Give 'description' and 'body', or else 'append', or 'old' with 'new'.")
        limits.check_text("description", description or "", procedures.DESCRIPTION_CHARS)
        limits.check_text("body", body or "", procedures.BODY_CHARS)
    if current is None:
        if description is not None and body is not None:
            return Edit("", procedures.Procedure(description, body).text), 0
        if found:
            raise Invalid(
                "This procedure is shared. Send 'shared' to change it for everyone, "
                "or 'description' and 'body' for one of this owner's own."
            )
        raise Invalid("There is no such procedure yet. To propose one, give both 'description' and 'body'.")
    if description is None and body is None:
        return _edit(*lines), current.number
    was = procedures.parse(current.text)
    wanted = procedures.Procedure(
        was.description if description is None else description,
        was.body if body is None else body,
        was.fields,
    )
    return Edit(current.text, wanted.text), current.number


def _edit(append: str | None, old: str | None, new: str | None) -> Edit:
    if append is not None and old is None and new is None:
        return Edit("", append)
    if append is None and old and new is not None:
        return Edit(old, new)
    raise Invalid(
        "Give either 'append', or 'old' with 'new'. 'old' cannot be empty; an empty 'new' removes it."
    )
