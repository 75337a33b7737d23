"""A customer's waiting claims and questions, decided together in the order that they were observed.

Each line depends on those before it, so a preview is the decision itself, rolled back.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Q
from django.db.models.functions import Coalesce

from memadmin.access.actors import acting_at, system_actor
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.errors import Invalid
from memadmin.database.lines import write_transaction
from memadmin.models import Memory, Owner, Repeat, Reservation
from memadmin.review.claims.decide import apply_approval, apply_rejection
from memadmin.review.claims.suggestions import (
    Bearing,
    Caution,
    Leaning,
    bearing_of,
    claim_cautions,
    leaning_of,
    question_cautions,
)
from memadmin.review.owners import record_owner_view
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.claim_impact import get_claim_impact, with_conflicts
from memadmin.store.conflicts import resolve
from memadmin.store.conflicts.detect import Match, mark_conflicts, older_first
from memadmin.store.conflicts.resolve import Answer, Question
from memadmin.store.plan import Plan, PlanChanged
from memadmin.store.triage.exposure import OWN_SOURCES

MOST_LINES = 20
FACTS_SHOWN = 12
# What a card can decide. A draft or a dispute is weighed on a screen of its own.
CLAIMED_FACT = Q(queued=True, restricted=False, path="")
_CHANGED = "This customer’s memories have changed since you looked. Nothing was decided: look again."


class Choice(StrEnum):
    # End what the claim plainly ends, and mark what it may.
    APPROVE = "approve"
    # Approve, and end all that it bears on.
    REPLACE = "replace"
    # Close it without rejecting it: it may have been true.
    OUTDATED = "outdated"
    REJECT = "reject"
    NEWER = "newer"
    BOTH = "both"
    OLDER = "older"
    LATER = "later"


_ANSWERS = {
    Choice.NEWER: resolve.keep_newer,
    Choice.BOTH: resolve.keep_both,
    Choice.OLDER: resolve.keep_older,
}
_FOR_QUESTIONS = {*_ANSWERS, Choice.LATER}
_FOR_CLAIMS = set(Choice) - {Choice.NEWER, Choice.OLDER}


@dataclass
class Line:
    # The claim, or the older fact of a question, as it was before the card.
    memory: Memory
    observed_at: datetime
    # For a question: the fact that may have ended `memory`.
    newer: Memory | None = None
    # Empty if an earlier line has settled this one.
    options: list[Choice] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    suggested: Choice = Choice.LATER
    choice: Choice = Choice.LATER
    # The other rows that a claim bears on, and what its choice does to them.
    related: list[Memory] = field(default_factory=list)
    ended: list[Memory] = field(default_factory=list)
    questioned: list[Memory] = field(default_factory=list)

    @property
    def id(self) -> UUID:
        return self.memory.pk

    @property
    def needs_own_key(self) -> bool:
        return bool(self.cautions)

    @property
    def is_left(self) -> bool:
        return bool(self.options) and self.choice is Choice.LATER

    @property
    def untouched(self) -> list[Memory]:
        return [row for row in self.related if row not in (*self.ended, *self.questioned)]

    def offer(self, options: list[Choice], suggested: Choice, wanted: Choice | None) -> None:
        """Only a choice that names this line can decide a risky one."""
        self.options, self.suggested = [*options, Choice.LATER], Choice.LATER if self.cautions else suggested
        if wanted and wanted not in (_FOR_QUESTIONS if self.newer else _FOR_CLAIMS):
            raise Invalid(f"“{wanted}” is no choice for a {'question' if self.newer else 'claim'}.")
        # With an earlier line flipped, there may be nothing left to keep or to replace.
        if wanted in (Choice.BOTH, Choice.REPLACE) and wanted not in options and Choice.APPROVE in options:
            wanted = Choice.APPROVE if wanted is Choice.REPLACE or not self.related else Choice.LATER
        self.choice = wanted if wanted in self.options else self.suggested


@dataclass(frozen=True)
class Card:
    owner: Owner
    lines: list[Line]
    # How many more lines wait after these.
    more: int
    # Its rows are as the card leaves them.
    plan: Plan
    # The latest of the active facts that the card does not touch, and the number of the rest.
    facts: list[Memory]
    more_facts: int
    operation: UUID

    @property
    def stamp(self) -> str:
        return self.plan.stamp

    @property
    def decided(self) -> list[Line]:
        return [line for line in self.lines if line.choice is not Choice.LATER]

    @property
    def left(self) -> list[Line]:
        return [line for line in self.lines if line.is_left]


def preview_card(
    actor: Actor,
    owner: Owner,
    choices: Mapping[UUID, Choice] | None = None,
    *,
    lines: Collection[UUID] | None = None,
    start: int = 0,
) -> Card:
    """What deciding would do. `choices` are the flipped lines. Without `lines`, it has those from `start`."""
    record_owner_view(actor, owner)
    # An auditor may look, but may not open a change.
    decider = actor if actor.can_review else acting_at(system_actor(), actor.now())
    with write_transaction(owner.called):
        with owner_transaction(decider, owner, Action.CARD_DECIDE) as change:
            card = _work_through(change, choices or {}, lines, start)
        transaction.set_rollback(True)
    return card


def decide_card(
    actor: Actor,
    owner: Owner,
    *,
    seen: str,
    lines: Collection[UUID],
    choices: Mapping[UUID, Choice] | None = None,
) -> Card:
    """Decide the `lines` that were shown, and no others, as one operation. `seen` is the preview's stamp."""
    actor.require_reviewer()
    with owner_transaction(actor, owner, Action.CARD_DECIDE) as change:
        card = _work_through(change, choices or {}, lines, 0)
        if card.stamp != seen:
            raise PlanChanged(card.plan, _CHANGED)
        if not card.decided:
            raise Invalid("No line has an outcome yet. Choose one, or skip this customer.")
        Reservation.objects.filter(owner=owner, staff_id=actor.staff_id or 0, handed_by=None).delete()
        change.note(lines=len(card.decided), flipped=sum(n.choice != n.suggested for n in card.lines))
    return card


def waiting_alone(actor: Actor, owner: Owner) -> list[Memory]:
    """The customer's drafts and disputes, which the card only links to."""
    rows = Memory.objects.visible_to(actor).filter(owner=owner, queued=True).exclude(CLAIMED_FACT)
    return list(rows.unexpired(actor.now()).with_excerpts().order_by("written_at", "pk")[:MOST_LINES])


def _work_through(
    change: Change, choices: Mapping[UUID, Choice], shown: Collection[UUID] | None, start: int
) -> Card:
    waiting = _waiting(change)
    wanted = list(waiting)[start:] if shown is None else [pk for pk in waiting if pk in shown]
    rows = {row.pk: row for row in change.filter(pk__in=wanted[:MOST_LINES])}
    lines = [Line(copy(rows[pk]), waiting[pk]) for pk in wanted[:MOST_LINES]]
    for line in lines:
        if newer_id := line.memory.outdated_by_id:
            line.newer = copy(change.get(newer_id))
    held = Reservation.objects.filter(memory__in=rows, until__gt=change.now).exclude(handed_by=None)
    handed = set(held.exclude(staff_id=change.actor.staff_id or 0).values_list("memory", flat=True))
    for line in lines:
        line.cautions = [Caution.HANDED] if line.id in handed else []
        (_answer_question if line.newer else _decide_claim)(change, line, choices.get(line.id))
        change.flush()
    change.update_marks()
    # The stamp also covers the marks, and what each line said.

    steps = change.applied.steps
    marks = [(step.memory.pk, step.memory.outdated_by_id) for step in steps]
    plan = Plan.of(steps, *marks, *map(_as_shown, lines))
    facts = Memory.objects.filter(owner=change.owner, status=Status.ACTIVE, kind=Kind.SEMANTIC, path="")
    facts = facts.filter(restricted=False).exclude(pk__in=[step.memory.pk for step in steps])
    latest = list(facts.order_by("-pinned", "-confirmed_at", "-pk")[:FACTS_SHOWN])
    more_facts = facts.count() - len(latest) if len(latest) == FACTS_SHOWN else 0
    more = len(waiting) - 1 - list(waiting).index(lines[-1].id) if lines else 0
    return Card(change.owner, lines, more, plan, latest, more_facts, change.operation)


def _as_shown(line: Line) -> tuple[object, ...]:
    rows = (line.related, line.ended, line.questioned, [line.newer] if line.newer else [])
    return line.id, line.choice, line.cautions, [sorted(row.pk for row in each) for each in rows]


def _waiting(change: Change) -> dict[UUID, datetime]:
    """Each line's id and the time of its observation, oldest first."""
    own = Memory.objects.filter(owner=change.owner)
    times = dict(own.filter(CLAIMED_FACT, status=Status.CLAIMED).values_list("pk", "last_observed_at"))
    # Porto, Lisbon and Porto again are two claims, of which Porto is the later. Outside text has no say.
    repeats = Repeat.objects.filter(owner=change.owner, memory__in=times, source_type__in=OWN_SOURCES)
    for pk, at in repeats.values_list("memory").annotate(last=Max(Coalesce("observed_at", "at"))).order_by():
        times[pk] = max(times[pk], at)
    times.update(own.outdated().values_list("pk", "outdated_by__last_observed_at"))
    return dict(sorted(times.items(), key=lambda item: (item[1], item[0])))


def _decide_claim(change: Change, line: Line, wanted: Choice | None) -> None:
    claim = change.get(line.id)
    if claim.status != Status.CLAIMED:
        return
    dated = copy(claim)
    dated.last_observed_at = line.observed_at
    bearing = bearing_of(change, dated)
    line.related = [row for row, _ in bearing.matches]
    line.cautions += claim_cautions(claim, bearing)
    options = _options(change, claim, bearing)
    line.offer(options, options[0], wanted)
    if line.choice is Choice.LATER:
        return
    if line.choice is Choice.REJECT:
        with _audited_as(change, Action.CLAIM_REJECT, claim):
            apply_rejection(change, claim, "")
    elif line.choice is Choice.OUTDATED:
        with _audited_as(change, Action.CLAIM_CLOSE, claim):
            lifecycle.supersede(change, claim)
    else:
        with _audited_as(change, Action.CLAIM_APPROVE, claim, edited=False):
            if claim.last_observed_at != line.observed_at:
                change.step(claim, last_observed_at=line.observed_at)
            _approve(change, claim, bearing, line.choice)
        line.ended = [row for row in line.related if row.status == Status.SUPERSEDED]
        line.questioned = [
            row for row in line.related if claim.pk == row.outdated_by_id or row.pk == claim.outdated_by_id
        ]


def _options(change: Change, claim: Memory, bearing: Bearing) -> list[Choice]:
    """The suggestion comes first."""
    facts = [row for row, _ in bearing.matches if row.status == Status.ACTIVE]
    at_stake = [row for row, _ in (*bearing.ends, *bearing.ended_by, *bearing.doubts)]
    offered = {
        Choice.OUTDATED: bool(bearing.ended_by),
        Choice.APPROVE: not bearing.ended_by,
        Choice.BOTH: resolve.can_keep_beside(claim, at_stake, change.policy),
        Choice.REPLACE: not {row for row, _ in bearing.ends}.issuperset(facts) or bool(bearing.ended_by),
        Choice.REJECT: True,
    }
    return [choice for choice, is_offered in offered.items() if is_offered]


def _approve(change: Change, claim: Memory, bearing: Bearing, choice: Choice) -> None:
    ends, doubts = bearing.ends, bearing.doubts
    if choice is Choice.BOTH:
        ends, doubts = [], []
    elif choice is Choice.REPLACE:
        others = [match for match in bearing.matches if match.memory.status == Status.ACTIVE]
        ends, doubts = [*ends, *bearing.ended_by, *others], []
    ending, doubted = {row for row, _ in ends}, {row for row, _ in doubts}
    # A plain approval supersedes every rival, and marks whatever else the judge holds against the claim.
    kept = [row for row, _ in bearing.matches if row not in ending]
    if any(row in bearing.rivals or row not in doubted for row in kept):
        _set_apart(change, claim, kept)
    change.flush()
    impact = with_conflicts(get_claim_impact(claim, change.now), change.policy, change.now)
    apply_approval(change, impact, impact.stamp)
    for match in ends:
        _end(change, claim, match)
    mark_conflicts(change, claim, doubts)


def _set_apart(change: Change, claim: Memory, kept: list[Memory]) -> None:
    """Other claims keep their mode, so that their own lines still weigh them against this one."""
    if facts := [row for row in kept if row.status == Status.ACTIVE]:
        resolve.set_beside(change, claim, facts)
    else:
        resolve.set_apart(change, claim)


def _end(change: Change, claim: Memory, match: Match) -> None:
    row = match.memory
    if row.status == Status.CLAIMED:
        lifecycle.supersede(change, row)
    elif row.status == Status.ACTIVE:
        if older_first(claim, row)[0] is claim and claim.outdated_by_id == row.pk:
            change.step(claim, outdated_by_id=None)
        change.step(row, outdated_by_id=claim.pk)
        resolve.keep_newer(change, row, match.verdict)


def _answer_question(change: Change, line: Line, wanted: Choice | None) -> None:
    assert line.newer is not None
    older, newer = change.get(line.id), change.get(line.newer.pk)
    if older.outdated_by_id != newer.pk or newer.status != Status.ACTIVE:
        return
    question = Question.of(older, newer, change.policy)
    leaning = leaning_of(question, change.policy)
    line.cautions += question_cautions(question, leaning)
    options = [choice for choice in _ANSWERS if Answer(choice) in question.plans]
    line.offer(options, Choice.BOTH if leaning is Leaning.BOTH else Choice.NEWER, wanted)
    if line.choice is not Choice.LATER:
        with _audited_as(change, Answer(line.choice).action, older):
            _ANSWERS[line.choice](change, older)


@contextmanager
def _audited_as(change: Change, action: Action, memory: Memory, **detail: object) -> Iterator[None]:
    """History, the audit log and webhooks show a line just as if it had been decided alone."""
    change.action = action
    yield
    record(change.actor, action, owner=change.owner, target=memory, operation=change.operation, **detail)
    change.action = Action.CARD_DECIDE
