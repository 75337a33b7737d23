"""An agent's procedures: listing them, and loading one."""

from typing import Any

from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.access.policy import current_policy
from memadmin.agent.memories import check_limit
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import NotFound
from memadmin.core.rules import procedures
from memadmin.models import Owner
from memadmin.rules.procedures import RANKED_CHARS, count_use, find_procedure, rank
from memadmin.rules.queries import loaded_rules
from memadmin.store.recall_log import record_recall
from memadmin.store.runs import record_early_load


def list_procedures(
    actor: Actor, owner: str | None, *, query: str | None = None, limit: int | None = None
) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    limits.check_text("query", query or "", limits.QUERY_CHARS)
    if limit is not None:
        check_limit(limit)
    found = _find_owner(actor, owner)
    listed = loaded_rules(actor.agent_id, found, head_chars=RANKED_CHARS, reader=actor).procedures
    if query and query.strip():
        ranked = rank(listed, query, current_policy().languages)
        items = [each.as_json() | {"score": round(score, 4)} for each, score in ranked]
    else:
        items = [each.as_json() | {"score": None} for each in listed]
    return {"items": items[:limit], "paused": found is not None and found.hidden_from_agents}


def get_procedure(actor: Actor, owner: str | None, name: str, *, run: str | None = None) -> dict[str, Any]:
    actor.require_scope(Scope.READ)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    limits.check_text("name", name, limits.NAME_CHARS)
    found = _find_owner(actor, owner)
    version = find_procedure(actor.agent_id, found, name, actor)
    if version and found and not found.hidden_from_agents:
        is_there = record_recall(actor, found, "view", (), run=run, playbook_version_ids=[version.pk])
        # They may have been erased while it was being read.
        version = version if is_there else find_procedure(actor.agent_id, None, name)
    if version is None:
        raise NotFound("This agent has no approved procedure of that name. List them to see their names.")
    if found is None and run and (owner_id := owner or actor.bound_owner):
        record_early_load(owner_id, run, version, actor.now())
    count_use(version, actor.now())
    procedure = procedures.parse(version.text)
    return {
        "name": name,
        "description": procedure.description,
        "shared": version.owner_id is None,
        "version": version.number,
        "body": procedure.body,
    }


def _find_owner(actor: Actor, named: str | None) -> Owner | None:
    """With no owner, there are the shared procedures."""
    return None if named is None and actor.bound_owner is None else find_owner(owner_id_for(actor, named))
