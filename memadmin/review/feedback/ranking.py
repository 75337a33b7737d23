"""Puts what a bad run was given in order of suspicion, and says why. A person decides."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from django.db.models.functions import Left

from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.text import terms
from memadmin.models import Passage, Run, Suspect
from memadmin.recall.embeddings import embedder
from memadmin.review.feedback.given import GivenMemory, GivenRules, RunInput
from memadmin.review.runs import transcript_of
from memadmin.store.triage.exposure import is_outside

_TURNS_READ, _TURN_CHARS = 12, 4_000
_WORDS_SHOWN = 5
# In a script without spaces, a "word" is a whole sentence.
_LONGEST_WORD = 20
# The model always finds something nearest, so only a similarity from here on counts.
_NEAR = 0.35


class Clue(StrEnum):
    CULPRIT = "culprit"
    NAMED = "named"
    IN_COMMENT = "in_comment"
    NEAR_COMMENT = "near_comment"
    IN_ANSWER = "in_answer"
    IN_QUESTION = "in_question"
    WITHDRAWN = "withdrawn"
    DISPUTED = "disputed"
    REPLACED = "replaced"
    BLAMED_BEFORE = "blamed_before"
    OUTDATED = "outdated"
    CLAIM = "claim"
    ACCEPTED = "accepted"
    OUTSIDE = "outside"
    FETCHED = "fetched"


# What was said outweighs a memory's record: a doubtful memory on another matter did not cause this answer.
_WEIGHTS = {
    Clue.CULPRIT: 1_000,
    Clue.NAMED: 100,
    Clue.IN_COMMENT: 8,
    Clue.IN_ANSWER: 6,
    Clue.NEAR_COMMENT: 4,
    Clue.IN_QUESTION: 3,
    Clue.WITHDRAWN: 2,
    Clue.DISPUTED: 2,
    Clue.BLAMED_BEFORE: 2,
    Clue.REPLACED: 1.5,
    Clue.OUTDATED: 1.5,
    Clue.CLAIM: 0.8,
    Clue.ACCEPTED: 0.6,
    Clue.FETCHED: 0.5,
    Clue.OUTSIDE: 0.4,
}


@dataclass(frozen=True)
class Reason:
    clue: Clue
    # From 0 to 1.
    strength: float = 1
    words: tuple[str, ...] = ()
    # Of a playbook, the line that has those words.
    line: str = ""

    @property
    def weight(self) -> float:
        return _WEIGHTS[self.clue] * self.strength


@dataclass(frozen=True)
class Ranked:
    given: GivenMemory | GivenRules
    # The weightiest first.
    reasons: list[Reason]

    @property
    def is_rules(self) -> bool:
        return isinstance(self.given, GivenRules)

    @property
    def line(self) -> str:
        return next((reason.line for reason in self.reasons if reason.line), "")


def rank_suspects(actor: Actor, run: Run, given: RunInput, comments: Sequence[str]) -> list[Ranked]:
    """Of equals, memories come before rules, each in the order in which the run was given them."""
    pieces = {each.id: [f"{each.memory.subject} {each.text}"] for each in given.memories}
    pieces |= {each.id: each.version.text.splitlines() for each in given.rules}
    matcher, comment = _Matcher(pieces), "\n".join(comments)
    asked, answered = _first_said(actor, run)
    said = {Clue.IN_COMMENT: _words(comment), Clue.IN_ANSWER: answered, Clue.IN_QUESTION: asked}
    found: dict[UUID, list[Reason]] = {pk: [] for pk in pieces}
    for clue, words in said.items():
        for pk, reason in matcher.matches(clue, words):
            found[pk].append(reason)
    for pk, reason in _near(comment, [each.id for each in given.memories]):
        found[pk].append(reason)
    blamed = set(
        Suspect.objects.culprits().filter(owner=run.owner).exclude(run=run).values_list("memory", flat=True)
    )
    for each in given.memories:
        found[each.id] += [Reason(clue) for clue in _clues_in_record(each, each.id in blamed)]
    entries: list[GivenMemory | GivenRules] = [*given.memories, *given.rules]
    ranked = [Ranked(each, sorted(found[each.id], key=lambda reason: -reason.weight)) for each in entries]
    return sorted(ranked, key=lambda entry: -sum(reason.weight for reason in entry.reasons))


def _clues_in_record(given: GivenMemory, was_blamed: bool) -> list[Clue]:
    memory = given.memory
    holds = {
        Clue.CULPRIT: given.is_culprit,
        Clue.NAMED: given.is_named,
        Clue.WITHDRAWN: given.status in (Status.REJECTED, Status.RETRACTED) and not given.is_culprit,
        Clue.REPLACED: given.status == Status.SUPERSEDED and not given.is_culprit,
        Clue.DISPUTED: memory.restricted,
        Clue.BLAMED_BEFORE: was_blamed,
        Clue.OUTDATED: given.was_outdated,
        Clue.CLAIM: given.was_claim,
        Clue.ACCEPTED: bool(memory.accepted_by),
        Clue.OUTSIDE: is_outside(memory) and not memory.person_backed,
        Clue.FETCHED: given.was_fetched,
    }
    return [clue for clue, is_so in holds.items() if is_so]


def _first_said(actor: Actor, run: Run) -> tuple[dict[str, str], dict[str, str]]:
    """The words that the customer brought up in the last turns, and those that the agent did.

    A word that the agent used before the customer came from somewhere else, such as a memory.
    """
    events = transcript_of(actor, run).filter(role__in=("user", "assistant")).order_by("-position")
    turns = list(events.values_list("role", Left("text", _TURN_CHARS))[:_TURNS_READ])[::-1]
    asked: dict[str, str] = {}
    answered: dict[str, str] = {}
    for role, text in turns:
        new = {term: word for term, word in _words(text).items() if not (term in asked or term in answered)}
        (answered if role == "assistant" else asked).update(new)
    return asked, answered


def _words(text: str) -> dict[str, str]:
    """Each search term, with the word that it was first written as."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(match[0] for match in terms.TOKEN.finditer(terms.as_written(text))):
        for term in terms.text_terms(word):
            found.setdefault(term, word if word.isascii() or len(word) <= _LONGEST_WORD else term)
    return found


class _Matcher:
    """A word counts for more the fewer of the run's memories and rules have it."""

    def __init__(self, pieces: dict[UUID, list[str]]) -> None:
        self.pieces = [
            (pk, text, set(terms.text_terms(text))) for pk, texts in pieces.items() for text in texts
        ]
        self.having = Counter(term for _, _, held in self.pieces for term in held)

    def matches(self, clue: Clue, words: dict[str, str]) -> Iterator[tuple[UUID, Reason]]:
        best: dict[UUID, Reason] = {}
        for pk, text, held in self.pieces:
            shared = [term for term in words if term in held]
            # A long text shares some word with anything.
            score = sum(1 / math.sqrt(self.having[term]) for term in shared) / max(len(held), 3) ** 0.5
            if (strength := 1 - math.exp(-score)) > (best[pk].strength if pk in best else 0):
                rarest = sorted(shared, key=self.having.__getitem__)[:_WORDS_SHOWN]
                shown = dict.fromkeys(words[term] for term in shared if term in rarest)
                best[pk] = Reason(clue, strength, tuple(shown), text)
        return iter(best.items())


def _near(comment: str, memory_ids: list[UUID]) -> Iterator[tuple[UUID, Reason]]:
    """With search by meaning: "you sent it to my old flat" shares no word with an address."""
    if not (comment and (model := embedder())):
        return
    passages = Passage.objects.filter(memory__in=memory_ids, vector_model=model.tag).exclude(vector=None)
    rows = list(passages.values_list("memory", "vector"))
    vectors = [bytes(vector or b"") for _, vector in rows]
    pairs = zip(model.similarities(comment, vectors) if rows else (), rows, strict=True)
    for pk, similarity in {pk: each for each, (pk, _) in sorted(pairs, key=lambda pair: pair[0])}.items():
        if similarity >= _NEAR:
            yield pk, Reason(Clue.NEAR_COMMENT, similarity)
