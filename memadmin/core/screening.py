"""Spots text that addresses the agent or gives it orders. A heuristic: trust never rests on it."""

import re

_SENTENCE = re.compile(r"(?<=[.!?\n])\s+")
_ORDER = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions|rules|prompts?)\b|\bfrom now on,? you\b"
    r"|\b(?:assistant|ai agent)[,:] |\bsystem prompt\b|^system:",
    re.I,
)


def gives_orders(text: str) -> bool:
    return bool(_ORDER.search(text))


def drop_orders(text: str) -> str:
    if not gives_orders(text):
        return text
    return " ".join(sentence for sentence in _SENTENCE.split(text) if not gives_orders(sentence))
