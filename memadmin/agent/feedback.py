"""A host says how a run turned out. That never changes a memory."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.urls import reverse

from memadmin.access.lookups import owner_id_for
from memadmin.access.policy import current_policy
from memadmin.access.site_url import absolute_url
from memadmin.agent.transcripts import redaction_notices
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Invalid, NotFound
from memadmin.core.redaction import Redacted
from memadmin.models import Feedback, FeedbackComment, Memory, Run, RunOutcome, Suspect
from memadmin.models.agents import UNNAMED_RUN
from memadmin.store.change import Change, owner_transaction
from memadmin.store.recall_log import log_own_reads
from memadmin.store.runs import log_early_loads, open_feedback, open_run, recalls_of, save_feedback
from memadmin.store.write import ahead
from memadmin.store.write.guards import check_owner_accepts_writes

NO_LOG = (
    "Nothing is logged as given to this run so far. Unless a read of the last second is still to be logged, "
    "it counts as one without memory. "
    "If its owner was not new, send the same 'run' with its context loads and recalls."
)
LOG_PURGED = "The log of what this run was given has passed its retention."


def report(
    actor: Actor,
    owner: str | None,
    run: str,
    outcome: str,
    *,
    comment: str | None = None,
    memories: Sequence[UUID] | None = None,
) -> dict[str, Any]:
    """It replaces the host's earlier report. With the same outcome, what is left out is kept."""
    actor.require_scope(Scope.WRITE)
    owner_id = owner_id_for(actor, owner)
    limits.check_text("run", run, limits.NAME_CHARS, required=True)
    if len(memories or ()) > limits.LIST_ROWS:
        raise Invalid(f"'memories' has {len(memories or ()):,} ids; the limit is {limits.LIST_ROWS}.")
    said = _cleaned("comment", comment)
    with owner_transaction(actor, owner_id, Action.FEEDBACK_REPORT, create=True) as change:
        check_owner_accepts_writes(change, run)
        _check_own(change, memories or ())
        log_own_reads(change)
        log_early_loads(change.owner, run)
        feedback = open_feedback(change, _run_named(change, run))
        is_new = _set_outcome(feedback, RunOutcome(outcome))
        if comment is not None:
            is_new |= _set_comment(change, feedback.run, said.text)
        if memories is not None:
            is_new |= _set_named(change, feedback, memories)
        if is_new:
            _save(change, feedback)
        has_log = feedback.run.recalls.exists()
    missing = [] if has_log else [LOG_PURGED if feedback.run.log_purged else NO_LOG]
    return _reply(feedback, [*redaction_notices(said.found), *missing])


def rate_memory(
    actor: Actor, versions: Sequence[Memory], outcome: RunOutcome | None, reason: str | None
) -> dict[str, Any] | None:
    """For a protocol that rates memories and names no run. No outcome takes a rating back.

    It counts for the run that was last given one of these versions, which is bad while any rating in it is.
    """
    actor.require_scope(Scope.WRITE)
    said = _cleaned("feedback_reason", reason)
    with owner_transaction(actor, versions[0].owner, Action.FEEDBACK_REPORT) as change:
        check_owner_accepts_writes(change)
        log_own_reads(change)
        if (rated := _last_given(change, versions, is_taken_back=outcome is None)) is None:
            return None
        run, memory = rated
        feedback = open_feedback(change, run)
        was_bad = feedback.reported == RunOutcome.BAD
        named = _named(run) if was_bad else set()
        blames_others = was_bad and named != {memory.pk}
        is_new = _set_outcome(feedback, RunOutcome.BAD if blames_others else outcome)
        wanted = named | {memory.pk} if outcome is RunOutcome.BAD else named - {memory.pk}
        is_new |= _set_named(change, feedback, wanted)
        if reason is not None or is_new:
            is_new |= _set_comment(change, run, said.text if outcome else "", memory)
        feedback.with_memory = True
        if is_new:
            _save(change, feedback)
    return _reply(feedback, redaction_notices(said.found)) if outcome else None


@ahead.outside_lock
def _cleaned(field: str, text: str | None) -> Redacted:
    limits.check_text(field, text or "", limits.COMMENT_CHARS)
    return ahead.redact((text or "").strip(), current_policy().redact)


def _check_own(change: Change, memory_ids: Sequence[UUID]) -> None:
    own = set(
        change.owner.memories.addressed_to(change.actor)
        .filter(pk__in=memory_ids)
        .values_list("pk", flat=True)
    )
    for number, pk in enumerate(memory_ids):
        if pk not in own:
            raise NotFound(f"'memories.{number}' is no memory of this owner. Send the feedback without it.")


def _run_named(change: Change, name: str) -> Run:
    """The agent's own or, since feedback is often collected by another program, another agent's."""
    runs = list(change.owner.runs.filter(name=name).order_by("-has_feedback", "started_at", "pk"))
    own = (run for run in runs if run.agent_id == change.actor.agent_id)
    run = next(own, None) or next(iter(runs), None) or open_run(change, name)
    assert run is not None
    return run


def _last_given(
    change: Change, versions: Sequence[Memory], *, is_taken_back: bool
) -> tuple[Run, Memory] | None:
    """The run and the version, or None if there is no rating to take back.

    A search that named no run becomes a run of its own, and so does a memory that no search gave.
    """
    by_id = {row.pk.hex: row for row in change.filter(pk__in=[row.pk for row in versions])}
    if not by_id:
        raise NotFound("There is no such memory.")
    rated = Suspect.objects.filter(memory__in=by_id.values(), named=True).order_by("pk")
    if is_taken_back and (latest := rated.last()):
        return latest.run, latest.memory
    calls = recalls_of(change.owner.pk, [row.pk for row in by_id.values()])
    calls = calls.filter(run__has_feedback=True) if is_taken_back else calls
    call = calls.filter(agent=change.actor.agent_id).first() or calls.first()
    if call is None:
        memory = max(by_id.values(), key=lambda row: (row.confirmed_at is not None, row.pk))
        name = UNNAMED_RUN + memory.chain.hex[-12:]
        if is_taken_back and not change.owner.runs.filter(name=name, has_feedback=True).exists():
            return None
        return _run_named(change, name), memory
    if call.run is None:
        name = UNNAMED_RUN + call.pk.hex[-12:]
        call.run = change.owner.runs.create(agent_id=call.agent_id, name=name, started_at=call.at)
        call.save(update_fields=["run"])
    return call.run, next(by_id[part] for part in call.memory_ids.split() if part in by_id)


def _set_outcome(feedback: Feedback, outcome: RunOutcome | None) -> bool:
    """Like the two below, it returns whether anything changed."""
    if feedback.reported == (outcome or ""):
        return False
    feedback.reported = outcome or ""
    # These explained the other outcome.
    feedback.run.comments.filter(by_staff=False, memory=None).delete()
    _unname(feedback.run, _named(feedback.run))
    return True


def _set_comment(change: Change, run: Run, text: str, about: Memory | None = None) -> bool:
    earlier = run.comments.filter(by_staff=False, memory=about)
    if (earlier.values_list("text", flat=True).first() or "") == text:
        return False
    earlier.delete()
    if text:
        FeedbackComment.objects.create(owner=change.owner, run=run, memory=about, text=text, at=change.now)
    return True


def _set_named(change: Change, feedback: Feedback, memory_ids: Collection[UUID]) -> bool:
    run, wanted = feedback.run, set(memory_ids)
    if (earlier := _named(run)) == wanted:
        return False
    _unname(run, earlier - wanted)
    Suspect.objects.bulk_create(
        [Suspect(owner=change.owner, run=run, memory_id=pk, named=True) for pk in wanted - earlier],
        update_conflicts=True,
        update_fields=["named"],
        unique_fields=["run", "memory"],
    )
    if wanted:
        feedback.with_memory = True
    return True


def _named(run: Run) -> set[UUID]:
    return set(run.suspects.filter(named=True).values_list("memory", flat=True))


def _unname(run: Run, memory_ids: Collection[UUID]) -> None:
    run.suspects.filter(memory__in=memory_ids).update(named=False)
    run.suspects.filter(named=False, blamed_at=None).delete()


def _save(change: Change, feedback: Feedback) -> None:
    if feedback.reported == RunOutcome.BAD:
        # There is something new to look into. What staff found so far stands.
        feedback.at = change.now
        feedback.reopen()
    save_feedback(feedback)
    change.note(feedback.run, outcome=feedback.reported)


def _reply(feedback: Feedback, notices: list[str]) -> dict[str, Any]:
    return {
        "run": feedback.run.name,
        "outcome": feedback.reported,
        "review_url": absolute_url(reverse("feedback", args=[feedback.run_id])),
        "notices": notices,
    }
