"""Two facts side by side: what they share, and how they differ."""

from functools import cached_property
from itertools import pairwise

from memadmin.core.judge import lexicon, starter
from memadmin.core.judge.facts import Fact, Reading, read
from memadmin.core.judge.subjects import Subjects

ONE_VALUE = frozenset(name for name, _, _ in starter.ONE_VALUE)
LIGHT = frozenset(word for listed in lexicon.LIGHT.split() for word in read(listed, "").content)
UNITS = read(lexicon.UNITS, "").content
# The lines of options that say how far a thing has got, or whether it is on.
_STATES = frozenset(line for line, _ in read("done shipped disabled", "").options)


def clash(one: frozenset[tuple[object, str]], other: frozenset[tuple[object, str]]) -> bool:
    """Both choose from one line of a word list, and one chooses what the other does not."""
    if not (one and other):
        return False
    return bool({line for line, _ in one - other} & {line for line, _ in other - one})


def _unmatched(one: Reading, other: Reading) -> frozenset[str]:
    """The words of one that the other lacks, even in its subject or with another ending."""
    rest = one.content - other.content - other.subject
    longer = [word for word in other.content - one.content if len(word) > 4 and word.isalpha()]
    if not longer:
        return rest
    return frozenset(
        word
        for word in rest
        if len(word) < 5
        or word in one.names
        or not any(word.startswith(o) or o.startswith(word) for o in longer)
    )


def _acronyms(one: Reading, other: Reading) -> frozenset[str]:
    """The acronyms in one that the other spells out, with their words: "VP" and "vice president"."""
    found: set[str] = set()
    for short in one.acronyms - other.content:
        for at in range(len(other.sequence)):
            words = other.sequence[at : at + len(short)]
            if "".join(word[0] for word in words) == short and one.content.isdisjoint(words):
                found.update((short, *words))
    return frozenset(found)


class Pair:
    def __init__(self, old: Fact, new: Fact, subjects: Subjects) -> None:
        self.old = a = read(old.text, old.subject)
        self.new = b = read(new.text, new.subject)
        self.listed = listed = subjects.find(old.subject), subjects.find(new.subject)
        self.shared = a.content & b.content
        self.dropped, self.added = _unmatched(a, b), _unmatched(b, a)
        if short := _acronyms(a, b) | _acronyms(b, a):
            self.dropped, self.added = self.dropped - short, self.added - short
        self.same_listed = listed[0] is not None and listed[0] is listed[1]
        self.same_subject = self.same_listed or (bool(a.subject) and a.subject == b.subject)
        self.one_value = self.same_listed and not listed[0].many  # type: ignore[union-attr]
        self.single = self.one_value and listed[0] in subjects.own
        self.own_list = self.same_listed and not self.one_value and listed[0] in subjects.own
        self.many_values = self.same_listed and not self.one_value
        self.topics = [r.topics | {s.name} if s else r.topics for r, s in zip((a, b), listed, strict=True)]
        self.same_question = bool(self.topics[0] & self.topics[1] & ONE_VALUE)
        self.other_number = bool(
            (set(a.numbers) - set(b.numbers) and set(b.numbers) - set(a.numbers))
            or (a.dates - b.dates and b.dates - a.dates)
        )
        self.other_option = clash(a.options, b.options)
        self.other_state = any(line in _STATES for line, _ in a.options ^ b.options)
        self.new_outcome = any(line in _STATES for line, _ in b.outcomes - a.options)
        self.lost_outcome = any(line in _STATES for line, _ in a.outcomes - b.options)
        self.other_code = bool(a.codes and b.codes and not a.codes & b.codes)
        self.other_people = a.people != b.people
        self.other_qualifier = clash(a.qualifiers, b.qualifiers)
        self.other_head = bool(a.head - b.content - LIGHT and b.head & self.added - LIGHT)
        self.other_subject = self._other_subject()
        self.long = len(a.content) + len(b.content) > 11
        self.denial = a.negative != b.negative
        self.says_changed = bool(b.signs & {"change", "ending"})
        self.only_adds = bool(self.added - LIGHT) and not self.dropped and not self.denial
        # How many words they share at the start and at the end.
        self.prefix = alike_for(a.words, b.words)
        self.suffix = alike_for(a.words[self.prefix :][::-1], b.words[self.prefix :][::-1])
        self.frame = (self.prefix + self.suffix) / max(len(a.words), len(b.words), 1)

    def _other_subject(self) -> bool:
        """Each subject names something that the other fact does not mention, as "Maria" and "Rui" do."""
        a, b = self.old, self.new
        if self.same_subject or not (a.subject - b.subject - b.content and b.subject - a.subject - a.content):
            return False
        first, second = self.listed
        if first and second:
            return not (first.many or second.many or first.name in second.name or second.name in first.name)
        return not (first or second) or bool(a.subject & b.subject)

    @property
    def other_thing(self) -> bool:
        return self.other_code or self.other_people or self.other_qualifier

    @property
    def other_holder(self) -> bool:
        """One sentence under two subjects that nobody lists, such as two people's names or two servers."""
        a, b = self.old, self.new
        unlisted = self.other_subject and not any(self.listed)
        return (
            unlisted
            and self.prefix >= 2
            and self.frame >= 0.6
            and not self.says_changed
            and not (a.subject & a.content or b.subject & b.content)
        )

    def related(self, similarity: float | None) -> bool:
        """False for the great majority of an owner's facts, which are spared the classifier."""
        a, b = self.old, self.new
        if self.single or a.key == b.key or self.other_option or self.topics[0] & self.topics[1] - {"notes"}:
            return True
        if (a.content | a.subject) & (b.content | b.subject):
            return True
        return self.prefix > 0 or self.says_changed if similarity is None else similarity >= 0.2

    @cached_property
    def denies(self) -> bool:
        """One says no to just what the other says."""
        denier, other = (self.new, self.old) if self.new.negative else (self.old, self.new)
        own = (self.added if denier is self.new else self.dropped) - denier.markers
        # "No food allergies" does not deny an allergy to latex, light as the word "food" is.
        own -= LIGHT - denier.rejected if denier is self.old else LIGHT
        others = (self.dropped if denier is self.new else self.added) - other.markers - LIGHT
        return self.denial and bool(denier.rejected & other.content) and not own and len(others) <= 3

    @property
    def tells_a_change(self) -> bool:
        return bool((self.new.signs - self.old.signs) & {"change", "ending"})

    @property
    def like_values(self) -> bool:
        """Each has a name, a number or an option of its own, where the other has one too."""
        return (
            self.other_number
            or self.other_option
            or bool(self.old.names & self.dropped and self.new.names & self.added)
        )


def alike_for(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    length = 0
    for first, second in zip(one, other, strict=False):
        if first != second:
            break
        length += 1
    return length


def differences(a: Reading, b: Reading, shared: frozenset[str]) -> int:
    """In how many places both have words of their own: two in "email for invoices" and "SMS for alerts"."""
    if not shared and a.words[:1] != b.words[:1]:
        return 0
    common = set(a.words) & set(b.words)
    first, second = (
        {before for before, word in pairwise(("", *r.words)) if word in r.content and word not in common}
        for r in (a, b)
    )
    return len(first & second)
