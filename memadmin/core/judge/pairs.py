"""Two facts side by side: what they share, what rules out a repeat, and the numbers that the classifier reads."""

from functools import cached_property
from itertools import groupby, pairwise
from math import log1p

from memadmin.core.judge import lexicon, starter
from memadmin.core.judge.facts import Fact, Reading, read
from memadmin.core.judge.subjects import Subjects
from memadmin.core.judge.words import is_unspaced, stems

_ONE_VALUE = frozenset(name for name, _, _ in starter.ONE_VALUE)
_LIGHT = frozenset(word for listed in lexicon.LIGHT.split() for word in read(listed, "").content)
# The lines of options that say how far a thing has got, or whether it is on.
_STATES = frozenset(line for line, _ in read("done shipped disabled", "").options)
_UNITS = read(lexicon.UNITS, "").content
_DIRECTIONS = frozenset(stems(lexicon.DIRECTIONS))
_SYMMETRIC = frozenset(("is", "are", "and", "or", "ist", "est", "es", "e", "et", "und", "y", "as"))


def _share(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0


def _clash(one: frozenset[tuple[object, str]], other: frozenset[tuple[object, str]]) -> bool:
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


class Pair:
    def __init__(self, old: Fact, new: Fact, subjects: Subjects) -> None:
        self.old = a = read(old.text, old.subject)
        self.new = b = read(new.text, new.subject)
        self.listed = listed = subjects.find(old.subject), subjects.find(new.subject)
        self.shared = a.content & b.content
        self.dropped, self.added = _unmatched(a, b), _unmatched(b, a)
        self.same_listed = listed[0] is not None and listed[0] is listed[1]
        self.same_subject = self.same_listed or (bool(a.subject) and a.subject == b.subject)
        self.one_value = self.same_listed and not listed[0].many  # type: ignore[union-attr]
        self.single = self.one_value and listed[0] in subjects.own
        self.many_values = self.same_listed and not self.one_value
        self.topics = [r.topics | {s.name} if s else r.topics for r, s in zip((a, b), listed, strict=True)]
        self.same_question = bool(self.topics[0] & self.topics[1] & _ONE_VALUE)
        self.other_number = bool(
            (set(a.numbers) - set(b.numbers) and set(b.numbers) - set(a.numbers))
            or (a.dates - b.dates and b.dates - a.dates)
        )
        self.other_option = _clash(a.options, b.options)
        self.other_code = bool(a.codes and b.codes and not a.codes & b.codes)
        self.other_people = a.people != b.people
        self.other_qualifier = _clash(a.qualifiers, b.qualifiers)
        self.other_head = bool(a.head - b.content - _LIGHT and b.head & self.added - _LIGHT)
        self.other_subject = self._other_subject()
        self.denial = a.negative != b.negative
        self.says_changed = bool(b.signs & {"change", "ending"})
        self.only_adds = bool(self.added - _LIGHT) and not self.dropped and not self.denial
        # How many words they share at the start and at the end.
        self.prefix = _run(a.words, b.words)
        self.suffix = _run(a.words[self.prefix :][::-1], b.words[self.prefix :][::-1])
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
        if self.single or self.identical or self.other_option or self.topics[0] & self.topics[1] - {"notes"}:
            return True
        if (a.content | a.subject) & (b.content | b.subject):
            return True
        return self.prefix > 0 or self.says_changed if similarity is None else similarity >= 0.2

    @property
    def identical(self) -> bool:
        a, b = self.old, self.new
        if a.key != b.key:
            return False
        if (a.subject == b.subject and not self.other_thing) or self.single:
            return True
        return not (self.other_subject or self.other_thing or self._narrower() or a.bare)

    def _narrower(self) -> bool:
        """The newer's subject says which one is meant, as "billing address" does, and the older does not."""
        extra = {name for _, name in self.new.qualifiers - self.old.qualifiers} - self.new.content - {"home"}
        return len(self.new.subject) > 1 and bool(extra)

    @cached_property
    def denies(self) -> bool:
        """One says no to just what the other says."""
        denier, other = (self.new, self.old) if self.new.negative else (self.old, self.new)
        own = (self.added if denier is self.new else self.dropped) - denier.markers - _LIGHT
        others = (self.dropped if denier is self.new else self.added) - other.markers - _LIGHT
        return self.denial and bool(denier.rejected & other.content) and not own and len(others) <= 3

    @property
    def tells_a_change(self) -> bool:
        return bool((self.new.signs - self.old.signs) & {"change", "ending"})

    @property
    def ends_another(self) -> bool:
        """What the newer says has ended is not in the older."""
        b = self.new
        return "ending" in b.signs and bool((b.rejected | {*b.numbers}) & self.added - _LIGHT - b.markers)

    @cached_property
    def plain_change(self) -> bool:
        """The words themselves show which value gave way to which."""
        a, b = self.old, self.new
        rest = self.added - _LIGHT - b.markers
        if self.denies or (self.tells_a_change and (b.rejected - a.rejected) & a.content - _LIGHT):
            return not self.ends_another
        if _differences(a, b, self.shared) > 1 and self.frame >= 0.3 and not self.same_question:
            return False
        if self.same_question:
            return self.says_changed or (self.like_values and (self.one_value or self.prefix > 0))
        if self.other_number and rest <= {*b.numbers, *b.dates}:
            return bool(self.shared) and "past" not in a.signs
        same_thing = (bool(a.head) and a.head == b.head) or bool(a.codes & b.codes)
        if self.other_option and rest <= {option for _, option in b.options}:
            return same_thing or "prefer" in a.stances & b.stances
        return same_thing and (self.says_changed or self.frame >= 0.6)

    @property
    def like_values(self) -> bool:
        """Each has a name, a number or an option of its own, where the other has one too."""
        return (
            self.other_number
            or self.other_option
            or bool(self.old.names & self.dropped and self.new.names & self.added)
        )

    @cached_property
    def _leftovers(self) -> tuple[frozenset[str], frozenset[str]]:
        """What each says beside its value and the other's words."""
        return _beside_value(self.old, self.dropped), _beside_value(self.new, self.added)

    @cached_property
    def evident(self) -> bool:
        """A textbook change: one question, two values of a kind, and nothing else said."""
        a, b = self.old, self.new
        if any(self._leftovers) or self.other_thing:
            return False
        if self.denies:
            return not (self.added | self.dropped) - _LIGHT - b.markers
        if self.same_subject and not self.many_values and not self.shared and self.other_number:
            return not a.content - {*a.numbers, *a.dates} or self.one_value
        asked = self.same_question or (self.other_option and "prefer" in a.stances & b.stances)
        return (
            asked and self.like_values and _kind(a, self.dropped) == _kind(b, self.added) and self.may_replace
        )

    @property
    def may_nest(self) -> bool:
        """Two names can both be right, as Berlin and Kreuzberg are, and only the writer's word says otherwise."""
        return not (self.says_changed or self.denies or self.other_number or self.other_option)

    def _one_is_qualified(self) -> bool:
        """ "Work phone" may be a second phone."""
        plain = {"home", "work"} if self.topics[0] & self.topics[1] & {"employer", "job"} else {"home"}
        return any(name not in plain for _, name in self.old.qualifiers ^ self.new.qualifiers)

    @cached_property
    def may_replace(self) -> bool:
        """False where the older could hold something that is still true, however sure the change is."""
        a, b = self.old, self.new
        return (
            a.whole
            and b.whole
            and self.plain_change
            and not (self.other_thing or self.other_head or self.only_adds)
            and not (a.head & self.dropped and b.names & self.added and not self.same_question)
            and not (self.other_subject and all(self.listed))
            and "addition" not in b.signs
            and not (a.signs ^ b.signs) & {"plan", "passing"}
            and not ("past" in a.signs | b.signs and not self.says_changed)
            and not ("several" in a.signs and self.dropped)
            and not self._one_is_qualified()
            and not b.head & self.added - _LIGHT - b.markers
            and min(_stretches(a, self.dropped, self.shared), _stretches(b, self.added, self.shared)) < 2
            and (
                self.denial
                or self.other_number
                or self.other_option
                or bool(self.dropped - _LIGHT - a.markers)
            )
            and len(self._leftovers[0]) <= (0 if b.negative else min(len(self._leftovers[1]), 3))
            and not (b.negative and a.names & self.dropped)
            and (self.denial or bool(self.added))
        )

    @cached_property
    def swapped(self) -> bool:
        """Two words changed places, as in "tea over coffee" and "coffee over tea"."""
        a, b = (dict(pairwise((*r.words[::-1], ""))) for r in (self.old, self.new))
        moves = {(a[word], b[word]) for word in self.shared if word in a and word in b and a[word] != b[word]}
        if any((y, x) in moves and not {x, y} & _SYMMETRIC for x, y in moves):
            return True
        return bool((self.old.rejected ^ self.new.rejected) & self.shared) and bool(
            self.old.rejected and self.new.rejected and not self.old.rejected & self.new.rejected
        )

    @cached_property
    def may_repeat(self) -> bool:
        """False where folding the newer into the older could lose something, however alike they are."""
        a, b = self.old, self.new
        return (
            a.whole
            and b.whole
            and self._share_enough()
            and a.numbers == b.numbers
            and a.dates == b.dates
            and a.bounds == b.bounds
            and not self._other_name()
            and not (self.dropped & _UNITS and self.added & _UNITS)
            and not self._other_direction()
            and not (self.denial or self.other_thing or self.other_option or self.other_head)
            and not (a.signs ^ b.signs) & {"limit", "plan", "ending"}
            and "addition" not in b.signs - a.signs
            and not self._other_stance()
            and not self._adds_or_substitutes()
            and not (self.other_subject and self._needs_its_subject())
            and not (self._narrower() or self.swapped)
            and (self.same_subject or not (a.bare or b.bare))
        )

    def _other_name(self) -> bool:
        a, b = self.old, self.new
        # A capital shows nothing at the start of a sentence, so a lone word there counts as a name.
        names = [r.names | r.head - _LIGHT if len(r.head) == 1 else r.names for r in (a, b)]
        return bool(names[0] & self.dropped or names[1] & self.added) or _clash(a.spellings, b.spellings)

    def _other_direction(self) -> bool:
        """Small words can be all the difference: "flies to Oslo" and "flies from Oslo"."""
        a, b = (r.words[self.prefix : len(r.words) - self.suffix] for r in (self.old, self.new))
        return bool(a and b) and _DIRECTIONS.issuperset(a + b)

    def _share_enough(self) -> bool:
        words = self.shared - {*self.old.numbers}
        own = len(self.added - _LIGHT), len(self.dropped - _LIGHT)
        return (
            bool(words or (self.shared and self.same_question))
            and min(own) <= len(self.shared) + 1
            and own[1] <= 4
        )

    def _other_stance(self) -> bool:
        a, b = self.old, self.new
        if (
            ("past" in a.signs) != ("past" in b.signs)
            and self.frame >= 0.5
            and not (self.added or self.dropped)
        ):
            return True
        stances = {frozenset(r.stances - {"use"}) for r in (a, b)}
        if len(stances) == 1 or (a.stances & b.stances) - {"use"}:
            return False
        if frozenset() in stances:
            return not (self.added | self.dropped) - _LIGHT and "prefer" not in a.stances | b.stances
        return frozenset(["like"]) in stances and (
            frozenset(["need"]) in stances or a.indefinite != b.indefinite
        )

    def _adds_or_substitutes(self) -> bool:
        a, b = self.old, self.new
        added, dropped = self.added - _LIGHT, self.dropped - _LIGHT
        if any(line in _STATES for line, _ in a.options ^ b.options):
            return True
        if not self.added or not (added or dropped or self.dropped):
            return False
        if not self.dropped or (added and (b.signs - a.signs) & {"change", "start"}):
            return True
        if any(option in self.added for _, option in b.options):
            return True
        # One phrase in the place of another, in a sentence that is otherwise the same, is another value.
        alike = _run(a.sequence, b.sequence) + _run(a.sequence[::-1], b.sequence[::-1])
        in_place = alike >= len(self.shared) and (
            self.frame >= 0.5 or bool(dropped and not added) or any(map(is_unspaced, added))
        )
        return in_place or len(added) > min(len(dropped) + 1, 3)

    def _needs_its_subject(self) -> bool:
        a, b = self.old, self.new
        return self.frame == 1 or min(len(a.words), len(b.words)) <= 2 or bool(a.subject & b.subject)

    def features(self) -> dict[str, float]:
        a, b = self.old, self.new
        topics = self.topics[0] & self.topics[1]
        ones = [topic & _ONE_VALUE for topic in self.topics]
        overlap = _share(a.content, b.content)
        wide = _share(a.content | a.subject, b.content | b.subject)
        related = max(wide, 0.5 * self.same_question, 0.3 * bool(topics), 0.3 * self.same_subject)
        liking = [bool(r.stances & {"like", "prefer", "want"} or "refusal" in r.signs) for r in (a, b)]
        return {
            "overlap": overlap,
            "overlap with subjects": wide,
            "shares a word": bool(self.shared),
            "letters": _share(a.trigrams, b.trigrams),
            "old kept": 1 - len(self.dropped) / max(len(a.content), 1),
            "new known": 1 - len(self.added) / max(len(b.content), 1),
            "dropped": log1p(len(self.dropped)),
            "added": log1p(len(self.added)),
            "only adds": self.only_adds,
            "adds nothing": not self.added,
            "length": log1p(min(len(a.words), len(b.words))) / 2,
            "frame": self.frame,
            "same opening": self.prefix > 0,
            "same ending": self.suffix > 0,
            "same subject": self.same_subject and not self.many_values,
            "one value": self.one_value,
            "many values": self.many_values,
            "subject in text": bool(a.subject & b.content or b.subject & a.content),
            "other subject": self.other_subject,
            "same question": self.same_question,
            "other question": bool(ones[0] and ones[1]) and not self.same_question,
            "one question": bool(ones[0]) != bool(ones[1]),
            "same list": bool(a.topics & b.topics - _ONE_VALUE),
            "other number": self.other_number,
            "other number, related": self.other_number * related,
            "same number": bool(a.numbers) and a.numbers == b.numbers,
            "one number": bool(a.numbers) != bool(b.numbers),
            "other name": bool(a.names & self.dropped and b.names & self.added),
            "same name": bool((a.names | b.names) & self.shared),
            "one name": bool(a.names & self.dropped) != bool(b.names & self.added),
            "other option": self.other_option,
            "same option": bool(a.options & b.options),
            "other code": self.other_code,
            "same code": bool(a.codes & b.codes),
            "other people": self.other_people,
            "other qualifier": self.other_qualifier,
            "one qualifier": bool(a.qualifiers) != bool(b.qualifiers),
            "other head": self.other_head,
            "same head": bool(a.head) and a.head <= b.content,
            "new head": bool(b.head & self.added),
            "denial": self.denial,
            "denial, related": self.denial * related,
            "both negative": a.negative and b.negative,
            "rejects the old": bool((b.rejected - a.rejected) & a.content),
            "affirms the rejected": bool((a.rejected - b.rejected) & b.content),
            "rejects another": bool(b.rejected) and not b.rejected & a.content,
            "change": "change" in b.signs,
            "ending": "ending" in b.signs,
            "changed, related": self.says_changed * related,
            "changed, shares a word": self.says_changed and bool(self.shared),
            "start": "start" in b.signs,
            "addition": "addition" in b.signs,
            "limit": "limit" in a.signs | b.signs,
            "old plan": "plan" in a.signs,
            "new plan": "plan" in b.signs,
            "old past": "past" in a.signs,
            "new past": "past" in b.signs,
            "reasons": ("reason" in a.signs) + ("reason" in b.signs),
            "both likings": all(liking),
            "one liking": liking[0] != liking[1],
            "both like": "like" in a.stances & b.stances,
            "both prefer": "prefer" in a.stances & b.stances,
            "other person": a.speaks_of != b.speaks_of,
            "ends another": self.ends_another,
            "denies": self.denies,
            "plain change": self.plain_change,
            "evident": self.evident,
            "like values": self.like_values and self.same_question,
            "swapped": self.swapped,
            "may repeat": self.may_repeat,
            "adds substance": log1p(len(self.added - _LIGHT)),
            "drops substance": log1p(len(self.dropped - _LIGHT)),
            "shares substance": log1p(len(self.shared - _LIGHT)),
            "old head kept": bool(a.head & (b.content | b.subject)),
            "old all mentioned": not self.dropped - _LIGHT and self.tells_a_change,
            "both indefinite": a.indefinite and b.indefinite,
            "both past": "past" in a.signs & b.signs,
            "long likings": all(liking) * min(len(a.words), len(b.words), 12) / 8,
            "first person": a.words[:1] == b.words[:1] == ("i",),
            "two differences": _differences(a, b, self.shared) > 1 and self.frame < 0.7,
        }

    def cues(self) -> list[str]:
        """Single words as evidence: "=" marks one that both have, "-" the older's, and "+" the newer's."""
        a, b = frozenset(self.old.words), frozenset(self.new.words)
        return [sign + word for sign, words in (("=", a & b), ("-", a - b), ("+", b - a)) for word in words]


def _beside_value(reading: Reading, own: frozenset[str]) -> frozenset[str]:
    value = {*reading.names, *reading.numbers, *reading.dates, *reading.option_words}
    return own - value - reading.markers - _LIGHT - _UNITS


def _kind(reading: Reading, own: frozenset[str]) -> tuple[bool, bool]:
    """Whether its value has a number, and whether it has a name."""
    return bool(own & {*reading.numbers}), bool(
        own & (reading.names | reading.option_words) - {*reading.numbers}
    )


def _stretches(reading: Reading, own: frozenset[str], shared: frozenset[str]) -> int:
    """Two in "uses 4 spaces in Python" beside "uses 2 spaces in YAML": one is the value, and one says where."""
    own = own - _LIGHT - reading.markers
    marks = [word in own for word in reading.words if word in own or word in shared or word == "for"]
    return sum(is_own for is_own, _ in groupby(marks))


def _run(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    length = 0
    for first, second in zip(one, other, strict=False):
        if first != second:
            break
        length += 1
    return length


def _differences(a: Reading, b: Reading, shared: frozenset[str]) -> int:
    """In how many places both have words of their own: two in "email for invoices" and "SMS for alerts"."""
    if not shared and a.words[:1] != b.words[:1]:
        return 0
    common = set(a.words) & set(b.words)
    first, second = (
        {before for before, word in pairwise(("", *r.words)) if word in r.content and word not in common}
        for r in (a, b)
    )
    return len(first & second)
