"""Folds names so that they match however they are typed: without accents, capitals or apostrophes."""

import re
import unicodedata

MAX_WORDS = 12
_PREFIX_CHARS = 4
_APOSTROPHES = "'’‘ʼʻ`´′"
# Letters that Unicode does not take apart into a plain letter and a mark.
_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
_PLAIN = str.maketrans(_LETTERS | dict.fromkeys(_APOSTROPHES, "") | dict.fromkeys("-‐‑–—,\x00", " "))
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_POSSESSIVE = re.compile(rf"(?<=\w\w)[{_APOSTROPHES}]s$")


def fold(text: str) -> str:
    # Translated twice: "´" would decompose into a space, and "ǿ" decomposes into "ø".
    parts = unicodedata.normalize("NFKD", text.translate(_PLAIN)).casefold().translate(_PLAIN)
    return " ".join("".join(part for part in parts if not unicodedata.combining(part)).split())


def search_text(*names: str) -> str:
    """Every word has a space on both sides. "Müller" is there as "muller" and as "mueller"."""
    joined = unicodedata.normalize("NFC", " ".join(names)).lower()
    spellings = dict.fromkeys([fold(joined), fold(joined.translate(_SPELT_OUT))])
    return f" {' '.join(spellings)} "


def query_words(query: str) -> dict[str, str]:
    """Each word as it was typed, with its folded form. Past MAX_WORDS the rest counts as one."""
    words = query.replace(",", " ").split(maxsplit=MAX_WORDS)
    folded = {word: fold(_POSSESSIVE.sub("", word.strip('.;:?!"“”()<>'))) for word in words}
    return {word: plain for word, plain in folded.items() if plain}


def word_patterns(word: str) -> list[str]:
    """What a search text holds if this word names its person: the word whole and, if it is long, as a start."""
    return [f" {word} ", f" {word}"] if len(word) >= _PREFIX_CHARS else [f" {word} "]
