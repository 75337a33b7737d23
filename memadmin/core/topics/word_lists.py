"""Looks for the entries of several word lists in a text, in one pass."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby, product
from operator import itemgetter
from typing import Generic, TypeVar

from memadmin.core.text import scan
from memadmin.core.text.terms import fold

T = TypeVar("T")

_WORD = re.compile(r"[^\W_]+")
_BETWEEN_WORDS = re.compile(r"[^\w'’]")
_POSSESSIVE = re.compile(r"['’]s\b")
# "Savings" and "takings" are not "saving" and "taking".
_KEPT = ("ss", "ings")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def words_of(text: str) -> tuple[str, ...]:
    """Folded, and without a plural's "s"."""
    pieces = scan.pieces(fold(text), _BETWEEN_WORDS)
    words = (word for piece in pieces for word in _WORD.findall(_POSSESSIVE.sub("", piece)))
    return tuple(
        word[:-1] if len(word) > 3 and word[-1] == "s" and not word.endswith(_KEPT) else word
        for word in words
    )


class WordLists(Generic[T]):
    """An entry is a `word`, a `prefix*`, a `*suffix`, an `*infix*`, or a `phrase_with_one|another_word`.

    Chinese and Japanese entries are infixes. A phrase hides the words within it, so one that means None makes
    an exception: "graphics card".
    """

    def __init__(self, lists: Mapping[T | None, str]) -> None:
        self._phrases: dict[tuple[str, ...], set[T]] = {}
        self._longest: dict[str, int] = defaultdict(int)
        parts: dict[T, list[str]] = defaultdict(list)
        for meaning, entries in lists.items():
            for entry in entries.split():
                if meaning is not None and ("*" in entry or _UNSPACED.search(entry)):
                    parts[meaning].append(fold(entry) if "*" in entry else f"*{fold(entry)}*")
                    continue
                for choice in product(*(part.split("|") for part in entry.split("_"))):
                    phrase = words_of(" ".join(choice))
                    self._phrases.setdefault(phrase, set()).update(() if meaning is None else [meaning])
                    self._longest[phrase[0]] = max(len(phrase), self._longest[phrase[0]])
        self._parts = {meaning: _Parts(entries) for meaning, entries in parts.items()}
        self._any_part = _Parts([entry for entries in parts.values() for entry in entries])

    def found_in(self, words: tuple[str, ...]) -> set[T]:
        found: set[T] = set()
        hidden: set[int] = set()
        for start, stop, meanings in self._spans(words):
            if not hidden.issuperset(range(start, stop)):
                found |= meanings
                hidden.update(range(start, stop))
        rest = {word for at, word in enumerate(words) if at not in hidden}
        if not self._any_part.match(rest):
            return found
        return found | {meaning for meaning, parts in self._parts.items() if parts.match(rest)}

    def _spans(self, words: tuple[str, ...]) -> Iterator[tuple[int, int, set[T]]]:
        for start in [at for at, word in enumerate(words) if word in self._longest]:
            for stop in range(min(len(words), start + self._longest[words[start]]), start, -1):
                if (meanings := self._phrases.get(words[start:stop])) is not None:
                    yield start, stop, meanings
                    break


class _Parts:
    def __init__(self, entries: list[str]) -> None:
        def bare(opens: bool, closes: bool) -> tuple[str, ...]:
            return tuple(e.strip("*") for e in entries if (e[0] == "*", e[-1] == "*") == (opens, closes))

        suffixes = (words_of(suffix)[0] for suffix in bare(True, False))
        needles = [
            *bare(True, True),
            *(f" {each}" for each in bare(False, True)),
            *(f"{each} " for each in suffixes),
        ]
        self._needles = needles

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(_any_of(self._needles) if self._needles else "(?!)")

    def match(self, words: Iterable[str]) -> bool:
        return bool(scan.search(self._pattern, f" {' '.join(words)} "))


def _any_of(needles: Collection[str]) -> str:
    """A pattern that branches at each character, so that it does not try every needle at every place."""
    if "" in needles:
        return ""
    by_first = groupby(sorted(needles), key=itemgetter(0))
    branches = [re.escape(first) + _any_of([each[1:] for each in same]) for first, same in by_first]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
