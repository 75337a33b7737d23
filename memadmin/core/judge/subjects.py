"""The list of subjects: other names for each, and whether it has one value or many."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memadmin.core.judge import starter
from memadmin.core.judge.words import stems

_IDLE = frozenset(stems("the preferred current user customer client patient my"))


class Subject(NamedTuple):
    name: str
    aliases: tuple[str, ...] = ()
    many: bool = False


@lru_cache(maxsize=4096)
def subject_words(subject: str) -> tuple[str, ...]:
    """Alike for "Delivery day" and "preferred_delivery_days"."""
    words = stems(subject)
    return tuple(word for word in words if word not in _IDLE) or words


_STARTER = tuple(
    Subject(name, tuple(alias.replace("_", " ") for alias in aliases.split()), many)
    for entries, many in ((starter.ONE_VALUE, False), (starter.MANY_VALUES, True))
    for name, aliases, _ in entries
)


class Subjects:
    """The starter list, and a policy's own subjects, which win. Make one with `of`."""

    def __init__(self, own: tuple[Subject, ...]) -> None:
        self.own = frozenset(own)
        self._by_words = {
            words: subject
            for subject in (*_STARTER, *own)
            for name in (*subject.aliases, subject.name)
            if (words := subject_words(name))
        }

    @staticmethod
    @lru_cache(maxsize=8)
    def of(own: tuple[Subject, ...] = ()) -> "Subjects":
        return Subjects(own)

    def __iter__(self) -> Iterator[Subject]:
        return iter(dict.fromkeys(self._by_words.values()))

    def find(self, subject: str) -> Subject | None:
        return self._by_words.get(subject_words(subject))

    def is_single(self, subject: str) -> bool:
        """Only a policy can promise one value. The starter list's word is evidence: some people have two homes."""
        found = self.find(subject)
        return found is not None and found in self.own and not found.many


STARTER = Subjects.of()
