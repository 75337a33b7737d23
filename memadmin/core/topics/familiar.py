"""Recognises a low-risk fact. No list of risky words is complete, so what is not recognised is left to a person."""

import re

from memadmin.core.text.terms import fold, stem
from memadmin.core.topics import vocabulary


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


_TOPICS, _SETTINGS, _KIN = map(_stems, (vocabulary.TOPICS, vocabulary.SETTINGS, vocabulary.KIN))
_KNOWN = _TOPICS | _SETTINGS | _KIN | _stems(vocabulary.PLAIN)
_VERBS = _stems(vocabulary.PLAIN)
_OPENER = re.compile(rf"\b(?:{vocabulary.OPENERS})\b", re.VERBOSE)
_HAS = re.compile(r"\b(?:has|have|(?:lives|is) (?:with|an?|the)|named|called|(?:years?|months?) old)\b")
# After these, a name is enough: "Supports Arsenal".
_BEFORE_A_NAME = re.compile(
    r"\b(?:uses|using|runs|follows|reads|visit(?:s|ed|ing)|goes by|(?:went|going|been) to) (?:the |an? )?[A-Z]"
)
# The name is no topic: "Is Polish" does not speak of a language.
_IS_A_NAME = re.compile(r"\b[Ii]s (?:half |an? )?[A-Z]\w+\W*$")
_WORD = re.compile(r"[^\W_]+")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[DMS][rst])[.!?](?:\s+|$)|[;\n。；！？]")
_CLAUSE_END = re.compile(
    r"\b(?:that|when|whenever|if|unless|because|so|but|which|who|while|although|though|where)\b|\s[-–—]\s|[(:]"
    r"|(?:,|\band\b)(?= (?:also |now )?"
    r"(?:is|has|was|he|she|they|it|\w+(?:s|ed) (?:the|an?|all|his|her|their|to|for))\b)"
)
# In one clause: the unknown words that may follow an opener, and the names.
_OPEN_WORDS, _NAMES = 3, 6
_WORDS_FOR_AN_UNKNOWN = 10
# A text this short is a value, which its subject explains: "Leeds".
_VALUE_WORDS = 3
_UNSPACED_CHARS = 20


def is_familiar(subject: str, text: str) -> bool:
    """Every sentence is about an everyday topic, and has next to no words that cannot be accounted for."""
    words = _WORD.findall(text)
    if len(words) <= _VALUE_WORDS and not _UNSPACED.search(text) and _is_everyday_subject(subject):
        is_value = sum(map(_is_unknown, words[1:])) <= 1 and not _HAS.match(fold(text))
        return is_value or _reads_plainly(text)
    sentences = [each for each in _SENTENCE_END.split(text) if _WORD.search(each)]
    return bool(sentences) and all(map(_reads_plainly, sentences))


def _is_everyday_subject(subject: str) -> bool:
    words = _WORD.findall(fold(subject))
    return any(stem(word) in _TOPICS | _KIN for word in words) or bool(_OPENER.search(" ".join(words)))


def _reads_plainly(sentence: str) -> bool:
    if _UNSPACED.search(sentence):
        return all(
            len(part) <= _UNSPACED_CHARS and any(word in part for word in vocabulary.UNSPACED_OPENERS.split())
            for part in re.split("[，,]", sentence)
        )
    sentence = _IS_A_NAME.sub("is", sentence)
    first, *rest = _WORD.findall(sentence) or [""]
    # The capital of a first word shows nothing, unless a verb follows: "Priya likes tea".
    is_name = rest and rest[0].islower() and (rest[0] in ("is", "has", "s") or _is_verb(rest[0]))
    if not (is_name and _is_unknown(first.lower())) or _OPENER.fullmatch(fold(first)):
        sentence = sentence.replace(first, first.lower(), 1)
    clauses = _CLAUSE_END.split(sentence)
    return any(map(_has_topic, clauses)) and all(map(_is_accounted_for, clauses))


def _is_verb(word: str) -> bool:
    return bool(_OPENER.fullmatch(word)) or (word.endswith(("s", "ed")) and stem(word) in _VERBS)


def _has_topic(clause: str) -> bool:
    folded = fold(clause)
    stems = set(map(stem, _WORD.findall(folded)))
    return bool(
        stems & _TOPICS
        or stems & _SETTINGS
        or _OPENER.search(folded)
        or _BEFORE_A_NAME.search(clause)
        or (stems & _KIN and _HAS.search(folded))
    )


def _is_accounted_for(clause: str) -> bool:
    words = _WORD.findall(clause)
    folded = " ".join(map(fold, words))
    opener = _OPENER.search(folded)
    start, stop = (len(folded[:at].split()) for at in opener.span()) if opener else (len(words), len(words))
    stems = [*map(stem, folded.split())]
    topics = sum(2 if each in _TOPICS else each in _SETTINGS for each in stems) // 2
    slack = len(words) // _WORDS_FOR_AN_UNKNOWN
    return (
        sum(map(_is_unknown, words[:start])) <= min(2, topics + bool(opener)) + slack
        and sum(map(_is_unknown, words[stop:])) <= _OPEN_WORDS + topics + slack
        and sum(word[0].isupper() for word in words) <= _NAMES + topics
    )


def _is_unknown(word: str) -> bool:
    return word[0].islower() and stem(fold(word)) not in _KNOWN
