"""The guards on folding. A different number, name, date or negation is never a repeat."""

from itertools import pairwise, permutations, product

from memadmin.core.judge import lexicon
from memadmin.core.judge.facts import read
from memadmin.core.judge.pairs import LIGHT, UNITS, Pair, alike_for, clash
from memadmin.core.judge.words import is_unspaced, stems

[_ALLERGY] = read("allergy", "").content
_DOSES = read("mg mcg ml", "").content
_DIRECTIONS = frozenset(stems(lexicon.DIRECTIONS))
_SIDES = [
    [{word for listed in side.split() for word in read(listed, "").content} for side in group.split("/")]
    for group in lexicon.OPPOSITES.split("|")
]
_OPPOSITES = {
    (a, b) for sides in _SIDES for one, other in permutations(sides) for a, b in product(one, other)
}
_PREFIXES = [group.replace("-", "").split("/") for group in lexicon.OPPOSITE_PREFIXES.split()]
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
    """False where the two differ in a way that no likeness makes up for."""
    a, b = pair.old, pair.new
    return (
        a.whole
        and b.whole
        and a.key != b.key
        and a.numbers == b.numbers
        and a.dates == b.dates
        and a.bounds == b.bounds
        and _share_enough(pair)
        and not (_other_polarity(pair) or pair.other_thing or pair.other_option)
        and not (_other_name(pair) or _other_remedy_or_allergy(pair))
        and not (pair.dropped & UNITS and pair.added & UNITS)
        and not (_other_direction(pair) or _moves_on(pair))
        and not (_other_stance(pair) and not (pair.added | pair.dropped) - LIGHT)
        and not (b.signs - a.signs) & {"limit", "ending", "addition"}
        and not (pair.other_subject and _needs_its_subject(pair))
        and not (_narrower(pair) or swapped(pair) or _opposite(pair))
        and not (a.bare and b.bare and a.subject != b.subject and not pair.one_value)
        and not (_is_a_value(pair) and b.subject - a.subject - a.content and not b.topics)
    )


def doubts(pair: Pair) -> dict[str, bool]:
    """Each stops a fold by words alone. The closer look weighs them, since it can tell a synonym from news."""
    return {
        "long, with a new word": pair.long and bool(pair.added - LIGHT),
        "shares only a figure": _shares_only_a_figure(pair),
        "other stance": _other_stance(pair),
        "tells more": _tells_more(pair),
        "other value": _other_value(pair),
        "only mentions": _only_mentions(pair),
    }


def is_beyond_doubt(pair: Pair) -> bool:
    return may_repeat(pair) and not any(doubts(pair).values())


def adds_little(pair: Pair) -> bool:
    """Without a closer look nothing can tell a synonym from news, so the newer may have few words of its own."""
    added = len(pair.added - LIGHT)
    if added and (pair.other_state or pair.other_head or pair.tells_a_change):
        return False
    return added <= min(len(pair.dropped), len(pair.shared - pair.new.names - LIGHT) // 2, 2)


def swapped(pair: Pair) -> bool:
    """Two words changed places, as in "tea over coffee" and "coffee over tea"."""
    a, b = (dict(pairwise((*r.words[::-1], ""))) for r in (pair.old, pair.new))
    moves = {(a[word], b[word]) for word in pair.shared if word in a and word in b and a[word] != b[word]}
    if any((y, x) in moves and not {x, y} & _SYMMETRIC for x, y in moves):
        return True
    first, second = pair.old.rejected & pair.shared, pair.new.rejected & pair.shared
    if first and second:
        return not first & second
    # In "prefers coffee to tea", only the order shows which is turned down.
    plain = pair.new if first else pair.old
    order = [word for word in plain.sequence if word in pair.shared]
    return "prefer" in plain.stances and "to" in plain.words and len(order) > 1 and order[0] in first | second


def _other_polarity(pair: Pair) -> bool:
    """One is negative and the other is not, except as "tabs, not spaces" is beside "tabs over spaces"."""
    a, b = pair.old, pair.new
    if a.denies_a_denial != b.denies_a_denial:
        return True
    compares = "comparison" in (b if a.negative else a).signs
    return pair.denial and not (compares and a.rejected & b.rejected)


def _opposite(pair: Pair) -> bool:
    for two in product(pair.dropped, pair.added):
        ends_alike = two[0][-2:] == two[1][-2:]
        if two in _OPPOSITES or (ends_alike and any(_differ_by(prefixes, two) for prefixes in _PREFIXES)):
            return True
    return False


def _differ_by(prefixes: list[str], words: tuple[str, str]) -> bool:
    first, second = prefixes
    return any(a.startswith(first) and b == second + a.removeprefix(first) for a, b in permutations(words))


def _narrower(pair: Pair) -> bool:
    """The newer's subject says which one is meant, as "billing address" does, and the older does not."""
    extra = {name for _, name in pair.new.subject_qualifiers - pair.old.qualifiers} - {"home"}
    return len(pair.new.subject) > 1 and bool(extra)


def _other_name(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    own = pair.dropped - {*b.words}, pair.added - {*a.words}
    opening = [r.opens_with_name and r.head <= words for r, words in zip((a, b), own, strict=True)]
    # Any word can open a sentence. It is taken for a name unless the other has a common word to match it.
    if all(opening) or (opening[0] and not pair.added) or (opening[1] and not pair.dropped):
        return True
    # "Ana thanks Ben" is about Ana, and "Ben is thankful" about Ben.
    if a.actor and b.actor and a.actor != b.actor and (a.actor in b.names or b.actor in a.names):
        return True
    dropped, added = a.names & own[0], b.names & own[1]
    return bool((dropped and added) or dropped - a.nouns or added - b.nouns) or clash(
        a.spellings, b.spellings
    )


def _only_mentions(pair: Pair) -> bool:
    """The newer only mentions the person whom the older is about."""
    a, b = pair.old, pair.new
    first, second = a.sequence[:1], b.sequence[:1]
    theirs = a.names | pair.added - LIGHT if len(pair.shared) > 2 else a.names
    return first != second and b.names.issuperset(first) and theirs.issuperset(second)


def _other_direction(pair: Pair) -> bool:
    """Small words can be all the difference: "flies to Oslo" and "flies from Oslo"."""
    a, b = (r.words[pair.prefix : len(r.words) - pair.suffix] for r in (pair.old, pair.new))
    return bool(a and b) and _DIRECTIONS.issuperset(a + b)


def _share_enough(pair: Pair) -> bool:
    """Two long sentences on one theme look very alike to a model, and still say different things."""
    added, dropped = len(pair.added - LIGHT), len(pair.dropped - LIGHT)
    return max(added, dropped) <= 4 and not (pair.added and _is_wordy(pair))


def _is_wordy(pair: Pair) -> bool:
    """Long facts, or two sentences of a story about one person."""
    a, b = pair.old, pair.new
    is_story = bool(a.actor) and a.actor == b.actor and len(a.words) + len(b.words) > 12
    # In a script without spaces each character counts as a word, and any fact would be long.
    return (pair.long or is_story) and not any(map(is_unspaced, pair.shared))


def _shares_only_a_figure(pair: Pair) -> bool:
    """As "sleeps 8 hours" and "works 8 hours" do."""
    figures = {*pair.old.numbers, *pair.old.dates}
    asked = pair.same_question or pair.same_subject or pair.old.subject & pair.new.content
    return bool(figures and pair.added and pair.shared <= figures | UNITS and not asked)


def _is_a_value(pair: Pair) -> bool:
    """The newer means something only with its subject."""
    return pair.new.bare and not pair.same_subject and (pair.old.bare or len(pair.new.content) < 2)


def _other_stance(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    intends = ["plan" in r.signs or bool(r.stances & {"want", "need"}) for r in (a, b)]
    if "plan" in a.signs ^ b.signs and not all(intends):
        return True
    stances = {frozenset(r.stances - {"use"}) for r in (a, b)}
    if len(stances) == 1 or (a.stances & b.stances) - {"use"}:
        return False
    if frozenset() in stances:
        same_words = not (pair.added | pair.dropped) - LIGHT
        # "Use tabs" is a wish, where "uses tabs" is not.
        is_wish = all(intends) or (a.imperative or b.imperative) or (a.negative and b.negative)
        return same_words and not (is_wish or "prefer" in a.stances | b.stances)
    return frozenset(["like"]) in stances and (frozenset(["need"]) in stances or a.indefinite != b.indefinite)


def _moves_on(pair: Pair) -> bool:
    """The newer tells how the older's story went on, or that it is over."""
    a, b = pair.old, pair.new
    if ("past" in a.signs) != ("past" in b.signs) and not (pair.added or pair.dropped):
        return pair.frame >= 0.5
    lost_outcome = pair.lost_outcome and not pair.added - LIGHT
    return pair.new_outcome or lost_outcome or (bool(pair.added) and pair.tells_a_change)


def _tells_more(pair: Pair) -> bool:
    """The newer goes on from the older, as "the Volvo needs new tyres" does from "drives a Volvo"."""
    a, b = pair.old, pair.new
    added, shared = pair.added - LIGHT, pair.shared - LIGHT
    if not added:
        return False
    if b.opens_with_event and not a.happened and b.sequence[0] in added:
        return True
    rest = iter(b.words)
    return all(word in rest for word in a.words) or (not pair.dropped - LIGHT and len(added) > len(shared))


def _other_remedy_or_allergy(pair: Pair) -> bool:
    """The model knows little of medicines and allergens, and these are the worst facts to lose."""
    added = pair.added - LIGHT
    allergic = [_ALLERGY in r.content | r.subject for r in (pair.old, pair.new)]
    if any(allergic):
        only_filed_so = _ALLERGY in pair.old.content - pair.new.content
        return not all(allergic) or bool(pair.added if only_filed_so else added)
    return bool(added and pair.dropped - LIGHT and pair.shared & _DOSES)


def _other_value(pair: Pair) -> bool:
    """One value may stand in the place of another."""
    a, b = pair.old, pair.new
    added, dropped = pair.added - LIGHT, pair.dropped - LIGHT
    if not (pair.added and pair.dropped):
        return False
    tastes = all("like" in r.stances for r in (a, b)) or all("refusal" in r.signs for r in (a, b))
    if added and dropped and (tastes or any(map(is_unspaced, added))):
        return True
    # One phrase in the place of another, in a sentence that is otherwise the same.
    alike = alike_for(a.sequence, b.sequence) + alike_for(a.sequence[::-1], b.sequence[::-1])
    vaguer = bool(dropped and not added) and len(pair.shared) == 1 and not pair.same_question
    return alike >= len(pair.shared) and (pair.frame >= 0.5 or vaguer)


def _needs_its_subject(pair: Pair) -> bool:
    a, b = pair.old, pair.new
    return pair.frame == 1 or min(len(a.words), len(b.words)) <= 2 or bool(a.subject & b.subject)
