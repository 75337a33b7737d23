"""A task: a question for one owner, and what the answer must and must not contain."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.text.invisible import UNSEEN

MOST_PHRASES, PHRASE_CHARS = 50, 1_000
# The wordings of one thing, any of which counts.
Phrase = tuple[str, ...]
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---", "*`")


@dataclass(frozen=True, slots=True)
class Task:
    # Its id in the file, or else its place.
    name: str
    owner: str
    question: str
    must_contain: tuple[Phrase, ...]
    must_not_contain: tuple[Phrase, ...]
    agent: str = ""

    def __post_init__(self) -> None:
        limits.check_text("owner", self.owner, limits.NAME_CHARS, required=True)
        limits.check_text("question", self.question, limits.QUERY_CHARS, required=True)
        limits.check_text("agent", self.agent, limits.NAME_CHARS)
        limits.check_text("id", self.name, limits.NAME_CHARS)
        _check_phrases("must_contain", self.must_contain)
        _check_phrases("must_not_contain", self.must_not_contain)
        if not (self.must_contain or self.must_not_contain):
            raise Invalid("No answer could fail this task. Say what it must contain, or must not.")
        for phrase in self.must_contain:
            if all(self.forbidden_in(wording) for wording in phrase):
                raise Invalid("No answer could pass this task: what it must contain holds what it must not.")

    def missing_from(self, text: str) -> list[str]:
        folded = _fold(text)
        return [" or ".join(phrase) for phrase in self.must_contain if not _found(phrase, folded)]

    def forbidden_in(self, text: str) -> list[str]:
        folded = _fold(text)
        return [wording for phrase in self.must_not_contain for wording in _found(phrase, folded)]


def _check_phrases(field: str, phrases: tuple[Phrase, ...]) -> None:
    if sum(map(len, phrases)) > MOST_PHRASES:
        raise Invalid(f"'{field}' has more than {MOST_PHRASES} phrases. Split the task.")
    for phrase in phrases:
        for wording in phrase or ("",):
            limits.check_text(field, wording, PHRASE_CHARS)
            if not _fold(wording):
                raise Invalid(f"'{field}' has an empty phrase, which every answer contains. Remove it.")


def _fold(text: str) -> str:
    """Without the case, spacing, curly quotes and Markdown emphasis in which a model's answers vary."""
    plain = unicodedata.normalize("NFKC", UNSEEN.sub("", " ".join(text.split())))
    return " ".join(plain.casefold().translate(_PUNCTUATION).split())


def _found(wordings: Iterable[str], folded: str) -> list[str]:
    return [wording for wording in wordings if re.search(_pattern(_fold(wording)), folded)]


def _pattern(wording: str) -> str:
    """Part of a word counts, but 15 is not in 150 or 2.15."""
    before = r"(?<!\d)(?<!\d\.)" if wording[0].isdigit() else ""
    after = r"(?!\d|\.0*[1-9])" if wording[-1].isdigit() else ""
    return before + re.escape(wording) + after
