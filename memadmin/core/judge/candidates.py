"""Cheap ways to find the few facts that are worth comparing, among an owner's many."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import combinations, groupby, islice

from memadmin.core.judge import lexicon, starter
from memadmin.core.judge.facts import LONGEST, Fact, read
from memadmin.core.judge.subjects import STARTER, Subjects
from memadmin.core.text.terms import query_terms

MOST_TERMS = 40
# A word in more facts than this names a list, not a dispute.
_MOST_RIVALS = 6
_SHELVES, _HASHES, _INDEXES = 2**8, 2**40, 2**24
_IDLE = frozenset(query_terms(f"{lexicon.FILLER} {lexicon.NEGATIONS} {lexicon.CHANGES}".replace("_", " ")))


def _terms(listed: str) -> list[str]:
    return [term for term in query_terms(listed.replace("_", " ")) if term not in _IDLE]


_TOPIC_TERMS = {name: _terms(f"{name} {cues} {aliases}") for name, aliases, cues in starter.ONE_VALUE}
_OPTION_TERMS = [_terms(line) for line in lexicon.OPTIONS]


def candidate_terms(fact: Fact, subjects: Subjects = STARTER) -> list[str]:
    """Search terms of which a related fact would hold one, the most telling first."""
    reading, listed = read(fact.text, fact.subject), subjects.find(fact.subject)
    own = _terms(f"{fact.subject} {fact.text[:LONGEST]}")[: MOST_TERMS // 2]
    lists = [_TOPIC_TERMS[topic] for topic in sorted(reading.topics) if topic in _TOPIC_TERMS]
    if listed and not listed.many:
        names = _terms(" ".join((listed.name, *listed.aliases)))
        lists.insert(0, names if listed in subjects.own else _TOPIC_TERMS[listed.name])
    lists += [_OPTION_TERMS[line] for line in sorted({line for line, _ in reading.options})]
    # A term from each list in turn, so that the limit cuts the rarer ones of each.
    in_turn = sorted((rank, n, term) for n, terms in enumerate(lists) for rank, term in enumerate(terms))
    return list(dict.fromkeys([*own, *(term for _, _, term in in_turn)]))[:MOST_TERMS]


def related_pairs(facts: Iterable[Fact], subjects: Subjects = STARTER) -> Iterator[tuple[int, int]]:
    """The indexes of facts that share something rare, the lower first. Their number grows only as the facts do."""
    # A hash of what is held, above the index of its holder. For 50,000 facts a dictionary took 20 MB.
    shelves = [array("Q") for _ in range(_SHELVES)]
    for n, fact in enumerate(facts):
        reading = read.__wrapped__(fact.text, fact.subject)  # Each is read once, so caching would only evict.
        subject = subjects.find(fact.subject) or reading.subject
        lines = {line for line, _ in reading.options}
        for key in {subject, *lines, *reading.content, *(("topic", topic) for topic in reading.topics)}:
            if key != frozenset():
                above, shelf = divmod(hash((key,)), _SHELVES)
                shelves[shelf].append(above % _HASHES * _INDEXES + n)
    pairs: set[tuple[int, int]] = set()
    for held in shelves:
        for _, same in groupby(sorted(held), key=lambda each: each // _INDEXES):
            if len(holders := [each % _INDEXES for each in islice(same, _MOST_RIVALS + 1)]) <= _MOST_RIVALS:
                pairs.update(combinations(holders, 2))
    yield from sorted(pairs)
