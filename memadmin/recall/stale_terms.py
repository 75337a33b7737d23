"""Lets a search read rows whose stored terms are older than this version, or than the policy's languages."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar
from uuid import UUID

from memadmin.core.paths import ROOT
from memadmin.core.text.search import Languages, stored_terms
from memadmin.models import Memory

K = TypeVar("K")
# A search makes the terms of this much text anew. Beyond it, rows are found by the terms that they have.
MOST_ROWS, _MOST_CHARS = 2_000, 500_000


class Titled(NamedTuple):
    """What passages are made from, before there is a row."""

    text: str
    subject: str
    path: str


def passage_text(memory: Memory | Titled, start: int, end: int) -> str:
    """What a passage is found by: its stretch of the text, after the subject or the page's name."""
    name = memory.path.removeprefix(ROOT + "/").removesuffix(".md")
    title = (name if start == 0 else "") if memory.path else memory.subject
    return f"{title}: {memory.text[start:end]}" if title else memory.text[start:end]


def passage_texts(passages: Iterable[tuple[K, UUID, int, int]]) -> dict[K, str]:
    """From each passage's key, memory, start and end. One that was erased meanwhile is left out."""
    listed = list(passages)
    memories = Memory.objects.only("subject", "path", "text").in_bulk({row[1] for row in listed})
    return {key: passage_text(memories[pk], start, end) for key, pk, start, end in listed if pk in memories}


def current_terms(texts: Iterable[tuple[K, str]], languages: Languages) -> dict[K, str]:
    """Give the newest texts first."""
    made, chars = {}, 0
    for key, text in texts:
        made[key] = stored_terms(text, languages).terms
        if (chars := chars + len(text)) > _MOST_CHARS:
            break
    return made
