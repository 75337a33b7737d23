"""Finds and blots out a text inside other texts, whatever its case."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from memadmin.core import frontmatter

MARK = "[erased]"
# A shorter text turns up by chance.
SHORTEST = 4
_CONTEXT = 60
# From here on come the scripts that put no spaces between words.
_UNSPACED = "\u2e80"


def fold(text: str) -> str:
    """Lower case that keeps every position, which plain `lower` does not for İ."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def phrase_of(text: str, *, is_page: bool) -> str:
    """What to look for elsewhere. Empty when the text is too short to look for."""
    phrase = fold((frontmatter.split(text)[1] if is_page else text).strip().rstrip(".!?。 "))
    return phrase if len(phrase) >= SHORTEST else ""


def spans(text: str, phrases: Collection[str]) -> list[tuple[int, int]]:
    """Where the phrases stand as whole words, in order, with overlaps joined."""
    folded = fold(text)
    joined: list[tuple[int, int]] = []
    for start, end in sorted(span for phrase in phrases for span in _occurrences(folded, phrase)):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def excerpt(value: Any, phrases: Collection[str]) -> str:
    """The first place where a text, or any text inside a JSON value, holds a phrase. Empty if none does."""
    for text in texts_in(value):
        if found := spans(text, phrases):
            start, end = max(0, found[0][0] - _CONTEXT), min(found[0][1], found[0][0] + 200) + _CONTEXT
            return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    return ""


def blot(value: Any, phrases: Collection[str]) -> Any:
    def in_text(text: str) -> str:
        kept, at = [], 0
        for start, end in spans(text, phrases):
            kept += [text[at:start], MARK]
            at = end
        return "".join(kept) + text[at:]

    return _map_texts(value, in_text)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(item)


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _occurrences(folded: str, phrase: str) -> Iterator[tuple[int, int]]:
    start = folded.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        if _splits_a_word(folded, start) or _splits_a_word(folded, end):
            start = folded.find(phrase, start + 1)
        else:
            yield start, end
            start = folded.find(phrase, end)


def _splits_a_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and all(side.isalnum() and side < _UNSPACED for side in text[at - 1 : at + 1])
