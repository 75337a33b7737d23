"""The guards on replacing. Whatever they stop is asked about instead."""

from itertools import groupby

from memadmin.core.judge import lexicon
from memadmin.core.judge.facts import Reading, read
from memadmin.core.judge.pairs import LIGHT, UNITS, Pair, differences

_ASKS = read("asked enquired inquired wondered", "").content
_NUMBERED = read(lexicon.NUMBERED, "").content
_CHILDHOOD = read(lexicon.CHILDHOOD, "").content


def may_replace(pair: Pair) -> bool:
    """False where the older could hold something that is still true, however sure the change is."""
    a, b = pair.old, pair.new
    return (
        a.whole
        and b.whole
        and not (a.indefinite and b.indefinite and not (pair.says_changed or pair.denial or _has_one(pair)))
        and not _is_no_move(pair)
        and not _two_events(pair)
        and not pair.added & _ASKS
        and len(_leftovers(pair)[1]) <= 4
        and (pair.denies if pair.own_list else plain_change(pair))
        and not (pair.other_thing or pair.other_head or pair.only_adds)
        and not (a.head & pair.dropped and b.names & pair.added and not pair.same_question)
        and not (pair.other_subject and all(pair.listed))
        and "addition" not in b.signs
        and not (a.signs ^ b.signs) & {"plan", "passing"}
        and not ("past" in a.signs | b.signs and not pair.says_changed)
        and not ("several" in a.signs and pair.dropped)
        and not _one_is_qualified(pair)
        and not b.head & pair.added - LIGHT - b.markers
        and min(_stretches(a, pair.dropped, pair.shared), _stretches(b, pair.added, pair.shared)) < 2
        and (pair.denial or pair.other_number or pair.other_option or bool(pair.dropped - LIGHT - a.markers))
        and len(_leftovers(pair)[0]) <= (0 if b.negative else min(len(_leftovers(pair)[1]), 3))
        and not (b.negative and a.names & pair.dropped)
        and (pair.denial or bool(pair.added))
    )


def evident(pair: Pair) -> bool:
    """A textbook change: one question, two values of a kind, and nothing else said."""
    a, b = pair.old, pair.new
    if any(_leftovers(pair)) or pair.other_thing:
        return False
    if pair.denies:
        return not (pair.added | pair.dropped) - LIGHT - b.markers
    if pair.same_subject and not pair.many_values and not pair.shared and pair.other_number:
        return not a.content - {*a.numbers, *a.dates} or pair.one_value
    # "The limit is 5", and "the limit is 9". Of sons and invoices there can be several.
    if pair.other_number and a.head and a.head == b.head == pair.shared and a.numbers and b.numbers:
        only_numbers = pair.dropped | pair.added <= {*a.numbers, *b.numbers}
        if only_numbers and not (a.people or a.head & _NUMBERED or a.indefinite or pair.other_subject):
            return may_replace(pair)
    asked = pair.same_question or (pair.other_option and "prefer" in a.stances & b.stances)
    return asked and pair.like_values and _kind(a, pair.dropped) == _kind(b, pair.added) and may_replace(pair)


def plain_change(pair: Pair) -> bool:
    """The words themselves show which value gave way to which."""
    a, b = pair.old, pair.new
    rest = pair.added - LIGHT - b.markers
    if pair.denies or (pair.tells_a_change and (b.rejected - a.rejected) & a.content - LIGHT):
        return not ends_another(pair)
    if differences(a, b, pair.shared) > 1 and pair.frame >= 0.3 and not pair.same_question:
        return False
    if pair.same_question:
        alike = pair.like_values and _kind(a, pair.dropped) == _kind(b, pair.added)
        told = pair.says_changed and (pair.like_values or "ending" in b.signs)
        return told or (alike and (pair.one_value or pair.prefix > 0))
    if pair.other_number and rest <= {*b.numbers, *b.dates}:
        return bool(pair.shared) and "past" not in a.signs
    same_thing = (bool(a.head) and a.head == b.head) or bool(a.codes & b.codes)
    if pair.other_option and rest <= {option for _, option in b.options}:
        return same_thing or "prefer" in a.stances & b.stances
    return same_thing and len(rest) <= 2 and ((pair.says_changed and pair.like_values) or pair.frame >= 0.6)


def may_nest(pair: Pair) -> bool:
    """Two places can both be right, as Spain and Valencia are, unless the writer says otherwise."""
    a, b = pair.old, pair.new
    if pair.says_changed or pair.denies or pair.other_number or pair.other_option:
        return False
    # One sentence with a town in the place of another is a move.
    in_place = pair.prefix > 1 and pair.dropped <= a.names and pair.added <= b.names
    return not (in_place and a.regions == b.regions and not (a.indefinite or b.indefinite))


def _is_no_move(pair: Pair) -> bool:
    """One can move to Linux, or have moved as a child, and live where one did."""
    b = pair.new
    years = any(map(_is_year, b.numbers))
    long_ago = bool(pair.added & _CHILDHOOD) or (years and not pair.old.numbers)
    return "address" in pair.topics[0] and (long_ago or bool(pair.added & b.option_words))


def _two_events(pair: Pair) -> bool:
    """What happened stays true: "ran 5 km" beside "ran 12 km", and "surgery in 2016" beside "surgery in 2019"."""
    a, b = pair.old, pair.new
    if pair.same_question or pair.says_changed:
        return False
    dated = all(any(map(_is_year, own)) for own in (pair.dropped, pair.added))
    return (dated and not a.head) or (a.opens_with_event and b.opens_with_event)


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdigit() and word.startswith(("19", "20"))


def _has_one(pair: Pair) -> bool:
    """People drive one car, and may own two."""
    return pair.one_value and pair.new.words[:1] not in (("own",), ("has",))


def ends_another(pair: Pair) -> bool:
    """What the newer says has ended is not in the older."""
    b = pair.new
    return "ending" in b.signs and bool((b.rejected | {*b.numbers}) & pair.added - LIGHT - b.markers)


def _leftovers(pair: Pair) -> tuple[frozenset[str], frozenset[str]]:
    """What each says beside its value and the other's words."""
    return _beside_value(pair.old, pair.dropped), _beside_value(pair.new, pair.added)


def _one_is_qualified(pair: Pair) -> bool:
    """A work phone may be a second phone."""
    plain = {"home", "work"} if pair.topics[0] & pair.topics[1] & {"employer", "job"} else {"home"}
    return any(name not in plain for _, name in pair.old.qualifiers ^ pair.new.qualifiers)


def _beside_value(reading: Reading, own: frozenset[str]) -> frozenset[str]:
    value = {*reading.names, *reading.numbers, *reading.dates, *reading.option_words}
    return own - value - reading.markers - LIGHT - UNITS


def _kind(reading: Reading, own: frozenset[str]) -> tuple[bool, bool]:
    """Whether its value has a number, and whether it has a name."""
    return bool(own & {*reading.numbers}), bool(
        own & (reading.names | reading.option_words) - {*reading.numbers}
    )


def _stretches(reading: Reading, own: frozenset[str], shared: frozenset[str]) -> int:
    """Two in "uses 4 spaces in Python" beside "uses 2 spaces in YAML": one is the value, and one says where."""
    own = own - LIGHT - reading.markers
    marks = [word in own for word in reading.words if word in own or word in shared or word == "for"]
    return sum(is_own for is_own, _ in groupby(marks))
