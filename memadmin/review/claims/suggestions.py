"""What a card suggests for a line, and why a line needs a key press of its own."""

from copy import copy
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from memadmin.core.audiences import same_readers
from memadmin.core.enums import Mode, Status
from memadmin.core.judge import Fact, Reason, Relation, Subjects, Verdict, compare
from memadmin.core.policy import Policy
from memadmin.core.risk import Risk, is_sensitive
from memadmin.core.screening.instructions import reads_as_instruction
from memadmin.core.triage.decision import Barrier
from memadmin.models import Memory, Passage
from memadmin.review.sources.blocks import is_from_blocked
from memadmin.store.change import Change
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.conflicts.detect import Match, conflicts_of_claim, judge_model, older_first
from memadmin.store.conflicts.resolve import Question, can_stand_together
from memadmin.store.triage.exposure import is_outside, run_barriers
from memadmin.store.triage.support import with_verified_evidence

# From this score, an unsure verdict was a real change in 99 of 100 of the judge's training pairs.
LIKELY_CHANGE = 0.9
# Unrelated facts score about 0. From this score, a writer who asked to replace may know better than the judge.
POSSIBLE_CHANGE = 0.1


class Caution(StrEnum):
    ORDERS = "orders"
    BLOCKED = "blocked"
    SENSITIVE = "sensitive"
    OUTSIDE = "outside"
    OUTSIDE_RUN = "outside_run"
    REJECTED_SOURCE = "rejected_source"
    OVERRULES = "overrules"
    CLOSES = "closes"
    OTHER_READERS = "other_readers"
    UNSURE = "unsure"
    HANDED = "handed"


class Leaning(Enum):
    NEWER = auto()
    BOTH = auto()
    UNSURE = auto()


@dataclass
class Bearing:
    """How a claim bears on its owner's other facts and claims."""

    # Older ones that it plainly ends, and later facts that have plainly ended it.
    ends: list[Match] = field(default_factory=list)
    ended_by: list[Match] = field(default_factory=list)
    doubts: list[Match] = field(default_factory=list)
    # Those that share its subject, and can be true beside it.
    spares: list[Match] = field(default_factory=list)
    # The rows that a plain approval would supersede.
    rivals: list[Memory] = field(default_factory=list)

    @property
    def matches(self) -> list[Match]:
        return [*self.ends, *self.ended_by, *self.doubts, *self.spares]


def bearing_of(change: Change, claim: Memory) -> Bearing:
    """A shared subject alone ends nothing, as models file many facts under one, and one fact under many."""
    policy, impact = change.policy, get_claim_impact(claim, change.now)
    bearing = Bearing(rivals=[change.get(row.pk) for row in (*impact.replaced, *impact.closed)])
    verdicts: dict[Memory, Verdict | None] = dict.fromkeys(bearing.rivals)
    if claim.mode != Mode.ADD:
        judged = copy(claim)
        judged.mode = Mode.AUTO
        for row, found in conflicts_of_claim(judged, policy, change.now, impact.replaced):
            verdicts[change.get(row.pk)] = found
    for other, verdict in verdicts.items():
        older, newer = older_first(claim, other)
        if verdict is None or older is claim:
            verdict = _compare(older, newer, policy)
        if claim.mode == Mode.REPLACE and other in bearing.rivals and _may_be_a_change(verdict):
            verdict = verdict._replace(relation=Relation.UNSURE, reason=Reason.SAME_TOPIC)
        leaning = _leaning(older, newer, verdict, policy)
        if older.pk == claim.replaces_id and not claim.judge_reason:
            leaning = Leaning.NEWER  # Its writer named it.
        has_own_turn = other.status == Status.CLAIMED and (other.queued or leaning is Leaning.UNSURE)
        if has_own_turn and _can_both_stay(claim, other, policy):
            leaning = Leaning.BOTH
        ended = bearing.ends if older is other else bearing.ended_by
        lists = {Leaning.NEWER: ended, Leaning.BOTH: bearing.spares, Leaning.UNSURE: bearing.doubts}
        lists[leaning].append(Match(other, verdict))
    return bearing


def leaning_of(question: Question, policy: Policy) -> Leaning:
    older, newer = question.older, question.newer
    verdict = _compare(older, newer, policy)
    leaning = _leaning(older, newer, verdict, policy)
    # These verdicts were reached with more than the two texts in view.
    is_doubted = older.judge_reason == Reason.SEVERAL_MATCH or verdict.relation is Relation.COMPATIBLE
    return Leaning.UNSURE if is_doubted and question.can_keep_both else leaning


def claim_cautions(claim: Memory, bearing: Bearing) -> list[Caution]:
    risk, questioned = Risk(claim.risk), [row for row, _ in (*bearing.ends, *bearing.doubts)]
    found = {
        Caution.ORDERS: Risk.GIVES_ORDERS in risk or reads_as_instruction(claim.text),
        Caution.BLOCKED: is_from_blocked(claim),
        Caution.SENSITIVE: any(is_sensitive(row.text, row.subject) for row in (claim, *questioned)),
        Caution.OUTSIDE: is_outside(claim),
        Caution.OUTSIDE_RUN: not is_outside(claim) and _may_repeat_outside_text(claim),
        Caution.REJECTED_SOURCE: Risk.BAD_SOURCE in risk,
        Caution.OVERRULES: any(_overrules(claim, row) for row in questioned),
        Caution.OTHER_READERS: any(
            not same_readers(claim, row)
            for row in (*questioned, *(match.memory for match in bearing.ended_by))
        ),
        Caution.CLOSES: any(row.queued and row.digest != claim.digest for row in questioned),
    }
    return [caution for caution, applies in found.items() if applies]


def question_cautions(question: Question, leaning: Leaning) -> list[Caution]:
    older, newer = question.older, question.newer
    found = {
        Caution.SENSITIVE: any(is_sensitive(row.text, row.subject) for row in (older, newer)),
        Caution.OVERRULES: leaning is Leaning.NEWER and (newer.restricted or _overrules(newer, older)),
        Caution.OTHER_READERS: not same_readers(older, newer),
        Caution.UNSURE: leaning is Leaning.UNSURE,
    }
    return [caution for caution, applies in found.items() if applies]


def _may_be_a_change(verdict: Verdict) -> bool:
    return verdict.reason is Reason.NO_CONFLICT and verdict.score >= POSSIBLE_CHANGE


def _may_repeat_outside_text(claim: Memory) -> bool:
    """Most runs call tools, so there a quote of the customer, which the card shows, is enough."""
    marks = run_barriers([claim])[claim.pk] - {Barrier.RUN_UNNAMED}
    return not with_verified_evidence([claim]) if marks == {Barrier.RUN_TOOL_OUTPUT} else bool(marks)


def _overrules(kept: Memory, ended: Memory) -> bool:
    """An approved claim is not protected: a card would then need a key for every step of a backlog."""
    return ended.pinned or ended.restricted or (_is_first_hand(ended) and not _is_first_hand(kept))


def _is_first_hand(row: Memory) -> bool:
    return row.status == Status.ACTIVE and (row.source_trusted or row.confirmed_via == "owner")


def _leaning(older: Memory, newer: Memory, verdict: Verdict, policy: Policy) -> Leaning:
    if not _can_both_stay(older, newer, policy):
        return Leaning.NEWER
    if verdict.relation is Relation.COMPATIBLE or verdict.reason is Reason.MAYBE_SAME:
        return Leaning.BOTH
    # "In Spain this week" must not end "Lives in Oslo", or nothing would be left next week.
    if (newer.fixed_expiry and not older.fixed_expiry) or verdict.reason is Reason.SEVERAL_MATCH:
        return Leaning.UNSURE
    is_likely = verdict.relation is not Relation.UNSURE or verdict.score >= LIKELY_CHANGE
    return Leaning.NEWER if is_likely else Leaning.UNSURE


def _can_both_stay(one: Memory, other: Memory, policy: Policy) -> bool:
    return one.digest != other.digest and can_stand_together(one, other, policy)


def _compare(older: Memory, newer: Memory, policy: Policy) -> Verdict:
    model, vectors = judge_model(), {}
    if model:
        passages = Passage.objects.filter(memory__in=(older, newer), vector_model=model.tag)
        vectors = {pk: bytes(vector) for pk, vector in passages.values_list("memory", "vector") if vector}
    old, new = (Fact(row.text, row.subject, vectors.get(row.pk)) for row in (older, newer))
    return compare(old, new, Subjects.of(policy.subjects), model.embed if model else None)
