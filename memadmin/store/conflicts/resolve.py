"""Answers to the judge's question about two active facts: keep both, only the newer, or only the older."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

from memadmin.audit.actions import Action
from memadmin.core import audiences
from memadmin.core.enums import ActorKind, Kind, Mode, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.judge import Subjects, Verdict
from memadmin.core.policy import VOUCHED_SOURCE, Policy
from memadmin.models import Memory, MemoryQuerySet
from memadmin.models.base import new_id
from memadmin.store.change import Change
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.supersede import supersede_rivals

ONE_VALUE = "The policy gives this subject one value, so both cannot be kept."

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


class Answer(StrEnum):
    BOTH = "both"
    NEWER = "newer"
    OLDER = "older"

    @classmethod
    def parse(cls, raw: str) -> "Answer":
        try:
            return cls(raw)
        except ValueError:
            raise Invalid("'answer' must be both, newer or older.") from None

    @property
    def action(self) -> Action:
        return Action[f"CONFLICT_KEEP_{self.name}"]


@dataclass(frozen=True, slots=True)
class Question:
    """A marked fact, which holds the verdict, and the fact that may have ended it."""

    older: Memory
    newer: Memory
    can_keep_both: bool

    @classmethod
    def of(cls, older: Memory, newer: Memory, policy: Policy) -> "Question":
        return cls(older, newer, can_stand_together(older, newer, policy))

    @property
    def plans(self) -> dict[Answer, Plan]:
        """What each possible answer would do."""
        older, newer = self.older, self.newer
        steps = {
            Answer.BOTH: [_stays(older), _stays(newer)],
            Answer.NEWER: [Step(Effect.REPLACED, older, Status.SUPERSEDED), _stays(newer)],
            Answer.OLDER: [_stays(older), Step(Effect.CLOSED, newer, Status.RETRACTED)],
        }
        if not self.can_keep_both:
            del steps[Answer.BOTH]
        flags = [(row.pinned, row.restricted) for row in (older, newer)]
        return {answer: Plan.of(taken, flags) for answer, taken in steps.items()}


def of_newer(field: str) -> Subquery:
    """With a join, PostgreSQL expects next to no rows, and so reads and sorts every question for one page."""
    return Subquery(Memory.objects.filter(pk=OuterRef("outdated_by")).values(field))


def open_questions(rows: MemoryQuerySet, now: datetime) -> MemoryQuerySet:
    """The marked facts among `rows`, with `outdated_by` loaded. One of a pair may have expired by the clock."""
    marked = rows.outdated().unexpired(now).alias(newer_ends=Coalesce(of_newer("expires_at"), Value(_NEVER)))
    marked = marked.filter(newer_ends__gt=now)
    return marked.select_related("outdated_by")


def question_of(older: Memory, policy: Policy) -> Question:
    """For a row from `open_questions`."""
    assert older.outdated_by is not None
    return Question.of(older, older.outdated_by, policy)


def answer_question(change: Change, older_id: UUID | str, answer: Answer, seen: str) -> Plan:
    """A person's answer. `seen` is the stamp of the plan that they were shown. Returns what was applied."""
    question = _question(change, change.get(older_id))
    if answer not in question.plans:
        raise Conflict(ONE_VALUE)
    question.plans[answer].require_seen(seen)
    keep = {Answer.BOTH: keep_both, Answer.NEWER: keep_newer, Answer.OLDER: keep_older}[answer]
    return keep(change, question.older)


def keep_both(change: Change, older: Memory, verdict: Verdict | None = None) -> Plan:
    question = _question(change, older)
    if not question.can_keep_both:
        raise Conflict(ONE_VALUE)
    older, newer = question.older, question.newer
    change.step(older, outdated_by_id=None, mode=mode_beside(older, change.policy), **_fields(verdict))
    mark = None if newer.outdated_by_id == older.pk else newer.outdated_by_id
    change.step(newer, outdated_by_id=mark, mode=mode_beside(newer, change.policy))
    return _applied(change, older)


def keep_newer(change: Change, older: Memory, verdict: Verdict | None = None) -> Plan:
    """The older becomes a version of the newer, which takes its pin. Claims against either stay open."""
    question = _question(change, older)
    older, newer = question.older, question.newer
    _require_person_if_needed(change, kept=newer, ended=older)
    reason = _fields(verdict) or {"judge_reason": older.judge_reason, "judge_level": older.judge_level}
    inherited = supersede_rivals(change, newer, [older])
    change.amend(older, **reason)
    # The dispute was of the fact that has now ended.
    inherited["restricted"] = newer.restricted
    change.step(newer, **inherited, expires_at=None if inherited["pinned"] else newer.expires_at)
    return _applied(change, older)


def keep_older(change: Change, older: Memory, verdict: Verdict | None = None) -> Plan:
    question = _question(change, older)
    older, newer = question.older, question.newer
    _require_person_if_needed(change, kept=older, ended=newer)
    change.step(older, outdated_by_id=None)
    change.step(newer, status=Status.RETRACTED, **_fields(verdict))
    return _applied(change, older)


def set_beside(change: Change, claim: Memory, facts: list[Memory]) -> None:
    """Part a claim from the facts that it would replace or mark, so that approving it keeps them all."""
    facts = [change.get(fact.pk) for fact in facts]
    if not can_keep_beside(claim, facts, change.policy):
        raise Conflict("This claim cannot be kept beside another fact. Approve it or reject it.")
    for fact in facts:
        change.step(fact, mode=mode_beside(fact, change.policy))
    set_apart(change, claim)
    change.flush()


def set_apart(change: Change, claim: Memory) -> None:
    """A chain that it has to itself stays, as mem0's clients know the fact by it."""
    chain = claim.chain if change.filter(chain=claim.chain) == [claim] else new_id()
    change.step(claim, mode=mode_beside(claim, change.policy), chain=chain, replaces_id=None)


def can_keep_beside(claim: Memory, facts: list[Memory], policy: Policy) -> bool:
    is_claimed_fact = claim.status == Status.CLAIMED and claim.kind == Kind.SEMANTIC and not claim.is_page
    differ = all(fact.digest != claim.digest and can_stand_together(claim, fact, policy) for fact in facts)
    return is_claimed_fact and bool(facts) and differ


def needs_person(*, kept: Memory, ended: Memory) -> bool:
    """Whether the write policy forbids a model to end one fact in favour of the other."""
    overrules = ended.person_backed and not kept.person_backed and kept.source_type == VOUCHED_SOURCE
    overrules |= bool(kept.accepted_by and not ended.accepted_by)
    overrules |= not audiences.same_readers(kept, ended)
    ends_sooner = kept.fixed_expiry is not None and ended.fixed_expiry is None
    return ended.pinned or ended.restricted or kept.restricted or overrules or ends_sooner


def can_stand_together(one: Memory, other: Memory, policy: Policy) -> bool:
    if one.key and one.key == other.key:
        return False
    subjects = Subjects.of(policy.subjects)
    return not (
        subjects.is_single(one.subject) and subjects.find(one.subject) == subjects.find(other.subject)
    )


def mode_beside(memory: Memory, policy: Policy) -> str:
    """The mode of a fact that is kept beside another. The only value of a subject, key or path keeps its slot."""
    is_only_value = memory.key or memory.is_page or Subjects.of(policy.subjects).is_single(memory.subject)
    return memory.mode if memory.slot and is_only_value else Mode.ADD


def _question(change: Change, older: Memory) -> Question:
    older = change.get(older.pk)
    if older.outdated_by_id is None:
        raise Conflict("This question has been answered, or one of its facts has ended. Nothing was changed.")
    return Question.of(older, change.get(older.outdated_by_id), change.policy)


def _require_person_if_needed(change: Change, *, kept: Memory, ended: Memory) -> None:
    if change.actor.kind not in (ActorKind.STAFF, ActorKind.OWNER) and needs_person(kept=kept, ended=ended):
        raise Conflict("Only a person can end this fact.", memory_id=ended.pk)


def _stays(memory: Memory) -> Step:
    return Step(Effect.CHANGED, memory, Status.ACTIVE)


def _fields(verdict: Verdict | None) -> dict[str, Any]:
    return {"judge_reason": verdict.reason, "judge_level": verdict.level} if verdict else {}


def _applied(change: Change, older: Memory) -> Plan:
    change.note(older)
    change.flush()
    return change.applied
