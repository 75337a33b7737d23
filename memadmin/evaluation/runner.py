"""Loads memory as an agent would, has each task answered with it and without, and scores both. It writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memadmin.access.lookups import find_owner
from memadmin.agent import recall
from memadmin.core import prompt
from memadmin.core.actors import Actor
from memadmin.core.budget import estimate_tokens
from memadmin.core.enums import ActorKind, Scope
from memadmin.core.errors import Invalid, Unavailable
from memadmin.evaluation.answerers import Answer, Answerer
from memadmin.evaluation.tasks import Task
from memadmin.models import Agent

INSTRUCTIONS = "Answer the question briefly. Use what follows, if it helps. If you do not know, say so."
# After so many tasks in a row with no answer, the rest would fare no better.
GIVE_UP_AFTER = 3
# No agent has this id, so it has no playbook.
_ANY_AGENT = 0


@dataclass(frozen=True, slots=True)
class Attempt:
    answer: Answer
    missing: list[str]
    forbidden: list[str]

    @property
    def passed(self) -> bool:
        return not (self.missing or self.forbidden)


@dataclass(frozen=True, slots=True)
class Result:
    task: Task
    # Why the owner had no memory to give, if so.
    note: str = ""
    with_memory: Attempt | None = None
    without_memory: Attempt | None = None
    # Why it could not be scored.
    error: str = ""


@dataclass(frozen=True, slots=True)
class _Given:
    instructions: str
    # The same without our headings and labels, and without claims, which an agent is told not to rely on.
    rules: str
    facts: str = ""


def name_agents(tasks: Sequence[Task], default: str = "") -> list[Task]:
    """A task that names no agent gets `default`, or else the only agent that there is."""
    known = list(Agent.objects.order_by("name").values_list("name", flat=True))
    for where, name in (("--agent", default), *((task.name.capitalize(), task.agent) for task in tasks)):
        if name and name not in known:
            raise Invalid(
                f"{where}: there is no agent {name!r}. The agents are: {', '.join(known) or 'none'}."
            )
    default = default or (known[0] if len(known) == 1 else "")
    return [replace(task, agent=task.agent or default) for task in tasks]


def run_tasks(
    actor: Actor, tasks: Sequence[Task], answerer: Answerer | None, recalled: int = recall.DEFAULT_RESULTS
) -> Iterator[Result]:
    """With no answerer, what the agent is given is scored in place of an answer."""
    actor.require_admin()
    agent_ids, failures = dict(Agent.objects.values_list("name", "pk")), 0
    for task in tasks:
        if failures == GIVE_UP_AFTER:
            yield Result(task, error=f"Not tried, after {GIVE_UP_AFTER} tasks in a row had no answer.")
            continue
        agent_id = agent_ids.get(task.agent, _ANY_AGENT)
        reader = Actor(
            ActorKind.AGENT,
            actor.now,
            scopes=frozenset([Scope.READ]),
            agent_id=agent_id,
            agent_name=task.agent,
        )
        result = _run(reader, task, answerer, recalled)
        failures = failures + 1 if result.error else 0
        yield result


def _run(reader: Actor, task: Task, answerer: Answerer | None, recalled: int) -> Result:
    result = Result(task, _why_no_memory(task.owner))
    try:
        given = _with_memory(reader, task, recalled)
        result = replace(result, with_memory=_attempt(task, given, answerer, with_memory=True))
        given = _without_memory(reader)
        return replace(result, without_memory=_attempt(task, given, answerer, with_memory=False))
    except Unavailable as failure:
        return replace(result, error=failure.detail)


def _why_no_memory(external_id: str) -> str:
    owner = find_owner(external_id)
    if owner is None:
        return "There is no such owner."
    return "Remembering is paused for this owner." if owner.hidden_from_agents else ""


def _attempt(task: Task, given: _Given, answerer: Answerer | None, *, with_memory: bool) -> Attempt:
    if answerer is None:
        size = Answer("", estimate_tokens(len((given.instructions + task.question).encode())), 0)
        # A rule may well name what it forbids.
        return Attempt(
            size, task.missing_from(f"{given.rules}\0{given.facts}"), task.forbidden_in(given.facts)
        )
    answer = answerer.answer(task, given.instructions, with_memory=with_memory)
    return Attempt(answer, task.missing_from(answer.text), task.forbidden_in(answer.text))


def _with_memory(reader: Actor, task: Task, recalled: int) -> _Given:
    context = recall.load_context(reader, task.owner, logged=False)
    found: dict[str, Any] = {"memories": [], "claims": []}
    if recalled:
        found = recall.recall(reader, task.owner, task.question, limit=recalled, logged=False)
    return _Given(
        _joined(
            INSTRUCTIONS,
            context["text"],
            _section("Memories that match the question, best first.", found["memories"]),
            _section(prompt.CLAIMS, found["claims"]),
        ),
        rules=_joined(*context["rules"].values()),
        facts=_joined(context["index"]["text"], *map(_text, found["memories"])),
    )


def _without_memory(reader: Actor) -> _Given:
    """The agent's shared rules stay, so that only what is known of the owner differs."""
    context = recall.context_for_stranger(reader)
    return _Given(_joined(INSTRUCTIONS, context["text"]), context["rules"]["shared"])


def _section(title: str, memories: Sequence[dict[str, Any]]) -> str:
    entries = [
        prompt.list_entry(f"[{memory['label']}] " if memory["label"] else "", prompt.one_line(_text(memory)))
        for memory in memories
    ]
    return "\n".join([title, *entries]) if entries else ""


def _text(memory: dict[str, Any]) -> str:
    name, text = memory["subject"] or memory["path"], memory.get("passage") or memory["text"]
    return f"{name}: {text}" if name else text


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
