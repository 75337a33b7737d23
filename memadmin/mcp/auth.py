"""Whose memory a request is about, and how far it is trusted. The host says; the model cannot."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from memadmin.access.api_keys import SAMPLE_OWNER, actor_for_header, may_be_default
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.audiences import Audience, clean_audience, split_names
from memadmin.core.errors import Invalid
from memadmin.core.policy import OWN_SOURCE
from memadmin.core.sources import Source, classify_source

PREFIX = "X-Memadmin-"
# SAMPLE_OWNER in brackets, or a variable that the client or the shell did not expand.
_VARIABLE = re.compile(r"[$<{%]+OWNER(_ID)?[>}%]*|\$\{[\w:.-]+\}")
_ENCODED = "UTF-8''"
_FLAGS = {"": None, "true": True, "false": False}
_KNOWN = (
    "Owner",
    "Run",
    "Task",
    "Audience",
    "Internal",
    "Source",
    "Source-Ref",
    "Source-Sender",
    "Source-Url",
)


@dataclass(frozen=True, slots=True)
class Caller:
    actor: Actor
    named_owner: str | None
    run: str
    task: str
    source: Source
    # For what it writes. None is as in a write that names neither.
    audience: Audience = None
    internal: bool | None = None

    @property
    def owner(self) -> str:
        if owner := self.named_owner or self.actor.bound_owner:
            return owner
        raise Invalid(
            f"Memory is not set up: this connection names no owner. Its host must send the header "
            f"{PREFIX}Owner, or use a key that is bound to an owner. Tell the user, and carry on without memory."
        )


def caller_for(headers: Mapping[str, str]) -> Caller:
    actor = actor_for_header(headers.get("Authorization", ""))
    given = {
        name.title().removeprefix(PREFIX): value
        for name, value in headers.items()
        if name.title().startswith(PREFIX)
    }
    if given.keys() - set(_KNOWN):
        raise Invalid(f"A header is misspelt. After {PREFIX} comes one of: {', '.join(_KNOWN)}.")
    owner, run, task, names, internal, source_type, *details = (
        _decoded(name, given[name]) if name in given else "" for name in _KNOWN
    )
    if owner == SAMPLE_OWNER or _VARIABLE.fullmatch(owner):
        raise Invalid(
            f"The header {PREFIX}Owner holds a placeholder. In the MCP client's settings, replace it with the id "
            "of the person or project to remember, or set the variable that it names."
        )
    if owner:
        actor.require_owner(owner)
    policy = current_policy()
    # The policy may have come to trust the key's default since the key was made.
    default = actor.default_source if may_be_default(actor.default_source, policy) else ""
    source = Source(source_type or default or OWN_SOURCE, *details)
    classify_source(source, actor, policy, str)
    # Most desktop clients can only send fixed headers, and a draft needs some run to belong to.
    run = run or f"mcp-{actor.id[-8:]}-{actor.now():%Y-%m-%d}"
    if internal.lower() not in _FLAGS:
        raise Invalid(f"The header {PREFIX}Internal must be true or false.")
    audience = clean_audience(split_names(names))
    return Caller(actor, owner or None, run, task, source, audience, _FLAGS[internal.lower()])


def _decoded(name: str, value: str) -> str:
    """Servers blank a header that is not ASCII, so other text comes encoded as in RFC 8187."""
    with suppress(UnicodeError):
        if value.isascii() and (rest := value.removeprefix(_ENCODED)):
            return value if rest == value else unquote(rest, errors="strict")
    raise Invalid(
        f"The header {PREFIX}{name} is empty or not ASCII. Percent-encode other text, as in {_ENCODED}jos%C3%A9."
    )
