"""Takes back the acceptances of a run that turns out to have read outside text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db.models import Q

from memadmin.audit.actions import Action
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.policy import STAFF_SOURCE, USER_SOURCE, VOUCHED_SOURCE
from memadmin.core.risk import Risk
from memadmin.models import Memory, Repeat, SpotCheck, Transition, TriageRecord
from memadmin.models.base import new_id
from memadmin.store.derived.fields import expiry_for
from memadmin.store.triage.exposure import run_is_exposed
from memadmin.store.triage.support import count_runs

if TYPE_CHECKING:
    from memadmin.store.change import Change


def withdraw_acceptances(change: "Change") -> None:
    """Newest first. What one brings back may itself be such an acceptance, so it goes on until none is left."""
    while unfounded := _unfounded(change):
        for fact in unfounded:
            with change.by_triage(Action.TRIAGE_WITHDRAW, fact, fact.accepted_by):
                _withdraw(change, fact)


def _unfounded(change: "Change") -> list[Memory]:
    change.flush()
    accepted = Memory.objects.filter(owner=change.owner, status=Status.ACTIVE).exclude(accepted_by="")
    found = set(change.adopt(accepted.filter(run_is_exposed())))
    # Such a run's repeat counts no more than its write.
    needs = {rule.id: rule.min_runs for rule in change.policy.triage_rules if rule.min_runs > 1}
    repeated = change.adopt(accepted.filter(accepted_by__in=needs))
    runs = count_runs(repeated)
    exposed = Repeat.objects.filter(run_is_exposed(), memory__in=repeated).values_list("memory", flat=True)
    found |= {row for row in repeated if runs[row.pk] < needs[row.accepted_by] and row.pk in exposed}
    return sorted(found, key=lambda row: row.pk, reverse=True)


def _withdraw(change: "Change", fact: Memory) -> None:
    change.step(
        fact,
        status=Status.CLAIMED,
        pinned=False,
        supersedes_id=None,
        expires_at=expiry_for(fact, change.policy, Status.CLAIMED, change.now, fact.fixed_expiry),
    )
    TriageRecord.objects.acceptances().filter(memory=fact).update(withdrawn_at=change.now)
    bring_back_displaced(change, fact)


def bring_back_displaced(change: "Change", fact: Memory) -> None:
    """Reverse what an accepted fact, which is no longer active, did to other rows."""
    change.flush()
    for step in list(_steps_beside(change, fact)):
        row = change.get(step.memory_id)
        if step.to_status == row.status == Status.SUPERSEDED:
            if not _was_found_wrong(row):
                _bring_back(change, row, step, fact)
        elif row.outdated_by_id == fact.pk and "outdated_by_id" in step.before:
            change.step(row, **_mark_before(step))
    _activate_late_statement(change, fact)


def _activate_late_statement(change: "Change", fact: Memory) -> None:
    """A trusted write that was observed before the fact, and arrived after it, went straight into the history."""
    chain = change.filter(chain=fact.chain)
    current = [row for row in chain if row.status == Status.ACTIVE]
    late = [row for row in chain if row.pk > fact.pk and row.source_trusted and row.confirmed_at is None]
    row = max(
        (row for row in late if row.status == Status.SUPERSEDED), key=lambda r: r.observed_at, default=None
    )
    if row is None or any(other.last_observed_at > row.observed_at or other.pinned for other in current):
        return
    expires_at = expiry_for(row, change.policy, Status.ACTIVE, row.written_at, row.fixed_expiry)
    overrules = row.source_type == VOUCHED_SOURCE and any(other.person_backed for other in current)
    if overrules or (expires_at and expires_at <= change.now) or _is_displaced(change, row, leaving=current):
        return
    for other in current:
        change.step(other, status=Status.SUPERSEDED)
    change.step(
        row,
        status=Status.ACTIVE,
        supersedes_id=current[0].pk if current else None,
        confirmed_at=row.written_at,
        confirmed_via=row.source_type,
        person_backed=row.source_type in (STAFF_SOURCE, USER_SOURCE),
        expires_at=expires_at,
    )


def _is_displaced(change: "Change", row: Memory, leaving: Sequence[Memory] = ()) -> bool:
    """Whether another fact says the same, or has the subject to itself."""
    change.flush()
    same = Q(digest=row.digest) | Q(slot=row.slot) if row.slot else Q(digest=row.digest)
    others = Memory.objects.filter(same, owner=change.owner, kind=row.kind, status=Status.ACTIVE)
    return others.exclude(pk__in=[other.pk for other in leaving]).exists()


def _steps_beside(change: "Change", fact: Memory) -> Iterator[Transition]:
    """What was done to other rows when this one became active or replaced one, newest first."""
    steps = Transition.objects.filter(owner=change.owner, cancelled=False)
    own = steps.filter(
        Q(action=Action.TRIAGE_ACCEPT) | Q(before__has_key="supersedes_id") | Q(from_status="")
    )
    own = own.filter(memory=fact, to_status=Status.ACTIVE)
    beside = steps.filter(operation__in=own.values("operation"), from_status__in=LIVE_STATUSES)
    related = Q(memory__chain=fact.chain, pk__lt=own.order_by("-pk").values("pk")[:1])
    for step in beside.filter(related | Q(memory__outdated_by=fact)).exclude(memory=fact).order_by("-pk"):
        yield step
        # It has been revoked or found wrong since, so what it had replaced comes back instead.
        row = change.get(step.memory_id)
        if step.to_status == Status.SUPERSEDED and (row.status == Status.RETRACTED or _was_found_wrong(row)):
            yield from _steps_beside(change, row)


def _was_found_wrong(row: Memory) -> bool:
    """A spot check leaves a fact that was already replaced as it is."""
    is_unconfirmed = row.status == Status.SUPERSEDED and bool(row.accepted_by)
    return is_unconfirmed and SpotCheck.objects.filter(memory=row, wrong=True).exists()


def _bring_back(change: "Change", row: Memory, step: Transition, fact: Memory) -> None:
    if row.expires_at and row.expires_at <= change.now:
        return
    if step.from_status == Status.CLAIMED:
        if not change.filter(digest=row.digest, kind=row.kind, status__in=LIVE_STATUSES):
            change.step(row, status=Status.CLAIMED)
    elif _is_displaced(change, row):
        return
    elif change.filter(chain=row.chain, status=Status.ACTIVE):
        change.step(row, status=Status.ACTIVE, chain=new_id(), **_mark_before(step))
    else:
        change.step(row, status=Status.ACTIVE, **_mark_before(step))
        if fact.status == Status.CLAIMED:
            change.step(fact, replaces_id=row.pk, risk=int(fact.risk | Risk.CONTRADICTS))


def _mark_before(step: Transition) -> dict[str, Any]:
    newer = step.before.get("outdated_by_id")
    verdict = {name: step.before.get(name, "") for name in ("judge_reason", "judge_level")}
    return {"outdated_by_id": UUID(newer) if newer else None, **verdict}
