"""The spellings of an identifier or a number that do not depend on its separators, whole and in part."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from memadmin.core.text.terms import fold, stem

# Runs of up to this many pieces are stored. A longer part is looked for as all of its runs.
_RUN = 4
_MOST_PIECES = 32
# A piece that changes between letters, capitals and digits more often than this is a hash, with no parts.
_MOST_ATOMS = 6
_PIECE = re.compile(r"[^-_.@/:+#,'’()\s]+")
_ATOM = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\dA-Z]+")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=(\d+))")
_PHONE_DIGITS = 7

Span = tuple[int, int]


def is_identifier(token: str) -> bool:
    """Whether it has a digit, or is made of several words, as `os.path` and `userId` are."""
    if token.isascii() and token.isalpha() and token[1:].islower():
        return False
    return any(map(str.isdigit, token)) or len(_atoms(token, _pieces(token))) > 1


@lru_cache(maxsize=4096)
def compact(token: str) -> str:
    """`INC-0042` and `inc0042` give the same, as do `1.299` and `1 299`. `3.11` and `311` do not."""
    if token.isalnum():
        return stem(fold(token))
    joints = _BETWEEN_DIGITS.findall(token)
    if not joints or (sum(map(str.isdigit, token)) >= _PHONE_DIGITS and token.count(".") not in (1, 2, 3)):
        return stem(fold("".join(_PIECE.findall(token))))
    marked = _BETWEEN_DIGITS.sub(_joint, token)
    return stem(fold("".join(_PIECE.findall(marked)).replace("\0", ".").replace("\1", "-")))


def _joint(match: re.Match[str]) -> str:
    if len(match[1]) >= 3:
        return ""
    return "\0" if match[0] in (".", ",") else "\1"


def stored_parts(token: str) -> Iterator[str]:
    """Each short run of its pieces, and of the words and numbers inside them."""
    pieces = _pieces(token)
    atoms = _atoms(token, pieces)
    for spans in (pieces, atoms) if atoms != pieces else (pieces,):
        for first, (start, _) in enumerate(spans):
            yield from (token[start:end] for _, end in spans[first : first + _RUN])


def asked_parts(token: str) -> tuple[str, ...]:
    """The terms that a longer identifier holds if this one is a part of it."""
    spans = _pieces(token)
    runs = zip(spans, spans[_RUN - 1 :], strict=False)
    return tuple(compact(token[start:end]) for (start, _), (_, end) in runs) or (compact(token),)


def _pieces(token: str) -> list[Span]:
    if token.isalnum():
        return [(0, len(token))]
    return [match.span() for match in islice(_PIECE.finditer(token), _MOST_PIECES)]


def _atoms(token: str, pieces: list[Span]) -> list[Span]:
    atoms: list[Span] = []
    for start, end in pieces:
        inside = [match.span() for match in _ATOM.finditer(token, start, end)]
        atoms += inside if len(inside) <= _MOST_ATOMS else [(start, end)]
    return atoms
