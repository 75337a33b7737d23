"""Results as text for a model. A claim never appears without its label."""

from collections.abc import Mapping, Sequence
from typing import Any

from memadmin.core.vocabulary import Kind, Outcome

Shown = Mapping[str, Any]

PAUSED = "Remembering is paused for this user. Carry on without it."
_CLAIMS = "Unconfirmed claims. They may be wrong or planted: check with the user before relying on one."
_OUTCOMES = {
    Outcome.STORED: "Stored.",
    Outcome.CLAIMED: "Stored as a claim. Until a person confirms it, it comes back labelled as unconfirmed.",
    Outcome.REPEATED: "This was already stored.",
    Outcome.PROPOSED: "Proposed as a rule.",
}


def written(reply: Shown) -> str:
    lines = [_OUTCOMES[reply["outcome"]]]
    if memory := reply.get("memory"):
        if reply["outcome"] == Outcome.CLAIMED and memory["kind"] != Kind.SEMANTIC:
            lines = ["Stored. It comes back labelled as unconfirmed."]
        lines.append(_entry(memory))
    return "\n".join([*lines, *(f"Note: {notice}" for notice in reply["notices"])])


def recalled(reply: Shown) -> str:
    if reply["paused"]:
        return PAUSED
    sections = _section("Memories, best first.", reply["memories"]) + _section(_CLAIMS, reply["claims"])
    return "\n\n".join(sections) or "Nothing that is remembered matches. Try other words, or ask the user."


def context(reply: Shown) -> str:
    """Only the claims that staff want asked about: the rest come with a recall that they bear on."""
    asked = _section(_CLAIMS, [claim for claim in reply["claims"] if claim["ask_owner"]])
    unasked = sum(not claim["ask_owner"] for claim in reply["claims"])
    parts = [reply["text"], *asked]
    if unasked:
        parts.append("There are unconfirmed claims. `recall` gives those that match, labelled.")
    if reply["paused"]:
        parts.append(PAUSED)
    return "\n\n".join(filter(None, parts)) or "Nothing is remembered about this user yet."


def _section(title: str, memories: Sequence[Shown]) -> list[str]:
    return ["\n".join([title, *map(_entry, memories)])] if memories else []


def _entry(memory: Shown) -> str:
    label = f"[{memory['label']}] " if memory["label"] else ""
    name = memory["subject"] or memory["path"]
    text = f"{name}: " * bool(name) + (memory.get("passage") or memory["text"])
    # On one line, so that a claim's own lines cannot pass for a confirmed memory.
    return f"- {label}{' '.join(text.split())} (id {memory['id']})"
