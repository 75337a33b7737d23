"""Whether the word lists cover the language of a text: en, de, fr, es, it, pt, nl, zh or ja."""

import re

from memadmin.core.text.terms import STOP_WORDS, fold, stem
from memadmin.core.topics import vocabulary

_WORD = re.compile(r"[^\W\d_]+")
_OTHER_SCRIPT = re.compile(
    r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff\u3005\u3040-\u30ff\u3400-\u9fff\uff21-\uff9f]"
)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_OTHER_LETTER = re.compile("[åøæðþąćęłńśźżčďěňřšťůžőűğışșțăđơưāēīūėįų\u1e00-\u1eff]")
_LISTED = """
    always never often usually user customer
    not no now only over per via after before about last next near years old just got doesn
    includes lives likes loves prefers uses works wants owns
    der die das ein eine einen und ist hat im mit von zu nicht bei auf fur aus wohnt mag bevorzugt
    le la les un une et est des du au aux dans avec pour pas habite aime prefere
    de en como el los las una es y con por para del tiene vive gusta prefiere
    il lo gli di che ha non abita piace preferisce uma com em tem nao mora gosta
    het een van met voor niet heeft woont graag
"""
_KNOWN = STOP_WORDS - {"i", "by", "do", "to", "on", "my", "a"} | frozenset(_LISTED.split())
_ENGLISH_FORM = re.compile(r"(?:\w+ly )?\w{2,}s\b|.*\w{3}(?:ing|ed)\b")
# Fewer words than this are a name or a value, which shows no language.
_FEWEST_WORDS = 3
_TOPICS = frozenset(map(stem, f"{vocabulary.TOPICS} {vocabulary.SETTINGS}".split()))


def is_covered(text: str) -> bool:
    if _OTHER_SCRIPT.search(text):
        return False
    words = _WORD.findall(text)
    # A capital may be a name: "Lives in Łódź".
    plain = [word for word in words if word.islower()]
    if any(map(_OTHER_LETTER.search, plain)):
        return False
    if len(words) < _FEWEST_WORDS or len(plain) < 2 or _UNSPACED.search(text):
        return True
    if not _KNOWN.isdisjoint(map(fold, words)) or _ENGLISH_FORM.match(text.lower()):
        return True
    return all(map(_is_a_field, text.splitlines()))


def _is_a_field(line: str) -> bool:
    """A JSON value's line, such as `food preference: pizza`, has no small words that would show its language."""
    label, colon, value = line.partition(": ")
    named = [stem(word) for word in _WORD.findall(fold(label))]
    is_short = max(len(named), len(_WORD.findall(value))) < _FEWEST_WORDS
    return bool(colon) and is_short and not _TOPICS.isdisjoint(named)
