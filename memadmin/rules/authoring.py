"""An admin's own changes to a playbook. They are proposals like any other."""

from uuid import UUID

from memadmin.access.owners import owner_id_for
from memadmin.core.actors import Actor
from memadmin.core.policy import STAFF_SOURCE
from memadmin.core.rule_edits import Edit
from memadmin.core.sources import Source
from memadmin.models.agents import Agent
from memadmin.models.rules import Proposal
from memadmin.rules.playbooks import get_playbook, get_version
from memadmin.rules.proposing import Request, open_proposal


def add_rules(actor: Actor, *, agent: Agent, owner: str = "", text: str, reason: str) -> Proposal:
    """Propose lines for the end of an owner's playbook or, with no owner, of the shared one."""
    actor.require_admin()
    request = Request(
        source=Source(STAFF_SOURCE),
        reason=reason,
        edit=Edit("", text),
        owner=owner_id_for(actor, owner) if owner else None,
    )
    return open_proposal(actor, agent.pk, request).proposal


def rewrite(actor: Actor, playbook_id: UUID | str, *, base: int, text: str, reason: str) -> Proposal:
    """Propose a whole new text. `base` is the version that it was made from, so later rules are kept."""
    actor.require_admin()
    playbook = get_playbook(actor, playbook_id)
    request = Request(
        source=Source(STAFF_SOURCE),
        reason=reason,
        edit=Edit(get_version(playbook, base).text if base else "", text),
        owner=playbook.owner.external_id if playbook.owner else None,
        base=base,
    )
    return open_proposal(actor, playbook.agent_id, request).proposal
