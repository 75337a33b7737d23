"""The guards on folding. A different number, name, date or negation is never a repeat, nor is added detail."""

from itertools import pairwise

from memadmin.core.judge import lexicon
from memadmin.core.judge.facts import read
from memadmin.core.judge.pairs import LIGHT, UNITS, Pair, alike_for, clash
from memadmin.core.judge.words import is_unspaced, stems

# The lines of options that say how far a thing has got, or whether it is on.
_STATES = frozenset(line for line, _ in read("done shipped disabled", "").options)
_DIRECTIONS = frozenset(stems(lexicon.DIRECTIONS))
_SYMMETRIC = frozenset(("is", "are", "and", "or", "ist", "est", "es", "e", "et", "und", "y", "as"))


def identical(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    if a.key != b.key:
        return False
    if (a.subject == b.subject and not pair.other_thing) or pair.single:
        return True
    if a.bare:
        return pair.one_value and not (pair.other_thing or _narrower(pair))
    vague = any(subject and subject.name == "notes" for subject in pair.listed)
    own_subjects = a.subject - b.subject - b.content and b.subject - a.subject - a.content
    return not (pair.other_thing or _narrower(pair) or (own_subjects and not (vague or pair.same_listed)))


def may_repeat(pair: Pair) -> bool:
    """False where folding the newer into the older could lose something, however alike they are."""
    a, b = pair.old, pair.new
    return (
        a.whole
        and b.whole
        and a.key != b.key
        and _share_enough(pair)
        and a.numbers == b.numbers
        and a.dates == b.dates
        and a.bounds == b.bounds
        and not _other_name(pair)
        and not (pair.dropped & UNITS and pair.added & UNITS)
        and not _other_direction(pair)
        and not (pair.denial or pair.other_thing or pair.other_option or pair.other_head)
        and not (a.signs ^ b.signs) & {"limit", "plan", "ending"}
        and "addition" not in b.signs - a.signs
        and not _other_stance(pair)
        and not _adds_or_substitutes(pair)
        and not (pair.other_subject and _needs_its_subject(pair))
        and not (_narrower(pair) or swapped(pair))
        and not (a.bare and b.bare and a.subject != b.subject and not pair.one_value)
        and not (b.bare and not pair.same_subject and b.subject - a.subject - a.content and not b.topics)
    )


def swapped(pair: Pair) -> bool:
    """Two words changed places, as in "tea over coffee" and "coffee over tea"."""
    a, b = (dict(pairwise((*r.words[::-1], ""))) for r in (pair.old, pair.new))
    moves = {(a[word], b[word]) for word in pair.shared if word in a and word in b and a[word] != b[word]}
    if any((y, x) in moves and not {x, y} & _SYMMETRIC for x, y in moves):
        return True
    return bool((pair.old.rejected ^ pair.new.rejected) & pair.shared) and bool(
        pair.old.rejected and pair.new.rejected and not pair.old.rejected & pair.new.rejected
    )


def _narrower(pair: Pair) -> bool:
    """The newer's subject says which one is meant, as "billing address" does, and the older does not."""
    extra = {name for _, name in pair.new.qualifiers - pair.old.qualifiers} - pair.new.content - {"home"}
    return len(pair.new.subject) > 1 and bool(extra)


def _other_name(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    # A capital shows nothing at the start of a sentence, so a lone word there counts as a name.
    names = [r.names | r.head - LIGHT if len(r.head) == 1 else r.names for r in (a, b)]
    first, second = a.sequence[:1], b.sequence[:1]
    if (
        first != second
        and len(pair.shared) > 2
        and b.names.issuperset(first)
        and (a.names | pair.added - LIGHT).issuperset(second)
    ):
        return True  # The newer only mentions the person whom the older is about.
    return bool(names[0] & pair.dropped or names[1] & pair.added) or clash(a.spellings, b.spellings)


def _other_direction(pair: Pair) -> bool:
    """Small words can be all the difference: "flies to Oslo" and "flies from Oslo"."""
    a, b = (r.words[pair.prefix : len(r.words) - pair.suffix] for r in (pair.old, pair.new))
    return bool(a and b) and _DIRECTIONS.issuperset(a + b)


def _share_enough(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    added, dropped = len(pair.added - LIGHT), len(pair.dropped - LIGHT)
    # Two long sentences on one theme share much and still say different things.
    if len(b.content) > 4 and (
        added > 2 or 2 * added > len(pair.shared - a.names - b.names - a.head - LIGHT)
    ):
        return False
    words = pair.shared - {*a.numbers}
    return (
        bool(words or (pair.shared and pair.same_question))
        and min(added, dropped) <= len(pair.shared) + 1
        and dropped <= 4
    )


def _other_stance(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    if ("past" in a.signs) != ("past" in b.signs) and pair.frame >= 0.5 and not (pair.added or pair.dropped):
        return True
    stances = {frozenset(r.stances - {"use"}) for r in (a, b)}
    if len(stances) == 1 or (a.stances & b.stances) - {"use"}:
        return False
    if frozenset() in stances:
        return not (pair.added | pair.dropped) - LIGHT and "prefer" not in a.stances | b.stances
    return frozenset(["like"]) in stances and (frozenset(["need"]) in stances or a.indefinite != b.indefinite)


def _adds_or_substitutes(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    added, dropped = pair.added - LIGHT, pair.dropped - LIGHT
    if any(line in _STATES for line, _ in a.options ^ b.options):
        return True
    if not pair.added or not (added or dropped or pair.dropped):
        return False
    if not pair.dropped or (added and (b.signs - a.signs) & {"change", "start"}):
        return True
    if any(option in pair.added for _, option in b.options):
        return True
    # One phrase in the place of another, in a sentence that is otherwise the same, is another value.
    alike = alike_for(a.sequence, b.sequence) + alike_for(a.sequence[::-1], b.sequence[::-1])
    in_place = alike >= len(pair.shared) and (
        pair.frame >= 0.5 or bool(dropped and not added) or any(map(is_unspaced, added))
    )
    return in_place or len(added) > min(len(dropped) + 1, 3)


def _needs_its_subject(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    return pair.frame == 1 or min(len(a.words), len(b.words)) <= 2 or bool(a.subject & b.subject)
