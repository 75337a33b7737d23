"""A memory as agents are given it. Evidence is for people, so it is left out."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.budget import OUTDATED_LABEL
from memadmin.core.enums import Scope, Status
from memadmin.models import Memory, sql
from memadmin.recall.disputed_links import text_for


@lru_cache(maxsize=64)  # The memories of one reply share most of their times.
def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z") if moment else None


def get_label(claim: Memory) -> str:
    """Only a type and a date: a sender or a reference is the outsider's own text."""
    return f"claimed by {claim.source_type} of {claim.observed_at.astimezone(UTC).date().isoformat()}"


def serialize_memories(
    actor: Actor, memories: Sequence[Memory], owner_id: str, now: datetime
) -> list[dict[str, Any]]:
    agents, runs = _names(memories, "agent"), _names(memories, "run")
    pages = absolute_url("/memories/")
    return [
        {
            "id": (pk := str(memory.id)),
            "owner": owner_id,
            "kind": memory.kind,
            "subject": memory.subject or None,
            "path": memory.path or None,
            "key": memory.key or None,
            "text": text_for(actor, memory),
            "status": (status := memory.status_as_of(now)),
            "label": get_label(memory)
            if status == Status.CLAIMED
            else memory.outdated_by_id and OUTDATED_LABEL,
            "outdated_by": str(memory.outdated_by_id) if memory.outdated_by_id else None,
            "ask_owner": status == Status.CLAIMED and memory.asked_at is not None,
            "source": {
                "type": memory.source_type,
                "ref": memory.source_ref or None,
                "sender": memory.source_sender or None,
                "url": memory.source_url or None,
                "trusted": memory.source_trusted,
                "named_type": memory.source_named_type or None,
            },
            "agent": agents.get(memory.agent_id),
            "run": runs.get(memory.run_id) if memory.run_id else None,
            "task": memory.task or None,
            "observed_at": timestamp(memory.observed_at),
            "written_at": timestamp(memory.written_at),
            "confirmed_at": timestamp(memory.confirmed_at),
            "accepted_by": memory.accepted_by or None,
            "expires_at": timestamp(memory.expires_at),
            "supersedes": str(memory.supersedes_id) if memory.supersedes_id else None,
            "repeats": memory.repeats,
            "pinned": memory.pinned,
            "audience": memory.audience,
            "internal": memory.internal,
            "metadata": memory.metadata,
            "review_url": f"{pages}{pk}/",
        }
        for memory in memories
    ]


def serialize_memory(actor: Actor, memory: Memory, now: datetime) -> dict[str, Any]:
    return serialize_memories(actor, [memory], memory.owner.called, now)[0]


def serialize_references(actor: Actor, memories: Sequence[Memory]) -> list[dict[str, str | None]]:
    return [{"id": str(m.pk), "text": m.text if may_quote(actor, m) else None} for m in memories]


def may_quote(actor: Actor, memory: Memory) -> bool:
    """A key that cannot read gets only ids. No key gets a disputed text, or a whole page."""
    return Scope.READ in actor.scopes and not (memory.restricted or memory.is_page)


def without_content(shown: dict[str, Any]) -> dict[str, Any]:
    """A serialized memory, for a key that cannot read and did not send its words."""
    source = shown["source"] | dict.fromkeys(("ref", "sender", "url"))
    return shown | {"text": "", "subject": None, "key": None, "metadata": {}, "source": source}


def _names(memories: Sequence[Memory], link: str) -> dict[Any, str]:
    """Of their agents or runs, by id. Only those that did not come with a memory are read."""
    names, unread, field, is_cached = {}, set(), f"{link}_name", getattr(Memory, link).is_cached
    for memory in memories:
        if (pk := getattr(memory, f"{link}_id")) is None:
            continue
        if hasattr(memory, field):
            names[pk] = getattr(memory, field)
        elif is_cached(memory):
            names[pk] = getattr(memory, link).name
        else:
            unread.add(pk)
    if unread := unread - names.keys():
        among, values = sql.one_of("id", unread)
        for pk, name in sql.rows(f"SELECT id, name FROM memadmin_{link} WHERE {among}", values):
            names[sql.as_uuid(pk) if link == "run" else pk] = name
    return names
