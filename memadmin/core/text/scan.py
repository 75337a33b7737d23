"""Regular expressions and string methods for long texts, in short steps and with the same results.

No other thread runs during one call into C, and a pattern can take a second to cross a page.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal

# A pattern is tried at so many positions in one call, and a string method is given about so many characters.
STEP, PIECE = 512, 8_192
SPACE = re.compile(r"\s")
_LINE_FEED = re.compile("\n")

Pattern = re.Pattern[str]
Match = re.Match[str]


def finditer(pattern: Pattern, text: str, start: int = 0) -> Iterator[Match]:
    """The pattern must match only where a character follows, and either always the empty string or never."""
    return pattern.finditer(text, start) if len(text) - start <= STEP else _stepping(pattern, text, start)


def search(pattern: Pattern, text: str, start: int = 0) -> Match | None:
    if len(text) - start <= STEP:
        return pattern.search(text, start)
    return next(_stepping(pattern, text, start), None)


def has(cue: Pattern, text: str) -> bool:
    """Faster than `search`, for a cheap pattern that reads no further than a few words."""
    if len(text) <= PIECE:
        return cue.search(text) is not None
    for start in range(0, len(text), PIECE):
        if (found := cue.search(text, start, start + PIECE + STEP)) and found.start() < start + PIECE:
            return True
    return False


def places_of(literal: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(literal, at + 1)) >= 0:
        yield at


def sub(pattern: Pattern, replacement: str | Callable[[Match], str], text: str) -> str:
    """A string replaces as it is, with no backslash escapes."""
    if len(text) <= STEP:
        return pattern.sub(replacement, text)
    kept: list[str] = []
    done = 0
    for match in _stepping(pattern, text, 0):
        kept += (
            text[done : match.start()],
            replacement if isinstance(replacement, str) else replacement(match),
        )
        done = match.end()
    return join([*kept, text[done:]])


def matches_at(pattern: Pattern, text: str, starts: Iterable[int]) -> Iterator[Match]:
    """As `finditer`, given in order every position at which a match may start."""
    done = 0
    for start in starts:
        if start >= done and (match := pattern.match(text, start)):
            done = match.end()
            yield match


def _stepping(pattern: Pattern, text: str, position: int) -> Iterator[Match]:
    # Only where a match starts is bounded. It sees the whole text, so none is lost at the edge of a step.
    reach = _within_a_step(pattern).match
    while position < len(text):
        if (gap := reach(text, position)) and (match := pattern.match(text, gap.end())):
            yield match
            position = max(match.end(), match.start() + 1)
        else:
            position += STEP


@cache
def _within_a_step(pattern: Pattern) -> Pattern:
    return re.compile(f"(?s:.){{0,{STEP - 1}}}?(?={pattern.pattern})", pattern.flags)


def pieces(text: str, before: Pattern | None = None) -> Iterator[str]:
    """Together they are the text. With `before`, it is cut only where that matches."""
    start = 0
    while len(text) - start > PIECE:
        end = start + PIECE
        if before:
            end = cut.start() if (cut := search(before, text, end)) else len(text)
        yield text[start:end]
        start = end
    yield text[start:]


def piecewise(change: Callable[[str], str], text: str, before: Pattern | None = None) -> str:
    """For a change that takes each character by itself, or that does not reach across `before`."""
    return change(text) if len(text) <= PIECE else "".join([change(each) for each in pieces(text, before)])


def normalize(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    if len(text) <= PIECE:
        return unicodedata.normalize(form, text)
    done, start = [], 0
    while start < len(text):
        end = start + STEP
        while end < min(len(text), start + 2 * STEP) and _may_combine(text[end]):
            end += 1
        done.append(unicodedata.normalize(form, text[start:end]))
        start = end
    return "".join(done)


def _may_combine(char: str) -> bool:
    """With the character before it: a mark, or a letter of a Hangul syllable. No real text has 500 in a row."""
    first = unicodedata.normalize("NFKD", char)[0]
    return unicodedata.category(first).startswith("M") or "\u1160" <= first <= "\u11ff"


def single_spaced(text: str) -> str:
    if len(text) <= PIECE:
        return " ".join(text.split())
    spaced = [" ".join(piece.split()) for piece in pieces(text, SPACE)]
    return " ".join(filter(None, spaced))


def lines(text: str) -> list[str]:
    """As `text.split("\\n")`."""
    first, *rest = pieces(text, _LINE_FEED)
    found = first.split("\n")
    for piece in rest:
        found += piece.split("\n")[1:]
    return found


def join(parts: list[str]) -> str:
    return "".join(["".join(parts[start : start + PIECE]) for start in range(0, len(parts), PIECE)])
