"""Cuts a text into words, and looks up the phrases of a word list among them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from memadmin.core.text.terms import fold, query_terms

T = TypeVar("T")

_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(
    rf"[\w.+-]{{1,64}}@\w[\w.-]*\w|(?<![\w)])-\d+(?:[.,]\d+)*|\d+(?:[.,:/]\d+)+|\d+(?=[a-zA-Z]{{1,4}}\b)|(?<=\d)x(?=/)"
    rf"|{_LETTER}+(?:[./]{_LETTER}+)*(?:\+\+?|#)?|[{_UNSPACED}]|[$€£¥%<>]|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_NOT = re.compile(r"(?:\b(?:ca|wo))?n['’]t\b", re.IGNORECASE)
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b")
_ONE_UNSPACED = re.compile(f"[{_UNSPACED}]")


def written_words(text: str) -> list[str]:
    """A script without spaces gives a word for each character."""
    return _WORD.findall(_CONTRACTION.sub("", _NOT.sub(" not", text)))


def is_unspaced(word: str) -> bool:
    return bool(_ONE_UNSPACED.match(word))


@lru_cache(maxsize=5_000)
def stem(word: str) -> str:
    folded = fold(word)
    return next(iter(query_terms(folded)), folded) if folded.isalpha() else folded


def stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, written_words(text)))


class Phrases(Generic[T]):
    """Finds listed phrases in a row of words, the longest first."""

    def __init__(self, groups: Iterable[tuple[str, T]], *, stemmed: bool = True) -> None:
        self._meanings: dict[tuple[str, ...], T] = {}
        self._longest: dict[str, int] = {}
        for listed, meaning in groups:
            for entry in listed.split():
                phrase = tuple(map(stem if stemmed else fold, written_words(entry)))
                self._meanings.setdefault(phrase, meaning)
                self._longest[phrase[0]] = max(len(phrase), self._longest.get(phrase[0], 0))

    def spans(self, words: tuple[str, ...]) -> Iterator[tuple[int, int, T]]:
        end = 0
        for start, word in enumerate(words):
            if word in self._longest and start >= end:
                for stop in range(min(len(words), start + self._longest[word]), start, -1):
                    if words[start:stop] in self._meanings:
                        end = stop
                        yield start, stop, self._meanings[words[start:stop]]
                        break

    def found(self, words: tuple[str, ...]) -> frozenset[T]:
        return frozenset(meaning for _, _, meaning in self.spans(words))
