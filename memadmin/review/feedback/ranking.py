"""Puts what a bad run was given in order of suspicion, and says why. A person decides."""

import math
from collections import defaultdict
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
from memadmin.review.feedback.words import Vocabulary, telling_words
from memadmin.review.runs import transcript_of
from memadmin.store.triage.exposure import is_outside

_TURNS_READ, _TURN_CHARS = 12, 4_000
_WORDS_SHOWN = 5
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
    # Of a playbook or a page, the line that has those words.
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
    pieces = {
        each.id: each.text.splitlines() if each.memory.is_page else [f"{each.memory.subject} {each.text}"]
        for each in given.memories
    }
    pieces |= {each.id: each.version.text.splitlines() for each in given.rules}
    comment = "\n".join(comments)
    asked, answered = _first_said(actor, run)
    said = {Clue.IN_COMMENT: telling_words(comment), Clue.IN_ANSWER: answered, Clue.IN_QUESTION: asked}
    found = _shared_words(pieces, said)
    for pk, reason in _near(comment, [each.id for each in given.memories]):
        found[pk].append(reason)
    blamed = set(
        Suspect.objects.culprits().filter(owner=run.owner).exclude(run=run).values_list("memory", flat=True)
    )
    for each in given.memories:
        found[each.id] += [Reason(clue) for clue in _clues_in_record(each, each.id in blamed)]
    entries: list[GivenMemory | GivenRules] = [*given.memories, *given.rules]
    ranked = [Ranked(each, sorted(found[each.id], key=lambda reason: -reason.weight)) for each in entries]
    return sorted(ranked, key=lambda entry: -_total(entry.reasons))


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
        new = {
            term: word
            for term, word in telling_words(text).items()
            if not (term in asked or term in answered)
        }
        (answered if role == "assistant" else asked).update(new)
    return asked, answered


def _shared_words(
    pieces: dict[UUID, list[str]], said: dict[Clue, dict[str, str]]
) -> dict[UUID, list[Reason]]:
    """For each memory or playbook, the reasons of the one piece that matches best."""
    held = {text: set(terms.text_terms(text)) for texts in pieces.values() for text in texts}
    holders = defaultdict(list)
    for text, own in held.items():
        for term in own:
            holders[term].append(text)
    vocabulary = Vocabulary(holders)
    # For each text and clue, what each word that was said counts: less if many texts have it.
    shared: dict[str, dict[Clue, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for clue, words in said.items():
        for term in words:
            alike = vocabulary.like(term).items()
            having = {text: likeness for other, likeness in alike for text in holders[other]}
            for text, likeness in having.items():
                shared[text][clue][term] = likeness / len(having) ** 0.5

    def reasons(text: str, chances: int) -> list[Reason]:
        found = []
        for clue, counts in shared[text].items():
            # A long text, or one of many lines, could have had the words by chance.
            score = sum(counts.values()) / max(len(held[text]), 3) ** 0.5
            strength = (1 - math.exp(-score)) / (1 + math.log10(chances))
            best = sorted(counts, key=lambda term: -counts[term])[:_WORDS_SHOWN]
            shown = [said[clue][term] for term in counts if term in best]
            found.append(Reason(clue, strength, tuple(dict.fromkeys(shown)), text))
        return found

    return {
        pk: max((reasons(text, len(texts)) for text in texts), key=_total, default=[])
        for pk, texts in pieces.items()
    }


def _total(reasons: list[Reason]) -> float:
    return sum(reason.weight for reason in reasons)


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
