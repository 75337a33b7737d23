"""The steps of the write policy that turn a write away, and the count that is kept against its source."""

from memadmin.core import limits
from memadmin.core.errors import Erased, PreviouslyRejected, Problem, QueueFull
from memadmin.core.sources import Provenance
from memadmin.models import sql
from memadmin.models.agents import Run
from memadmin.models.memories import Memory
from memadmin.models.sources import Fingerprint, Refusal
from memadmin.store.change import Change
from memadmin.store.fingerprints import Reason


def count_against_source(change: Change, provenance: Provenance, run: Run | None, code: str) -> None:
    change.attach(
        Refusal(
            owner=change.owner,
            agent_id=change.actor.agent_id,
            run=run,
            code=code,
            at=change.now,
            **provenance.columns(),
        )
    )


def counted(change: Change, provenance: Provenance, run: Run | None, problem: Problem) -> Problem:
    """Raise what this returns: the operation fails, and the count against its source is kept."""
    count_against_source(change, provenance, run, problem.code)
    change.note(refused=problem.code)
    change.counted_refusal = problem
    return problem


def return_of(fingerprint: Fingerprint) -> Problem:
    cure = "Only a trusted source can state it again, and only if it was observed since."
    if fingerprint.reason == Reason.REJECTED:
        return PreviouslyRejected(f"A person rejected this before. {cure}")
    return Erased(f"This was erased before. {cure}")


def refuse_if_queue_is_full(change: Change) -> None:
    if not change.actor.is_agent or change.owner.queued_count < limits.QUEUED_CLAIMS:
        return
    change.flush()
    waiting = Memory.objects.filter(owner=change.owner, status="claimed", queued=True, agent__isnull=False)
    if waiting.count() >= limits.QUEUED_CLAIMS:
        raise QueueFull(
            f"This owner has {limits.QUEUED_CLAIMS:,} claims waiting, which is the limit. Staff must decide some first."
        )


def source_was_rejected(ref: str, address: str) -> bool:
    """Whether a person has rejected anything from this sender or, with none, from this message."""
    column, value = ("source_address", address) if address else ("source_ref", ref)
    statement = (
        f"SELECT 1 FROM memadmin_memory WHERE {column} = %s AND NOT ({column} = '') "
        "AND status = 'rejected' LIMIT 1"
    )
    return bool(value and sql.rows(statement, [value]))
