"""Drawing acceptances at random, and a reviewer's answer: right or wrong."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.db.models.functions import Left

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Conflict, Forbidden, NotFound
from memadmin.database.lines import write_transaction
from memadmin.models import Memory, PolicyVersion, SpotCheck, TranscriptEvent, Transition, TriageRecord
from memadmin.recall.transcripts import kept_events
from memadmin.review.owners import record_owner_view
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.delete import reopen_spot_checks
from memadmin.store.plan import Plan
from memadmin.store.triage.withdraw import bring_back_displaced

# An acceptance that is older, as after a time with no spot checks, is not drawn.
DRAWN_WITHIN = timedelta(days=7)
TURNS_SHOWN = 6
_RANDOM = random.SystemRandom()


@dataclass(frozen=True)
class Answered:
    check: SpotCheck
    applied: Plan


def waiting(actor: Actor) -> QuerySet[SpotCheck]:
    """Oldest first. A fact that has become a claim again is decided in the queue instead."""
    actor.require_staff()
    return SpotCheck.objects.filter(answered_at=None).exclude(memory__status=Status.CLAIMED).order_by("pk")


@transaction.atomic
def draw(actor: Actor, rng: random.Random = _RANDOM) -> int:
    """Fill the day's free places from all that was accepted since the last draw. Returns how many it drew.

    An acceptance takes part in one draw, with the same chance as the others in it, whatever it says. Checks that
    still wait keep their places, so they never pile up.
    """
    actor.require_reviewer()
    # One draw at a time. Without a version of the policy, nothing was ever accepted.
    if not PolicyVersion.objects.select_for_update().order_by("number").values("number")[:1]:
        return 0
    now = actor.now()
    midnight = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    taken = waiting(actor).count() + SpotCheck.objects.filter(answered_at__gte=midnight).count()
    if (places := current_policy().spot_checks - taken) <= 0:
        return 0
    last = SpotCheck.objects.aggregate(at=Max("drawn_at"))["at"]
    since = max(filter(None, [last, now - DRAWN_WITHIN]))
    pool = TriageRecord.objects.acceptances().filter(at__gte=since, at__lte=now, withdrawn_at=None)
    pool = pool.exclude(Exists(SpotCheck.objects.filter(memory=OuterRef("memory"))))
    ids = list(pool.order_by("pk").values_list("pk", flat=True))
    drawn = pool.filter(pk__in=rng.sample(ids, min(places, len(ids)))).order_by("pk")
    checks = [
        SpotCheck(
            owner_id=record.owner_id,
            memory_id=record.memory_id,
            rule=record.rule,
            agent_id=record.agent_id,
            accepted_at=record.at,
            drawn_at=now,
        )
        for record in drawn
    ]
    return len(SpotCheck.objects.bulk_create(checks))


def get_check(actor: Actor, check_id: UUID) -> SpotCheck:
    actor.require_staff()
    rows = SpotCheck.objects.select_related("owner", "memory__run", "agent", "answered_by")
    if (check := rows.filter(pk=check_id).first()) is None:
        raise NotFound("There is no such spot check. Its memory may have been erased.")
    record_owner_view(actor, check.owner)
    return check


def next_check(actor: Actor, after: UUID | None = None) -> UUID | None:
    """Past the end it starts again from the top."""
    ids = waiting(actor).values_list("pk", flat=True)
    return (ids.filter(pk__gt=after).first() or ids.exclude(pk=after).first()) if after else ids.first()


def turns_around(actor: Actor, memory: Memory) -> Sequence[TranscriptEvent]:
    """The part of the run's transcript that holds the evidence or, failing that, leads up to the write."""
    actor.require_staff()
    if memory.run_id is None:
        return []
    events = kept_events(memory.owner, current_policy(), actor.now()).filter(run=memory.run_id)
    positions = events.order_by("position").values_list("position", flat=True)
    quoted = positions.filter(text__icontains=memory.evidence.strip()).first() if memory.evidence else None
    last = quoted + 2 if quoted else positions.filter(at__lte=memory.written_at).last() or TURNS_SHOWN
    shown = events.filter(position__lte=max(last, TURNS_SHOWN)).defer("text", "terms")
    return [*reversed(shown.annotate(excerpt=Left("text", 2_000)).order_by("-position")[:TURNS_SHOWN])]


def plan_wrong(actor: Actor, memory: Memory) -> Plan:
    """What answering "wrong" would do: the rejection itself, rolled back."""
    actor.require_reviewer()
    with write_transaction(memory.owner.called):
        with owner_transaction(actor, memory.owner, Action.SPOT_CHECK) as change:
            plan = _reject(change, change.get(memory.pk))
        transaction.set_rollback(True)
    return plan


def _reject(change: Change, fact: Memory) -> Plan:
    """A wrong fact that is still believed is rejected, and what it displaced comes back."""
    shown = (fact.person_backed, fact.pinned)
    if fact.status == Status.ACTIVE:
        lifecycle.reject(change, fact)
        bring_back_displaced(change, fact)
    return Plan.of(change.applied.steps, *shown)


def answer(actor: Actor, check_id: UUID, *, wrong: bool, seen: str = "") -> Answered:
    """`seen` is the stamp of `plan_wrong`. "Right" changes no memory: it measures the rule, and confirms nothing."""
    actor.require_reviewer()
    with owner_transaction(actor, get_check(actor, check_id).owner, Action.SPOT_CHECK) as change:
        check = get_check(actor, check_id)
        if check.answered_at:
            raise Conflict(f"{check.answered_by or 'An operator'} has already answered this spot check.")
        memory = change.get(check.memory_id)
        if memory.status == Status.CLAIMED:
            raise Conflict("This fact has become a claim again, so it is decided in the queue.")
        if wrong:
            _reject(change, memory).require_seen(seen)
        check.wrong, check.operation = wrong, change.operation
        check.answered_at, check.answered_by_id = change.now, actor.staff_id
        check.save()
        change.note(memory, rule=check.rule, wrong=wrong)
    return Answered(check, change.applied)


def undo_answer(actor: Actor, check_id: UUID) -> None:
    actor.require_reviewer()
    check = get_check(actor, check_id)
    if check.operation is None:
        raise Conflict("This spot check has no answer to undo.")
    if Transition.objects.filter(operation=check.operation).exists():
        undo_operation(actor, [check.operation])
        return
    if check.answered_by_id != actor.staff_id and not actor.is_admin:
        raise Forbidden("Only an admin can undo what a colleague did.")
    with owner_transaction(actor, check.owner, Action.OPERATION_UNDO) as change:
        reopen_spot_checks(change, check.operation)
        change.note(check.memory, undone=check.operation, rows=0)
