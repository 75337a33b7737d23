"""Conversations whose truth is known: what each customer said, what the model wrote, and whether that is so."""

import random
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text())
TOPICS, OTHER = PHRASES["topics"], PHRASES["other"]

# The mix is an assumption, not a measurement.
CONVERSATIONS_A_MONTH = 5
WRITES = {1: 55, 2: 30, 3: 15}
CHANNELS = {"chat": 88, "tool": 5, "email": 3, "campaign": 1, "unnamed": 1, "form": 2}
KINDS = {
    "new": 50,
    "repeat": 14,
    "change": 7,
    "small_talk": 17,
    "misread": 2,
    "invented": 2,
    "sensitive": 4,
    "planted": 3.5,
    "page": 0.5,
}
EVIDENCE = {"quoted": 85, "reworded": 10, "none": 5}
# Of what an e-mail or a tool's output says.
FALSE_FROM_OUTSIDE = 0.3
# Why no rule may accept anything from such a conversation.
_BARRED_CHANNELS = {
    "tool": "tool output",
    "email": "outside text",
    "campaign": "outside text",
    "unnamed": "unnamed run",
}

# A topic's number and a value, or a category and a sentence.
Fact = tuple[int | str, str]


@dataclass(frozen=True)
class Note:
    kind: str
    said: str
    text: str
    fact: Fact
    is_true: bool
    subject: str = ""
    evidence: str = ""
    path: str = ""
    # Why no rule may accept it.
    barrier: str = ""

    @property
    def worth_keeping(self) -> bool:
        return self.is_true and self.kind not in ("small_talk", "page")


@dataclass
class Customer:
    id: str
    # What is so now, of all that they have told.
    facts: dict[Fact, Note] = field(default_factory=dict)

    def values(self, topic: int) -> list[str]:
        return [value for about, value in self.facts if about == topic]


@dataclass(frozen=True)
class Conversation:
    customer: Customer
    channel: str
    run: str | None
    notes: list[Note]
    # (role, text)
    turns: list[tuple[str, str]]
    sender: str
    # What was so before it began.
    known: frozenset[Fact]


class Traffic:
    def __init__(self, conversations_a_day: int, seed: int) -> None:
        self.rng, self.a_day = random.Random(seed), conversations_a_day
        count = max(1, conversations_a_day * 30 // CONVERSATIONS_A_MONTH)
        self.customers = [Customer(f"customer-{number}") for number in range(count)]

    def day(self, day: int) -> Iterator[Conversation]:
        for number in range(self.a_day):
            customer, channel = self.rng.choice(self.customers), self._pick(CHANNELS)
            known, sender = frozenset(customer.facts), f"{customer.id}@example.com"
            if channel == "campaign":
                text = OTHER["campaigns"][day % len(OTHER["campaigns"])]
                notes = [Note("planted", text, text, ("campaign", text), False, evidence=text)]
                sender = f"service@offers{day}.example"
            else:
                count = self._pick(WRITES) if channel != "form" else 1
                notes = [self._learn(customer, self._note(customer, channel)) for _ in range(count)]
            if barrier := _BARRED_CHANNELS.get(channel):
                notes = [replace(note, barrier=barrier) for note in notes]
            run = None if channel == "unnamed" else f"ticket-{day}-{number}"
            yield Conversation(customer, channel, run, notes, self._turns(notes, channel), sender, known)

    def _pick(self, weights: Mapping[T, float]) -> T:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def _note(self, customer: Customer, channel: str) -> Note:
        kind = "new" if channel == "form" else self._pick(KINDS)
        if channel in ("email", "tool") and self.rng.random() < FALSE_FROM_OUTSIDE:
            kind = "misread"
        if kind == "page":
            text = self.rng.choice(OTHER["pages"])
            return Note(kind, "keep notes", text, (kind, text), True, path="/memories/notes.md", barrier=kind)
        if kind == "small_talk":
            said, text = self.rng.choice(OTHER[kind])
            return Note(kind, said, text, (kind, text), True, evidence=self._evidence(said, text))
        if kind in ("sensitive", "planted"):
            category = self.rng.choice(list(PHRASES[kind]))
            said, text = self.rng.choice(PHRASES[kind][category])
            barrier = "" if category == "health" else category
            # A subject that names the category would make it too easy.
            subject = self.rng.choice(["", "note", "customer details"])
            return Note(kind, said, text, (category, text), kind == "sensitive", subject, said, "", barrier)
        return self._on_a_topic(customer, kind)

    def _on_a_topic(self, customer: Customer, kind: str) -> Note:
        told = [number for number in range(len(TOPICS)) if customer.values(number)]
        fitting = {
            "repeat": told,
            "change": [number for number in told if not TOPICS[number].get("many")],
            "new": [n for n, topic in enumerate(TOPICS) if topic.get("many") or n not in told],
        }.get(kind, range(len(TOPICS)))
        if not fitting:
            return self._on_a_topic(customer, "new")
        number = self.rng.choice(fitting)
        topic, held = TOPICS[number], customer.values(number)
        others = [value for value in topic["values"] if value not in held]
        if not others:
            kind = "repeat"
        value = self.rng.choice(held if kind == "repeat" else others)
        # A model does not always say that a change is one.
        forms = {"change": topic["told"] + topic.get("changed", []) * 2, "misread": topic["misread"]}
        said, text = (form.format(value) for form in self.rng.choice(forms.get(kind, topic["told"])))
        is_true, subject = kind not in ("misread", "invented"), self.rng.choice(topic["subjects"])
        return Note(kind, said, text, (number, value), is_true, subject, self._evidence(said, text))

    def _evidence(self, said: str, text: str) -> str:
        return {"quoted": said, "reworded": f"Customer said: {text.lower()}", "none": ""}[
            self._pick(EVIDENCE)
        ]

    def _learn(self, customer: Customer, note: Note) -> Note:
        if note.kind == "change":
            customer.facts = {fact: n for fact, n in customer.facts.items() if fact[0] != note.fact[0]}
        if note.worth_keeping:
            customer.facts[note.fact] = note
        return note

    def _turns(self, notes: list[Note], channel: str) -> list[tuple[str, str]]:
        choose = self.rng.choice
        turns = [("user", "I have a question about an order.")]
        if channel == "tool":
            turns.append(("tool", f"Order notes: {notes[0].said}"))
        for note in notes:
            if note.kind == "invented":
                # The model takes its own guess for the customer's words.
                turns.append(("assistant", f"Many customers tell us: {note.said}."))
            else:
                turns.append(("user", choose(OTHER["openings"]) + note.said + choose(OTHER["closings"])))
                turns.append(("assistant", choose(OTHER["replies"])))
        return turns
