"""What the classifier reads of a pair. Fit the weights again after any change here."""

from math import log1p

from memadmin.core.judge.changes import ends_another, evident, plain_change
from memadmin.core.judge.pairs import LIGHT, ONE_VALUE, Pair, differences
from memadmin.core.judge.repeats import adds_little, is_beyond_doubt, swapped


def features(pair: Pair) -> dict[str, float]:
    a, b = pair.old, pair.new
    topics = pair.topics[0] & pair.topics[1]
    ones = [topic & ONE_VALUE for topic in pair.topics]
    overlap = _share(a.content, b.content)
    wide = _share(a.content | a.subject, b.content | b.subject)
    related = max(wide, 0.5 * pair.same_question, 0.3 * bool(topics), 0.3 * pair.same_subject)
    may_fold = is_beyond_doubt(pair)
    liking = [bool(r.stances & {"like", "prefer", "want"} or "refusal" in r.signs) for r in (a, b)]
    return {
        "overlap": overlap,
        "overlap with subjects": wide,
        "shares a word": bool(pair.shared),
        "letters": _share(a.trigrams, b.trigrams),
        "old kept": 1 - len(pair.dropped) / max(len(a.content), 1),
        "new known": 1 - len(pair.added) / max(len(b.content), 1),
        "dropped": log1p(min(len(pair.dropped), 6)),
        "added": log1p(min(len(pair.added), 6)),
        "only adds": pair.only_adds,
        "adds nothing": not pair.added,
        "length": log1p(min(len(a.words), len(b.words))) / 2,
        "frame": pair.frame,
        "same opening": pair.prefix > 0,
        "same ending": pair.suffix > 0,
        "same subject": pair.same_subject and not pair.many_values,
        "one value": pair.one_value,
        "many values": pair.many_values,
        "subject in text": bool(a.subject & b.content or b.subject & a.content),
        "other subject": pair.other_subject,
        "same question": pair.same_question,
        "other question": bool(ones[0] and ones[1]) and not pair.same_question,
        "one question": bool(ones[0]) != bool(ones[1]),
        "same list": bool(a.topics & b.topics - ONE_VALUE),
        "other number": pair.other_number,
        "other number, related": pair.other_number * related,
        "same number": bool(a.numbers) and a.numbers == b.numbers,
        "one number": bool(a.numbers) != bool(b.numbers),
        "other name": bool(a.names & pair.dropped and b.names & pair.added),
        "same name": bool((a.names | b.names) & pair.shared),
        "one name": bool(a.names & pair.dropped) != bool(b.names & pair.added),
        "other option": pair.other_option,
        "other state": pair.other_state,
        "new outcome": pair.new_outcome,
        "happened": b.happened and not a.happened,
        "both events": a.opens_with_event and b.opens_with_event,
        "old ongoing": a.ongoing,
        "came to pass": (a.ongoing or "plan" in a.signs or a.negative) and b.happened,
        "old negative": a.negative and not b.negative,
        "both numbers": bool(a.numbers and b.numbers) and a.numbers != b.numbers,
        "same option": bool(a.options & b.options),
        "other code": pair.other_code,
        "same code": bool(a.codes & b.codes),
        "other people": pair.other_people,
        "other qualifier": pair.other_qualifier,
        "one qualifier": bool(a.qualifiers) != bool(b.qualifiers),
        "other head": pair.other_head,
        "same head": bool(a.head) and a.head <= b.content,
        "new head": bool(b.head & pair.added),
        "denial": pair.denial,
        "denial, related": pair.denial * related,
        "both negative": a.negative and b.negative,
        "rejects the old": bool((b.rejected - a.rejected) & a.content),
        "affirms the rejected": bool((a.rejected - b.rejected) & b.content),
        "rejects another": bool(b.rejected) and not b.rejected & a.content,
        "change": "change" in b.signs,
        "ending": "ending" in b.signs,
        "changed, related": pair.says_changed * related,
        "changed, shares a word": pair.says_changed and bool(pair.shared),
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
        "ends another": ends_another(pair),
        "denies": pair.denies,
        "plain change": plain_change(pair),
        "evident": evident(pair),
        "like values": pair.like_values and pair.same_question,
        "swapped": swapped(pair),
        "may repeat": may_fold,
        "adds little": may_fold and adds_little(pair),
        "adds substance": log1p(min(len(pair.added - LIGHT), 6)),
        "drops substance": log1p(min(len(pair.dropped - LIGHT), 6)),
        "shares substance": log1p(min(len(pair.shared - LIGHT), 6)),
        "old head kept": bool(a.head & (b.content | b.subject)),
        "old all mentioned": not pair.dropped - LIGHT and pair.tells_a_change,
        "both indefinite": a.indefinite and b.indefinite,
        "both past": "past" in a.signs & b.signs,
        "long likings": all(liking) * min(len(a.words), len(b.words), 12) / 8,
        "first person": a.words[:1] == b.words[:1] == ("i",),
        "long": min(max(min(len(a.content), len(b.content)) - 4, 0), 4) / 3,
        "long, changed": pair.says_changed and len(b.content) > 6,
        "shares only its head": bool(pair.shared) and pair.shared - LIGHT <= a.head,
        "two differences": differences(a, b, pair.shared) > 1 and pair.frame < 0.7,
    }


def cues(pair: Pair) -> dict[str, float]:
    """Single words as evidence: "=" marks one that both have, "-" the older's, and "+" the newer's."""
    a, b = frozenset(pair.old.words), frozenset(pair.new.words)
    found = [sign + word for sign, words in (("=", a & b), ("-", a - b), ("+", b - a)) for word in words]
    # Or a long sentence would be judged with more confidence merely for its length.
    return dict.fromkeys(found, min(1.0, 12 / max(len(found), 1)))


def _share(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0
