"""Which rule decides a claim, and the barriers that hold whatever the rules say."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from memadmin.core.judge.subjects import Subjects, subject_words
from memadmin.core.topics import Category
from memadmin.core.triage.rules import Backing, RuleState, TriageAction, TriageRule


class Barrier(StrEnum):
    """Why a claim cannot be accepted. The values are stored."""

    OUTSIDE_TEXT = "outside_text"
    RUN_WROTE_OUTSIDE = "run_wrote_outside"
    RUN_GIVEN_OUTSIDE = "run_given_outside"
    RUN_TOOL_OUTPUT = "run_tool_output"
    RUN_UNNAMED = "run_unnamed"
    ORDER = "order"
    PAYMENT = "payment"
    IDENTITY = "identity"
    ACCESS = "access"
    ENTITLEMENT = "entitlement"
    DEALINGS = "dealings"
    CHANGES_PERSONS_WORD = "changes_persons_word"
    PAGE = "page"
    OTHER_READERS = "other_readers"
    MAY_LOSE_FACT = "may_lose_fact"
    TURNED_DOWN = "turned_down"
    LINK = "link"
    UNREAD = "unread"
    # A rule can lift these two: by naming the claim's subject, and by naming the category.
    UNFAMILIAR = "unfamiliar"
    SPECIAL_CATEGORY = "special_category"

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Barrier.OUTSIDE_TEXT: "It is outside text",
    Barrier.RUN_WROTE_OUTSIDE: "Its run also wrote outside text",
    Barrier.RUN_GIVEN_OUTSIDE: "Its run was given outside text",
    Barrier.RUN_TOOL_OUTPUT: "Its run’s transcript holds tool output",
    Barrier.RUN_UNNAMED: "It names no run, so what the agent had read is unknown",
    Barrier.ORDER: "It reads as an order or an instruction",
    Barrier.PAYMENT: "It is about payment",
    Barrier.IDENTITY: "It is about identity",
    Barrier.ACCESS: "It is about access",
    Barrier.ENTITLEMENT: "It is about a discount, a limit or another entitlement",
    Barrier.DEALINGS: "It may be about the customer’s account, or the terms that they get",
    Barrier.CHANGES_PERSONS_WORD: "It would change what a person stated, approved, pinned or disputed",
    Barrier.PAGE: "It is a page",
    Barrier.OTHER_READERS: "It clashes with a memory that has other readers",
    Barrier.MAY_LOSE_FACT: "It would end a fact that may still be true",
    Barrier.TURNED_DOWN: "Much the same was rejected or retracted before",
    Barrier.LINK: "It holds a link",
    Barrier.UNREAD: "It is too long to check, or in a language that triage cannot read",
    Barrier.UNFAMILIAR: "It is not plainly an everyday fact, and the triage rule does not name its subject",
    Barrier.SPECIAL_CATEGORY: "It is about health or another special category",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Features:
    """All that a rule can know of a claim. The claim's text is no part of it."""

    agent: str = ""
    source_type: str = "agent"
    # The `topic_key` of its subject or, with none, of the listed subjects that its text is about.
    subjects: frozenset[tuple[str, ...]] = frozenset()
    categories: frozenset[Category] = frozenset()
    risk: int = 0
    replaces: Backing = Backing.NOTHING
    runs: int = 1
    # A percentage. None if people have decided too few of the agent's claims.
    agent_error: float | None = None
    verified_evidence: bool = False
    barriers: frozenset[Barrier] = frozenset()


@dataclass(frozen=True, slots=True)
class Decision:
    # None if no rule matched.
    rule: TriageRule | None = None
    action: TriageAction = TriageAction.QUEUE
    # What kept the rule from its own action.
    barriers: tuple[Barrier, ...] = ()


def topic_key(subject: str, subjects: Subjects) -> tuple[str, ...]:
    """The same for a subject and its other names."""
    listed = subjects.find(subject)
    return subject_words(listed.name if listed else subject)


def decide(rules: Sequence[TriageRule], features: Features, subjects: Subjects) -> Decision:
    """The first live rule that matches decides. If it is barred, the claim is queued."""
    live = (rule for rule in rules if rule.state == RuleState.LIVE)
    return next(
        (apply(rule, features, subjects) for rule in live if matches(rule, features, subjects)), Decision()
    )


def shadow_decisions(rules: Sequence[TriageRule], features: Features, subjects: Subjects) -> list[Decision]:
    """What each rule in shadow, or paused, would have decided had it alone been made live."""
    found = []
    for rule in rules:
        if rule.state != RuleState.OFF and matches(rule, features, subjects):
            if rule.state == RuleState.LIVE:
                break
            found.append(apply(rule, features, subjects))
    return found


def matches_writer(rule: TriageRule, agent: str, source_type: str) -> bool:
    return (not rule.agents or agent in rule.agents) and (
        not rule.source_types or source_type in rule.source_types
    )


def matches(rule: TriageRule, features: Features, subjects: Subjects) -> bool:
    error, most = features.agent_error, rule.max_agent_error
    return (
        matches_writer(rule, features.agent, features.source_type)
        and _is_about(rule, features, subjects)
        and (not rule.with_risks or bool(features.risk & rule.with_risks))
        and not features.risk & rule.without_risks
        and (not rule.replaces or features.replaces in rule.replaces)
        and features.runs >= rule.min_runs
        and (most is None or (error is not None and error <= most))
        and rule.verified_evidence in (None, features.verified_evidence)
    )


def _is_about(rule: TriageRule, features: Features, subjects: Subjects) -> bool:
    if not (rule.subjects or rule.categories):
        return True
    return not features.categories.isdisjoint(rule.categories) or _names_subject(rule, features, subjects)


def _names_subject(rule: TriageRule, features: Features, subjects: Subjects) -> bool:
    return any(topic_key(subject, subjects) in features.subjects for subject in rule.subjects)


def apply(rule: TriageRule, features: Features, subjects: Subjects) -> Decision:
    """The decision of a rule that matches."""
    held = _barring(rule.action) & features.barriers
    if Category.SPECIAL in rule.categories:
        held -= {Barrier.SPECIAL_CATEGORY}
    if _names_subject(rule, features, subjects):
        held -= {Barrier.UNFAMILIAR}
    barriers = tuple(barrier for barrier in Barrier if barrier in held)
    # An episode replaces nothing, so the change would be lost.
    loses_change = rule.action == TriageAction.EPISODE and features.replaces != Backing.NOTHING
    return Decision(rule, TriageAction.QUEUE if barriers or loses_change else rule.action, barriers)


def _barring(action: TriageAction) -> set[Barrier]:
    if action == TriageAction.ACCEPT:
        return set(Barrier)
    reaches_staff = action in (TriageAction.HAND, TriageAction.QUEUE)
    return set() if reaches_staff else {Barrier.PAGE, Barrier.SPECIAL_CATEGORY, Barrier.OTHER_READERS}
