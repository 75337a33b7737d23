"""Tells a fact that means something by itself from a value that needs its subject, such as "yes" or "Oslo"."""

import re

_WORD = re.compile(r"[^\W_]+(?:['’@.+-][^\W_]+)*")
_ANSWERS = """
    yes no not true false ok okay sure maybe please thanks thank you it i do does don't doesn't none unknown
    ja nein bitte danke sí si gracias por favor oui non merci de del la van von am upon of the a an
"""
_VERBS = """
    is was are has had have can cannot will must prefers prefer likes loves hates dislikes wants needs owns uses
    speaks works lives drives eats drinks plays pays avoids takes keeps rides allergic prefer preferred moved
    ist hat mag bevorzugt spricht wohnt es tiene prefiere habla vive est préfère parle aime habite
"""
_ANSWER_WORDS, _VERB_WORDS = frozenset(_ANSWERS.split()), frozenset(_VERBS.split())
# From here on come the scripts that put few or no spaces between words.
_UNSPACED = "\u2e80"
_UNSPACED_SENTENCE_CHARS = 6
# No name or street address has more words.
_LONGEST_NAME = 6


def stands_alone(text: str) -> bool:
    """A heuristic. In doubt it says no, since the same value can be true of two subjects."""
    unspaced = 0 if text.isascii() else sum(char.isalpha() and char >= _UNSPACED for char in text)
    if unspaced >= _UNSPACED_SENTENCE_CHARS:
        return True
    tokens = [word for word in _WORD.findall(text) if word.casefold() not in _ANSWER_WORDS]
    if len(tokens) < 2:
        return False
    if not _VERB_WORDS.isdisjoint(map(str.casefold, tokens)):
        return True
    words = [t for t in tokens if t.isalpha() or (t[0].isalpha() and not any(map(str.isdigit, t)))]
    if len(words) < 2 or (len(words) <= _LONGEST_NAME and all(word.istitle() for word in words)):
        return False
    # Two words are a sentence if the first looks like a verb: "Collects stamps", but not "Dark blue".
    return len(words) > 2 or words[0].endswith(("s", "ed"))
