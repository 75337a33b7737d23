"""An agent's writes: remember, relay the owner's answer, retract, end a task."""

from collections.abc import Callable
from typing import Any

from memadmin.access.owners import find_owner, owner_id_for
from memadmin.access.rows import NO_SUCH_MEMORY
from memadmin.agent.presenting import present_one
from memadmin.agent.proposals import propose, proposed_reply
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, NotFound
from memadmin.core.vocabulary import Kind, Scope
from memadmin.models.memories import Memory
from memadmin.store import lifecycle
from memadmin.store.admission import admit, refuse_if_paused
from memadmin.store.change import Change, changing
from memadmin.store.runs import open_run
from memadmin.store.writing import Write, Written, write

_DISPUTED = "The owner has disputed this, so it is hidden from agents until staff have looked at it."


def remember(actor: Actor, owner: str | None, request: Write) -> dict[str, Any]:
    actor.require_scope(Scope.WRITE)
    owner_id = owner_id_for(actor, owner)
    if request.kind == Kind.PROCEDURAL:
        return _propose_as_rule(actor, owner_id, request)
    with changing(actor, owner_id, "memory.write", create=True) as change:
        return write_reply(change, write(change, request))


def write_reply(change: Change, written: Written) -> dict[str, Any]:
    hidden = written.memory.restricted
    return {
        "outcome": written.outcome,
        "memory": None if hidden else present_one(written.memory, change.now),
        "proposal": None,
        "notices": [*written.notices, _DISPUTED] if hidden else written.notices,
    }


def confirm(actor: Actor, owner: str | None, memory_id: str, run: str | None = None) -> dict[str, Any]:
    return _relay(actor, owner, memory_id, run, "claim.confirm", lifecycle.activate)


def deny(actor: Actor, owner: str | None, memory_id: str, run: str | None = None) -> dict[str, Any]:
    return _relay(actor, owner, memory_id, run, "claim.deny", lifecycle.reject_claim)


def retract(actor: Actor, owner: str | None, memory_id: str) -> dict[str, Any]:
    actor.require_scope(Scope.VOUCH)
    with changing(actor, owner_id_for(actor, owner), "memory.retract") as change:
        refuse_if_paused(change)
        return present_one(lifecycle.retract(change, _within_reach(change, memory_id)), change.now)


def end_task(actor: Actor, owner: str | None, task: str) -> int:
    """Expire a task's notes, and return how many there were."""
    actor.require_scope(Scope.WRITE)
    limits.check_text("task", task, limits.NAME_CHARS, required=True)
    found = find_owner(owner_id_for(actor, owner))
    if found is None:
        return 0
    with changing(actor, found, "task.end") as change:
        refuse_if_paused(change)
        notes = change.select("status IN ('active', 'claimed') AND kind = 'working' AND task = %s", [task])
        for note in notes:
            lifecycle.expire(change, note)
    return len(notes)


def _relay(
    actor: Actor,
    owner: str | None,
    memory_id: str,
    run: str | None,
    action: str,
    step: Callable[[Change, Memory], Memory],
) -> dict[str, Any]:
    actor.require_scope(Scope.VOUCH)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    with changing(actor, owner_id_for(actor, owner), action) as change:
        admit(change, run)
        claim = _within_reach(change, memory_id)
        if claim.is_page or claim.kind == Kind.WORKING:
            raise Invalid("The owner can answer only for a claimed fact, not for a page or a working note.")
        if relaying := open_run(change, run):
            change.note(run=relaying.pk)
        return present_one(step(change, claim), change.now)


def _within_reach(change: Change, memory_id: str) -> Memory:
    memory = change.get(memory_id)
    if memory.restricted or memory.is_draft:
        raise NotFound(NO_SUCH_MEMORY)
    return memory


def _propose_as_rule(actor: Actor, owner_id: str, request: Write) -> dict[str, Any]:
    limits.check_text("text", request.text, limits.FACT_CHARS, required=True)
    if request.supersedes:
        raise Invalid("A rule supersedes no memory. To change a rule, propose 'old' and 'new'.")
    proposal = propose(
        actor,
        source=request.source,
        reason=request.evidence or "Written as a procedural memory.",
        owner=owner_id,
        run=request.run,
        append=request.text,
    )
    return {**proposed_reply(proposal), "memory": None}
