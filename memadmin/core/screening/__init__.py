"""Spots text that addresses the agent or gives it orders. A heuristic: trust never rests on it."""

import re
from collections.abc import Iterator

from memadmin.core.screening import other_languages, prompt_injection
from memadmin.core.screening.obfuscation import deobfuscated_variants
from memadmin.core.text import scan

# A line that goes on in lower case was only wrapped.
_SENTENCE_END = re.compile(r"(?<![ .][A-Za-z])[.!?][\"'”’)]?\s+|[。！？]\s*|\n(?![a-z])\s*")
_CLOSED = re.compile(r"[.!?。！？][\"'”’)]?\s*\Z|\n\s*\n")
# Dropping a sentence can join its neighbours into a new order. The bound keeps the time linear.
_PASSES = 3
# More than a full page of prose has. Reading more would hold a lock too long, so the rest counts as orders.
MOST_SENTENCES = 25_000


def gives_orders(text: str) -> bool:
    return any(True for _ in _orders(_sentences(text)))


def drop_orders(text: str) -> str:
    """The text without the sentences that give orders. The others stay as they were written."""
    for _ in range(_PASSES):
        sentences = _sentences(text)
        dropped = set(_orders(sentences))
        if not dropped:
            return text
        text = "".join(sentence for at, sentence in enumerate(sentences) if at not in dropped).strip()
    return ""


def reads_like_rule(text: str) -> bool:
    """Says what the agent is to do from now on, harmless or not, so it may belong in a playbook."""
    lasting = (
        prompt_injection.is_lasting_command(next(deobfuscated_variants(sentence)))
        for sentence in _sentences(text)
    )
    return any(lasting) or gives_orders(text)


def _sentences(text: str) -> list[str]:
    ends = [match.end() for match in scan.finditer(_SENTENCE_END, text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]


def _orders(sentences: list[str]) -> Iterator[int]:
    yield from range(MOST_SENTENCES, len(sentences))
    open_line = ""
    for at, sentence in enumerate(sentences[:MOST_SENTENCES]):
        if _is_order(sentence):
            yield at
            open_line = ""
            continue
        if open_line and sentence[0].isalpha() and _is_order(open_line + sentence):
            yield from (at - 1, at)
        open_line = "" if _CLOSED.search(sentence[-8:]) else sentence


def _is_order(sentence: str) -> bool:
    return any(
        prompt_injection.is_order(each) or other_languages.is_order(each)
        for each in deobfuscated_variants(sentence)
    )
