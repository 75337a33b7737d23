"""Finds a quote in the text that it was taken from."""

import re

_WORD = re.compile(r"\S+")
_PLAIN_MARKS = str.maketrans("‘’“”–—İς", "''\"\"--iσ")
# From here on come the scripts that put no spaces between words.
_UNSPACED = "\u2e80"


def find_quote(text: str, quote: str) -> tuple[int, int] | None:
    """Where the same whole words stand. Case, spacing, the shape of quotation marks and a last full stop may differ."""
    words = _WORD.findall(_fold(quote).strip().removesuffix("."))
    if not words:
        return None
    folded = _fold(text)
    for found in re.finditer(r"\s+".join(map(re.escape, words)), folded):
        start, end = found.span()
        if not (_splits_a_word(folded, start) or _splits_a_word(folded, end)):
            return start, end + (quote.rstrip().endswith(".") and text[end : end + 1] == ".")
    return None


def _fold(text: str) -> str:
    """Keeps every position."""
    return text.translate(_PLAIN_MARKS).lower().translate(_PLAIN_MARKS)


def _splits_a_word(text: str, at: int) -> bool:
    """An apostrophe counts as a letter, or "I can" would be found in "I can't"."""
    if not 0 < at < len(text):
        return False
    before, after = text[at - 1], text[at + 1 : at + 2] if text[at : at + 2] == "'t" else text[at]
    return all(side.isalnum() and side < _UNSPACED for side in (before, after))
