"""What the judge answers. The values are stored, and hold no personal text."""

from enum import StrEnum
from typing import NamedTuple, Self


class _Labelled(StrEnum):
    label: str

    def __new__(cls, value: str, label: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.label = value, label
        return member


class Relation(_Labelled):
    REPEATS = "repeats", "Repeats it"
    REPLACES = "replaces", "Replaces it"
    UNSURE = "unsure", "May outdate it"
    COMPATIBLE = "compatible", "Stands beside it"


class Level(_Labelled):
    WORDS = "words", "Words and subjects"
    EMBEDDINGS = "embeddings", "Local embedding model"
    LANGUAGE_MODEL = "language_model", "Language model"


class Reason(_Labelled):
    SAME_WORDS = "same_words", "They say the same in the same words"
    SAME_MEANING = "same_meaning", "They say the same in other words"
    ONE_VALUE = "one_value", "Their subject has one value at a time"
    SAME_QUESTION = "same_question", "They answer one question differently"
    DENIAL = "denial", "One denies what the other says"
    SAYS_CHANGED = "says_changed", "The newer says that something changed"
    OTHER_NUMBER = "other_number", "They are alike but for a number or a date"
    SAME_TOPIC = "same_topic", "They say different things on one topic"
    MAYBE_SAME = "maybe_same", "They are close, but may not say the same"
    SEVERAL_MATCH = "several_match", "The newer could replace more than one fact"
    OTHER_THING = "other_thing", "They are about different people or things"
    ADDS_DETAIL = "adds_detail", "The newer adds detail"
    MERGED = "merged", "They come from two ids that were merged"
    NO_CONFLICT = "no_conflict", "Nothing suggests that they conflict"


class Verdict(NamedTuple):
    relation: Relation
    # From 0 to 1: how likely a repeat is for REPEATS, and how likely a change is for the others.
    score: float
    reason: Reason
    level: Level
