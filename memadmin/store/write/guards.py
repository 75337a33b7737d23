"""Refuses writes (a paused or erased owner, a rejected text, a full queue) and counts refusals by source."""

from contextlib import suppress
from datetime import datetime

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core import hashes, limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, SourceClass
from memadmin.core.errors import Erased, OwnerPaused, PreviouslyRejected, Problem, QueueFull
from memadmin.core.sources import Provenance, Source
from memadmin.core.text.sentences import stands_alone
from memadmin.models import Fingerprint, Memory, Refusal, Run, sql
from memadmin.store import fingerprints
from memadmin.store.change import Change, owner_transaction
from memadmin.store.fingerprints import Reason
from memadmin.store.revocations import Revocations
from memadmin.store.runs import mark_exposed, open_run


def check_owner_accepts_writes(change: Change, run: str | None = None) -> None:
    """The pause and erasure checks, for data other than memories: a proposal, a transcript, a name."""
    refuse_if_paused(change)
    refuse_if_erased(
        change, fingerprints.look_up(owner_fingerprints(change, run or "")), run or "", change.now
    )


def refuse_if_paused(change: Change) -> None:
    if change.actor.is_agent and change.owner.hidden_from_agents:
        raise OwnerPaused("Remembering is paused for this owner. Carry on without storing anything.")


def owner_fingerprints(change: Change, run: str) -> list[str]:
    """Under each of their ids: first those of the owner, then those of the run."""
    ids = change.owner.external_ids
    return [*map(fingerprints.of_owner, ids), *(fingerprints.of_run(each, run) for each in ids if run)]


def refuse_if_erased(
    change: Change, found: dict[str, Fingerprint], run: str, observed_at: datetime | None
) -> None:
    """`observed_at` is None for an undated import, which may be as old as anything."""
    if not found:
        return
    marks, ids = [found.get(digest) for digest in owner_fingerprints(change, run)], len(change.owner.pks)
    erasure, earlier_run = fingerprints.latest(marks[:ids]), marks[ids:]
    if erasure and erasure.reason == Reason.STOPPED:
        cause = "This owner was erased and asked not to be remembered. Carry on without storing anything."
    elif any(earlier_run):
        cause = "This owner was erased after this run began. Only a new run can store anything."
    elif erasure and (observed_at is None or observed_at < erasure.at):
        cause = "This owner was erased. Only what is observed after that can be stored."
    else:
        return
    change.turned_away = True
    raise Erased(cause)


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


def record_refusal(change: Change, provenance: Provenance, run: Run | None, problem: Problem) -> Problem:
    """Returns the error to raise. The operation fails, but the refusal is still committed."""
    count_against_source(change, provenance, run, problem.code)
    change.note(refused=problem.code)
    change.counted_refusal = problem
    return problem


def mark_run_after_refusal(actor: Actor, owner_id: str, run: str | None, source: Source) -> None:
    """Most refusals leave no trace, but a run that tried to write outside text has still read it."""
    policy = current_policy()
    if not (run and policy.triage_rules and policy.source_class(source.type) is SourceClass.OUTSIDE):
        return
    with suppress(Problem), owner_transaction(actor, owner_id, Action.MEMORY_WRITE) as change:
        check_owner_accepts_writes(change, run)
        if opened := open_run(change, run):
            mark_exposed(change, opened, wrote_outside=True)


def error_for_fingerprint(fingerprint: Fingerprint) -> Problem:
    cure = "Only a trusted source can state it again, and only if it was observed since."
    if fingerprint.reason == Reason.REJECTED:
        return PreviouslyRejected(f"A person rejected this before. {cure}")
    return Erased(f"This was erased before. {cure}")


def refuse_if_retracted_since(
    change: Change, row: Memory, revocations: Revocations, *, trusted: bool
) -> None:
    """For a dated write: an agent that replays its log must not bring back what was retracted later."""
    if row.is_page or not change.owner.retracted_count:
        return
    # The write may have been folded into the retracted row as a paraphrase.
    said = "digest = %s OR id IN (SELECT memory_id FROM memadmin_repeat WHERE owner_id = %s AND text = %s)"
    values = [row.kind, row.digest, change.owner.pk, row.text]
    # A sentence may have lost or gained a subject. Under another subject, it may be about somebody else.
    if stands_alone(row.text):
        said += " OR digest = %s" if row.subject else " OR (path = '' AND lower(text) = lower(%s))"
        values.append(hashes.digest(row.text) if row.subject else row.text)
    for old in change.select(f"status = 'retracted' AND kind = %s AND ({said})", values):
        if row.kind == Kind.EPISODIC and old.observed_at != row.observed_at:
            continue
        if row.kind == Kind.WORKING and old.task != row.task:
            continue
        # Revoking a source, or withdrawing a mere claim, says nothing of what a trusted source saw itself.
        only_its_source = revocations.cover(old) or (trusted and old.confirmed_at is None)
        same_source = (old.source_type, old.source_address) == (row.source_type, row.source_address)
        is_replay = same_source and row.observed_at <= old.last_observed_at
        if is_replay or (not only_its_source and row.observed_at < old.status_at):
            raise PreviouslyRejected(
                "This was retracted after it was observed, so it was not stored again. "
                "If it has been observed since, send it with that later 'observed_at'."
            )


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
