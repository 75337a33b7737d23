"""Turns text into plain terms: words, stemmed as English, and whole identifiers.

Search builds on these in `search.py`. The judge's weights were fitted to them, so new ways to find a text go there.
"""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

from memadmin.core.text import scan

PASSAGE_CHARS = 800
_TERM_CHARS = 80

# Scripts that are written without spaces, or with particles attached: Thai, Lao, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0002ffff"
)
# Indic vowel signs are marks, which \w leaves out.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]++|[\u0900-\u0963\u0966-\u0dff])++"
TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_LETTERS}(?:[-_.@/:+#]{{1,3}}{_LETTERS})*(?:\+\+|#)?)")
JOINERS = re.compile(r"[-_.@/:+#]+")
_ADDRESS_PARTS = re.compile(r"[@/:#]+")
_HYPHENATED_WORDS = re.compile(r"[^\W\d_]+(?:[-/][^\W\d_]+)+")
_HEBREW_AND_ARABIC_VOWELS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
_ACCENTS_AND_INVISIBLES = re.compile(
    f"[\u0300-\u036f{_HEBREW_AND_ARABIC_VOWELS}\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_CONTRACTION_OR_THOUSANDS = re.compile(r"['’,](?:(?<=\w['’])(?i:s|re|ve|ll|d|m|t)\b|(?<=\d,)(?=\d{3}\b))")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

STOP_WORDS = frozenset(
    """a about also am an and any are as at be been being but by can could did do does doing for from had has
    have having he her hers him his how i if in into is it its me my of on or our she should so some such
    than that the their theirs them then there these they this those to too very was we were what when where
    which while who whom whose why with would you your""".split()  # noqa: SIM905
)

_local = threading.local()  # A stemmer is not safe to share between threads.


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = scan.piecewise(
        lambda each: _ACCENTS_AND_INVISIBLES.sub("", each.casefold()), scan.normalize("NFKD", text)
    )
    return scan.piecewise(lambda each: each.translate(_PLAIN_LETTERS), scan.normalize("NFC", bare))


def as_written(text: str) -> str:
    """Ready to be cut into the same tokens as its folded form, but with its capitals and accents."""
    if not text.isascii():
        text = scan.sub(_ACCENTS_AND_INVISIBLES, "", scan.normalize("NFKC", text))
    return _CONTRACTION_OR_THOUSANDS.sub("", text)


@lru_cache(maxsize=5_000)
def stem(word: str) -> str:
    word = word[:_TERM_CHARS]
    return stem_in("english", word) if word.isalpha() else word


def stem_in(language: str, word: str) -> str:
    if not hasattr(_local, language):
        setattr(_local, language, Stemmer.Stemmer(language, 0))
    return getattr(_local, language).stemWord(word[:_TERM_CHARS])


def _words(words: list[str]) -> list[str]:
    return [stem(word) for word in words if word and word not in STOP_WORDS]


def _terms(text: str, *, asking: bool) -> list[str]:
    found: list[str] = []
    for piece in scan.pieces(_CONTRACTION_OR_THOUSANDS.sub("", fold(text)), scan.SPACE):
        for unspaced, token in TOKEN.findall(piece):
            if token:
                found += (_token_terms if len(token) > _TERM_CHARS else _known_token_terms)(token, asking)
                continue
            found += (unspaced[i : i + 2] for i in range(len(unspaced) - 1))
            if len(unspaced) == 1 or not asking:
                found += unspaced
    return found


def _token_terms(token: str, asking: bool) -> tuple[str, ...]:
    if len(parts := JOINERS.split(token)) == 1:
        return tuple(_words(parts))
    if _HYPHENATED_WORDS.fullmatch(token):
        return tuple(_words(["".join(parts), *parts]))
    # An identifier is asked for whole, and stored with its parts so that a part finds it too.
    return token[:_TERM_CHARS], *(() if asking else _parts_of(token, parts))


_known_token_terms = lru_cache(maxsize=5_000)(_token_terms)


def clear_caches() -> None:
    """They hold single words, and a word can be an e-mail address."""
    stem.cache_clear()
    _known_token_terms.cache_clear()


def _parts_of(identifier: str, parts: list[str]) -> Iterator[str]:
    path_end = "/".join(identifier.split("/")[-2:])
    pieces = dict.fromkeys([*_ADDRESS_PARTS.split(identifier), path_end])
    yield from (p[:_TERM_CHARS] for p in pieces if p and p != identifier and p not in parts)
    yield from _words(parts)
    if len(parts) == 2 and all(part.isalpha() for part in parts):
        yield from _words(["".join(parts)])


def text_terms(text: str) -> list[str]:
    return _terms(text, asking=False)


def query_terms(query: str) -> list[str]:
    """Distinct terms, in order. Nothing in a query is syntax."""
    return list(dict.fromkeys(_terms(query, asking=True)))


def passages(text: str) -> list[tuple[int, int]]:
    """The start and end of each stretch of a page, cut at a paragraph, a line or a word where there is one."""
    spans, start = [], 0
    while len(text) - start > PASSAGE_CHARS:
        earliest, latest = start + PASSAGE_CHARS // 4, start + PASSAGE_CHARS
        cuts = (text.rfind(gap, earliest, latest) for gap in ("\n#", "\n\n", "\n", "。", " "))
        end = next((cut + 1 for cut in cuts if cut >= 0), latest)
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]
