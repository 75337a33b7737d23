"""A triage rule, as the policy stores it, and the presets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.judge.subjects import subject_words
from memadmin.core.risk import Risk
from memadmin.core.topics import HIGH_STAKES, Category

MOST_RULES = 50
MOST_VALUES = 100
MOST_RUNS = 100
RULE_ID_CHARS = 36
RULE_NAME_CHARS = 80
_RULE_ID = re.compile(rf"[a-z0-9][a-z0-9-]{{0,{RULE_ID_CHARS - 1}}}")
_SOURCE_TYPE = re.compile(r"[a-z_]{1,32}")
_ALL_RISKS = sum(Risk)


class TriageAction(StrEnum):
    ACCEPT = "accept"
    ASK = "ask"
    # It stays a labelled claim, and waits for nobody.
    KEEP = "keep"
    EPISODE = "episode"
    HAND = "hand"
    QUEUE = "queue"


class RuleState(StrEnum):
    LIVE = "live"
    # It records what it would have done, and does nothing.
    SHADOW = "shadow"
    # It went past its error limit. It runs as in shadow, until an admin makes it live again.
    PAUSED = "paused"
    OFF = "off"


class Backing(StrEnum):
    """Who stands behind what a claim would replace or contradict, weakest first."""

    NOTHING = "nothing"
    RULE = "rule"
    SOURCE = "source"
    PERSON = "person"


@dataclass(frozen=True, slots=True, kw_only=True)
class TriageRule:
    """A claim must meet every condition. One that is empty or None is always met, and a list by any of its values."""

    # Never changes and is never reused: accepted facts and error rates refer to it.
    id: str
    name: str
    action: TriageAction = TriageAction.QUEUE
    state: RuleState = RuleState.LIVE
    # The id of the member of staff, for `hand`.
    assignee: int | None = None
    # The percentage of wrong acceptances at which it pauses itself.
    error_limit: int = 5

    agents: tuple[str, ...] = ()
    source_types: tuple[str, ...] = ()
    # Together these are one condition: any of the subjects, or any of the categories.
    subjects: tuple[str, ...] = ()
    categories: tuple[Category, ...] = ()
    # Flags of `Risk`: the claim has one of the first, and none of the second.
    with_risks: int = 0
    without_risks: int = 0
    replaces: tuple[Backing, ...] = ()
    # Independent runs that said it, its own included.
    min_runs: int = 1
    # The percentage of the agent's latest claims that people found wrong. An agent with too few has no record.
    max_agent_error: int | None = None
    # Whether its evidence is found word for word in a turn of the customer's.
    verified_evidence: bool | None = None

    def validate(self) -> None:
        limits.check_text("name", self.name, RULE_NAME_CHARS, required=True)
        if problem := self._problem():
            raise Invalid(f"The triage rule “{self.name}” {problem}.")
        for name in (*self.agents, *self.subjects):
            limits.check_text("agent or subject", name, limits.NAME_CHARS, required=True)

    def _problem(self) -> str:
        accepts = self.action == TriageAction.ACCEPT
        checks = {
            f"needs an id of up to {RULE_ID_CHARS} lower-case letters, digits or hyphens": _RULE_ID.fullmatch(
                self.id
            ),
            "needs somebody to hand claims to": self.action != TriageAction.HAND or self.assignee,
            "needs an error limit from 1 to 100%": 1 <= self.error_limit <= 100,
            "needs an agent’s error rate from 0 to 100%": 0 <= (self.max_agent_error or 0) <= 100,
            f"needs a number of runs from 1 to {MOST_RUNS}": 1 <= self.min_runs <= MOST_RUNS,
            f"can list at most {MOST_VALUES} agents, source types or subjects": all(
                len(values) <= MOST_VALUES for values in (self.agents, self.source_types, self.subjects)
            ),
            "names a source type that is not 1 to 32 lower-case letters or underscores": all(
                map(_SOURCE_TYPE.fullmatch, self.source_types)
            ),
            "names a subject with no letter or digit": all(map(subject_words, self.subjects)),
            "names an unknown risk mark": 0 <= self.with_risks | self.without_risks <= _ALL_RISKS,
            "both requires and excludes a risk mark": not self.with_risks & self.without_risks,
            "cannot accept payment, identity, access or entitlements: no rule can": not accepts
            or HIGH_STAKES.isdisjoint(self.categories),
        }
        return next((problem for problem, holds in checks.items() if not holds), "")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        values["action"], values["state"] = TriageAction(stored["action"]), RuleState(stored["state"])
        values["categories"] = tuple(map(Category, stored.get("categories", ())))
        values["replaces"] = tuple(map(Backing, stored.get("replaces", ())))
        return cls(**values)


def validate_rules(rules: Sequence[TriageRule]) -> None:
    if len(rules) > MOST_RULES:
        raise Invalid(f"The policy can hold at most {MOST_RULES} triage rules.")
    if len({rule.id for rule in rules}) < len(rules):
        raise Invalid("Two triage rules have the same id.")
    for rule in rules:
        rule.validate()


def new_rule_id(name: str, unique: str) -> str:
    """Readable, since the API gives it as `accepted_by`. `unique` is a few random hex digits."""
    stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[: RULE_ID_CHARS - len(unique) - 1].strip("-")
    return f"{stem or 'rule'}-{unique}"


PRESETS: dict[str, tuple[TriageRule, ...]] = {
    "strict": (),
    "balanced": (
        TriageRule(
            id="small-talk",
            name="Small talk",
            action=TriageAction.EPISODE,
            source_types=("agent",),
            categories=(Category.SMALL_TALK,),
            without_risks=int(Risk.SENSITIVE | Risk.GIVES_ORDERS),
        ),
        TriageRule(
            id="low-risk-facts",
            name="Low-risk facts",
            action=TriageAction.ACCEPT,
            source_types=("agent",),
            without_risks=int(Risk.BAD_SOURCE),
            replaces=(Backing.NOTHING, Backing.RULE),
        ),
    ),
}


def preset_of(rules: Sequence[TriageRule]) -> str | None:
    """The name of the preset that is exactly these rules."""
    return next((name for name, preset in PRESETS.items() if preset == tuple(rules)), None)
