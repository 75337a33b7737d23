"""The guards on replacing. Whatever they stop is asked about instead."""

from itertools import groupby

from memadmin.core.judge.facts import Reading
from memadmin.core.judge.pairs import LIGHT, UNITS, Pair, differences


def may_replace(pair: Pair) -> bool:
    """False where the older could hold something that is still true, however sure the change is."""
    a, b = pair.old, pair.new
    return (
        a.whole
        and b.whole
        and not (a.indefinite and b.indefinite and not (pair.says_changed or pair.denial or pair.one_value))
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
    """Two names can both be right, as Berlin and Kreuzberg are, and only the writer's word says otherwise."""
    return not (pair.says_changed or pair.denies or pair.other_number or pair.other_option)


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
