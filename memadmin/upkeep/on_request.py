"""Upkeep that a reviewer asks for. A large owner's check takes up to minutes, so it is left to a job."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from time import monotonic
from uuid import UUID

from django.db.models import F

from memadmin.access.actors import system_actor
from memadmin.access.lookups import get_owner
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.jobs.queue import has_scheduler, start_job
from memadmin.jobs.runner import JobRun
from memadmin.models import Job, JobKind, Owner
from memadmin.upkeep import runner

# An owner with more live memories than this is left to a job.
ROWS_AT_ONCE = 5_000
_REQUEST_SECONDS = 10
_MOST_ROUNDS = 3


@dataclass
class EarlyRun:
    summary: runner.UpkeepSummary = field(default_factory=runner.UpkeepSummary)
    jobs: int = 0
    left: int = 0


def run_upkeep_now(actor: Actor) -> EarlyRun:
    """A reviewer starts the scheduled job early. It stops in time to answer."""
    actor.require_reviewer()
    record(actor, Action.UPKEEP_RUN)
    system, deadline = _as_system(actor), monotonic() + _REQUEST_SECONDS
    due, run = deque(runner.due_owners(system)), EarlyRun()

    def in_time() -> Iterator[UUID]:
        while due and monotonic() < deadline:
            if _start_if_large(actor, owner_id := due.popleft(), purges=True):
                run.jobs += 1
            else:
                yield owner_id

    run.summary, run.left = runner.check_owners(system, in_time()), len(due)
    runner.check_procedures(system, run.summary)
    return run


def check_again(actor: Actor, owner_id: UUID) -> Job | None:
    """None if it is done already."""
    actor.require_reviewer()
    if not (job := _start_if_large(actor, owner_id, purges=False)):
        runner.recheck(actor, owner_id)
    return job


def _start_if_large(actor: Actor, owner_id: UUID, *, purges: bool) -> Job | None:
    large = Owner.objects.filter(pk=owner_id, active_count__gt=ROWS_AT_ONCE - F("claimed_count"))
    if not (large.exists() and has_scheduler()):
        return None
    key, arguments = f"check {owner_id} {actor.id} {purges}", {"owner_id": owner_id, "purges": purges}
    return start_job(actor, JobKind.CHECK, key, arguments, state={"owner": str(owner_id)})


def run_check(actor: Actor, run: JobRun, owner_id: UUID, purges: bool) -> None:
    """After a restart it reads again, and stores only the findings that are still missing."""
    actor.require_reviewer()
    # Whoever asks from now on may have changed what this has read, so they get a job of their own.
    Job.objects.filter(pk=run.job.pk).update(key=run.job.pk.hex)
    for _ in range(_MOST_ROUNDS):
        owner_id = get_owner(actor, owner_id).pk
        run.state["owner"] = str(owner_id)
        if purges:
            is_whole = runner.run_for_owner(_as_system(actor), owner_id, runner.UpkeepSummary(), run)
        else:
            is_whole = runner.recheck(actor, owner_id, run)
        if is_whole:
            return
    raise Conflict(
        "This customer's memories were erased, merged or put under a new policy each time. Try again."
    )


def _as_system(actor: Actor) -> Actor:
    return replace(system_actor(), now=actor.now)
