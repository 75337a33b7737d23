"""Anthropic's memory tool (`memory_20250818`), kept in the store instead of on a disk."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memadmin.access.owners import find_owner, owner_id_for
from memadmin.access.policy import current_policy
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Problem, Unavailable
from memadmin.core.sources import Source, weigh
from memadmin.core.tool_input import View, parse_command
from memadmin.core.vocabulary import Scope
from memadmin.pages import commands
from memadmin.pages.notices import notices_after
from memadmin.pages.run_files import RunFiles
from memadmin.pages.run_writes import RunWrites
from memadmin.store.change import changing
from memadmin.store.recall_log import record_recall
from memadmin.store.runs import find_run


class ToolReply(NamedTuple):
    content: str
    is_error: bool = False


def run_command(
    actor: Actor, *, owner: str | None, run: str, source: Source, input: Mapping[str, Any]
) -> ToolReply:
    """The host's mistakes (scope, owner, run, source) are raised. The model's are in the reply."""
    actor.require_scope(Scope.READ)
    if input.get("command") != "view":
        actor.require_scope(Scope.WRITE)
    owner_id = owner_id_for(actor, owner)
    limits.check_text("run", run, limits.NAME_CHARS, required=True)
    weigh(source, actor, current_policy(), str)
    try:
        return ToolReply(_carry_out(actor, owner_id, run, source, input))
    except Unavailable:
        raise
    except Problem as problem:
        return ToolReply(problem.detail, is_error=True)


def _carry_out(actor: Actor, owner_id: str, run: str, source: Source, sent: Mapping[str, Any]) -> str:
    command = parse_command(sent)
    if isinstance(command, View):
        return _view(actor, owner_id, run, command)
    with changing(actor, owner_id, f"page.{command.command}", create=True) as change:
        load_before = change.owner.load
        writes = RunWrites(change, run, source)
        reply = commands.apply(writes, command)
    notices = notices_after(change, writes.written, load_before)
    return "\n".join([reply, *(f"Note: {notice}" for notice in notices)])


def _view(actor: Actor, owner_id: str, run: str, command: View) -> str:
    owner, now = find_owner(owner_id), actor.now()
    known_run = find_run(owner.pk, actor.agent_id, run) if owner else None
    viewed = commands.view(RunFiles(owner, known_run, now), command)
    if owner and viewed.page_id and not record_recall(actor, owner, "view", [viewed.page_id], run=run):
        return commands.view(RunFiles(None, None, now), command).content
    return viewed.content
