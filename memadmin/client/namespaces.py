"""How a LangGraph namespace and key become a memory's key. These are stored, so they cannot change."""

import re

Namespace = tuple[str, ...]
OWNER = "{owner}"
# LangGraph allows no empty label and no period in one, so this cannot occur within a namespace.
_END = ".."
_NAME = re.compile(r"[^\W\d][\w -]{0,39}")
_RANDOM = re.compile(r"\d.*\d.*\d")


def key_prefix(labels: Namespace) -> str:
    """What the keys in a namespace, and in those below it, start with."""
    return ".".join(labels) + "."


def own_key(labels: Namespace, key: str) -> str:
    return ".".join(labels) + _END + key


def split_key(stored: str) -> tuple[Namespace, str]:
    labels, _, key = stored.partition(_END)
    return tuple(labels.split(".")), key


def subject_for(key: str) -> str | None:
    """A key such as "diet" says what a value is about. A generated id does not."""
    return key if _NAME.fullmatch(key) and not _RANDOM.search(key) else None
