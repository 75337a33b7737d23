"""Who may read a memory: the agents in its audience and, unless it is internal, its owner. Staff read all."""

from collections.abc import Iterable, Sequence
from typing import Protocol
from uuid import UUID

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Invalid

MOST_AGENTS = 50

# Agents' names, sorted. None is every agent.
Audience = list[str] | None


class Addressed(Protocol):
    @property
    def audience(self) -> Sequence[str] | None: ...
    @property
    def internal(self) -> bool: ...


class Filed(Addressed, Protocol):
    @property
    def filed_under(self) -> UUID | None: ...


def clean_audience(names: object) -> Audience:
    """As it is stored. A name need not be an agent's yet."""
    if names is None:
        return None
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise Invalid("'audience' must be a list of agents' names, such as [\"sales\"].")
    if len(names) > MOST_AGENTS:
        raise Invalid(f"'audience' has {len(names):,} names; the limit is {MOST_AGENTS}.")
    for name in names:
        if not name.strip():
            raise Invalid("'audience' has an empty name. For every agent, give an empty list.")
        limits.check_text("audience", name, limits.NAME_CHARS)
    return sorted({name.strip() for name in names}) or None


def split_names(text: str) -> list[str]:
    """Names with commas between, as in a header, a flag or a cell."""
    return [name.strip() for name in text.split(",") if name.strip()]


def includes(audience: Sequence[str] | None, agent_name: str) -> bool:
    return audience is None or agent_name in audience


def may_read(actor: Actor, row: Filed) -> bool:
    """For a row that is already loaded. Queries use `models.base.visible_to` or `models.sql.visible_to`."""
    if actor.kind is ActorKind.OWNER:
        return not row.internal
    if actor.only_filed is not None and row.filed_under not in actor.only_filed:
        return False
    return not actor.is_agent or includes(row.audience, actor.agent_name)


def contains(wider: Sequence[str] | None, narrower: Sequence[str] | None) -> bool:
    return wider is None or (narrower is not None and set(narrower) <= set(wider))


def covers(one: Addressed, other: Addressed) -> bool:
    """Whether everyone who may read `other` may read `one`."""
    return contains(one.audience, other.audience) and (other.internal or not one.internal)


def same_readers(one: Addressed, other: Addressed) -> bool:
    return (one.audience, one.internal) == (other.audience, other.internal)


def is_open_to_all(row: Addressed) -> bool:
    return row.audience is None and not row.internal


def narrowest(audiences: Iterable[Audience]) -> Audience:
    """The agents that are in all of them or, if there is none, the first that names any."""
    named = [audience for audience in audiences if audience]
    return (sorted(set(named[0]).intersection(*named)) or named[0]) if named else None
