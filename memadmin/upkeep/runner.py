"""Purges and checks each owner that is due. The checks read a snapshot, and what they find is stored in short steps."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.db.models import Count, F, Min, Q, QuerySet

from memadmin import core
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound, Unavailable
from memadmin.core.policy import Policy
from memadmin.database.pacing import paced
from memadmin.database.snapshots import snapshot
from memadmin.jobs.progress import Progress
from memadmin.models import DREAMT, Finding, FindingStatus, Owner, TranscriptEvent, UpkeepState
from memadmin.recall.cache.owners import sweep_later
from memadmin.recall.transcripts import kept_since
from memadmin.store.change import Change, owner_transaction
from memadmin.store.delete import delete_rows, purge_history
from memadmin.upkeep import checks, create_findings, procedures
from memadmin.upkeep.checks import agreement, content, links, usage
from memadmin.upkeep.checks.usage import UNUSED
from memadmin.upkeep.owner_snapshot import Fault, OwnerSnapshot, Row
from memadmin.upkeep.policy.apply_policy import apply_policy_to_owner

# What one transaction stores or deletes, for each kind of row.
FINDINGS_AT_ONCE = 1000
PURGED_AT_ONCE = 500
_CLOCK_SKEW = timedelta(minutes=5)
_OWNER_CHECKS = (
    usage.over_budget,
    agreement.duplicates_and_conflicts,
    links.dangling_links,
    links.orphan_pages,
    usage.oversized_pages,
    usage.over_logging,
)
logger = logging.getLogger(__name__)
_MIN_INTERVAL = timedelta(hours=1)
# Recalls and refusals pile up without the owner changing.
_MAX_INTERVAL = timedelta(days=30)


def purge(change: Change) -> dict[str, int]:
    """Delete what the policy no longer keeps, up to `PURGED_AT_ONCE` of each kind. A held request keeps everything."""
    owner, now = change.owner, change.now
    if owner.held_at:
        return {}
    history_ends = now - timedelta(days=change.policy.history_days)
    # Recalls must reach back far enough to tell that a fact has gone unused.
    records_end = min(history_ends, now - UNUSED)
    transcripts_end = kept_since(change.policy, now)
    # A model's proposal quotes transcripts, so it lasts no longer than they do.
    old_dreams = owner.findings.filter(kind__in=DREAMT, found_at__lte=transcripts_end)
    old_dreams.filter(status=FindingStatus.DISMISSED).update(detail={}, edits=[])
    applied = owner.findings.filter(status=FindingStatus.APPLIED, decided_at__lt=history_ends)
    old_recalls = _some(owner.recalls.filter(at__lt=records_end))
    owner.runs.filter(pk__in=old_recalls.values("run")).update(log_purged=True)
    counts = {
        "findings": delete_rows(old_dreams.exclude(status=FindingStatus.DISMISSED))
        + delete_rows(_some(applied)),
        "memories": purge_history(change, history_ends, PURGED_AT_ONCE),
        "transcript_events": delete_rows(
            _some(owner.transcript_events.filter(stored_at__lte=transcripts_end))
        ),
        "conversations": delete_rows(_some(owner.conversations.filter(received_at__lte=transcripts_end))),
        "message_logs": delete_rows(
            _some(owner.message_logs.filter(sent_at__lt=min(records_end, transcripts_end)))
        ),
        "recalls": delete_rows(old_recalls),
        "feedback_comments": delete_rows(_some(owner.feedback_comments.filter(at__lt=history_ends))),
        "refusals": delete_rows(_some(owner.refusals.filter(at__lt=records_end))),
    }
    return {name: count for name, count in counts.items() if count}


def _some(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.model.objects.filter(pk__in=rows.order_by("pk").values("pk")[:PURGED_AT_ONCE])


def next_purge(change: Change) -> datetime | None:
    """When the oldest row that agents no longer read has been kept long enough."""
    oldest = change.owner.memories.ended().aggregate(at=Min("status_at"))["at"]
    return oldest and oldest + timedelta(days=change.policy.history_days)


@dataclass(frozen=True, slots=True)
class CheckResults:
    faults: list[Fault]
    due_at: datetime | None
    checked_with: str
    # Hashes of the rows whose wording has no fault.
    clean: set[int]


def signature(policy: Policy) -> str:
    """Changes with the policy and with any upgrade of the checks or their patterns, so that all are read afresh."""
    return hashlib.sha256(_source_digest() + repr(policy).encode()).hexdigest()[:16]


@cache
def _source_digest() -> bytes:
    files = sorted(file for package in (core, checks) for file in Path(package.__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def run_checks(
    owner: Owner,
    policy: Policy,
    now: datetime,
    *,
    afresh: bool = False,
    earlier: CheckResults | None = None,
    progress: Progress | None = None,
) -> CheckResults:
    """`earlier` is a result from before a concurrent write: its clean rows are not checked again."""
    held, checked_with = OwnerSnapshot(owner, policy, now), signature(policy)
    faults, progress = list[Fault](), progress or Progress()
    progress.begin("upkeep_again" if earlier else "upkeep", len(_OWNER_CHECKS) + 2)
    clean = earlier.clean if earlier and earlier.checked_with == checked_with else set()
    for row in held.each_row() if afresh else _rows_to_check(held, checked_with):
        progress.advance(0)
        if hash(row) not in clean:
            faults += (found := list(content.faults_of(held, [row])))
            clean.update(() if found else [hash(row)])
    for check in _OWNER_CHECKS:
        progress.advance()
        faults += check(held)
    progress.advance()
    cold_faults, due_at = usage.find_cold_memories(held)
    return CheckResults(faults + cold_faults, due_at, checked_with, clean)


def _rows_to_check(held: OwnerSnapshot, checked_with: str) -> Iterable[Row]:
    owner = held.owner
    state = UpkeepState.objects.filter(owner=owner, checked_with=checked_with).first()
    if state is None or state.seen_change is None or state.seen_change > owner.changed_at:
        return held.each_row()
    changed = owner.transitions.filter(at__gt=state.seen_change - _CLOCK_SKEW).values_list(
        "memory", flat=True
    )
    faulty = Finding.objects.filter(owner=owner, kind__in=content.KINDS).values_list("memory", flat=True)
    wanted = {*changed, *faulty}
    return (row for row in held.each_row() if row.id in wanted)


@dataclass
class UpkeepSummary:
    owners: int = 0
    failed: int = 0
    expired: int = 0
    opened: int = 0
    closed: int = 0
    purged: Counter[str] = field(default_factory=Counter)


def due_owners(actor: Actor) -> list[UUID]:
    actor.require_admin()
    policy, now = current_policy(), actor.now()
    old_events = TranscriptEvent.objects.filter(stored_at__lte=kept_since(policy, now))
    up_to_date = UpkeepState.objects.filter(
        seen_change=F("owner__changed_at"), checked_with=signature(policy), due_at__gt=now
    )
    due = (
        ~Q(pk__in=up_to_date.values("owner"))
        | Q(next_expiry_at__lte=now)
        | Q(pk__in=old_events.values("owner"), held_at=None)
    )
    return list(Owner.objects.filter(due).order_by("pk").values_list("pk", flat=True))


def run_upkeep(actor: Actor) -> UpkeepSummary:
    """The scheduled job."""
    summary = check_owners(actor, due_owners(actor))
    check_procedures(actor, summary)
    if summary.failed:
        raise Unavailable(f"Upkeep failed for {summary.failed:,} owners. The log names them.")
    return summary


def check_procedures(actor: Actor, summary: UpkeepSummary, owner: Owner | None = None) -> None:
    opened, closed = procedures.update_findings(actor, owner)
    summary.opened += opened
    summary.closed += closed


def check_owners(
    actor: Actor,
    owner_ids: Iterable[UUID],
    *,
    afresh: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> UpkeepSummary:
    actor.require_admin()
    summary = UpkeepSummary()
    for owner_id in owner_ids:
        try:
            run_for_owner(actor, owner_id, summary, Progress(), afresh=afresh)
        except NotFound:
            pass  # Erased since the run began.
        except OperationalError:
            raise
        except Exception:
            # One owner's odd data must not keep everyone after them from being purged.
            logger.exception("Upkeep failed for an owner", extra={"fields": {"owner": str(owner_id)}})
            summary.failed += 1
        advance()
    return summary


def open_counts(actor: Actor, owner: Owner | None = None) -> dict[str, int]:
    actor.require_staff()
    findings = (owner.findings if owner else Finding.objects).filter(status=FindingStatus.OPEN)
    counts = dict(findings.values_list("kind").annotate(Count("pk")).order_by("kind"))
    kinds = procedures.procedure_findings(actor, owner).values_list("finding", flat=True)
    return counts | Counter(f"procedure_{kind}" for kind in kinds)


def recheck(actor: Actor, owner_id: UUID, progress: Progress | None = None) -> bool:
    """Bring one owner's findings up to date now. It purges nothing. False if some had to be dropped unstored."""
    actor.require_reviewer()
    owner = _get_owner(owner_id)
    return _check(actor, owner, UpkeepSummary(), progress or Progress(), afresh=False, purges=False)


def _get_owner(owner_id: UUID) -> Owner:
    owner = Owner.objects.filter(pk=owner_id).first()
    if owner is None:
        raise NotFound("There is no such customer. They may have been erased.")
    return owner


def run_for_owner(
    actor: Actor, owner_id: UUID, summary: UpkeepSummary, progress: Progress, *, afresh: bool = False
) -> bool:
    """Returns as `recheck` does."""
    actor.require_admin()
    owner = _get_owner(owner_id)
    expired_before = owner.expired_count
    owner = apply_policy_to_owner(actor, owner)
    if owner.has_overdue(actor.now()):
        # Taking the lock expires what is due.
        with owner_transaction(actor, owner, Action.UPKEEP_RUN) as change:
            owner = change.owner
    summary.expired += max(0, owner.expired_count - expired_before)
    is_whole = _check(actor, owner, summary, progress, afresh=afresh, purges=True)
    summary.owners += 1
    return is_whole


def _check(
    actor: Actor, owner: Owner, summary: UpkeepSummary, progress: Progress, *, afresh: bool, purges: bool
) -> bool:
    reading = _read(actor, owner.pk, progress, afresh)
    # Once more if an agent wrote meanwhile. If they never stop, the owner stays due.
    if Owner.objects.filter(pk=owner.pk).exclude(changed_at=reading.owner.changed_at).exists():
        earlier = replace(reading.found, faults=[])
        del reading
        reading = _read(actor, owner.pk, progress, afresh, earlier)
    for _ in paced():
        if _store_some(actor, reading, summary, progress, purges):
            break
    return reading.is_whole


@dataclass(slots=True)
class _Reading:
    owner: Owner
    found: CheckResults
    unstored: dict[str, Fault | None]
    # The owner's `changed_at`, as far as every change is accounted for.
    seen_change: datetime
    # Everything that was found has been stored, or will be.
    is_whole: bool = True


@snapshot()
def _read(
    actor: Actor, owner_id: UUID, progress: Progress, afresh: bool, earlier: CheckResults | None = None
) -> _Reading:
    owner = _get_owner(owner_id)
    found = run_checks(
        owner, current_policy(), actor.now(), afresh=afresh, earlier=earlier, progress=progress
    )
    sweep_later()
    return _Reading(owner, found, dict(create_findings.differences(owner, found.faults)), owner.changed_at)


def _store_some(
    actor: Actor, reading: _Reading, summary: UpkeepSummary, progress: Progress, purges: bool
) -> bool:
    """One short transaction: some findings and, once they are all stored, some of the purge. True after the last."""
    with owner_transaction(actor, reading.owner, Action.UPKEEP_RUN) as change:
        is_unchanged = change.owner.changed_at == reading.seen_change
        opened, closed = create_findings.reconcile(change, _next_findings(change, reading, is_unchanged))
        purged = purge(change) if purges and not reading.unstored else {}
        if opened or closed or purged:
            change.note(change.owner, opened=opened, closed=closed, purged=purged)
        if is_unchanged and change.touched:
            reading.seen_change = change.now
        is_last = not reading.unstored and max(purged.values(), default=0) < PURGED_AT_ONCE
        if is_last:
            create_findings.mark_stale_dreams(change)
            if reading.is_whole:
                _save_state(change, reading, purges)
        for name, count in (("opened", opened), ("closed", closed)):
            progress.state[name] = progress.state.get(name, 0) + count
        progress.checkpoint()
    summary.opened += opened
    summary.closed += closed
    summary.purged.update(purged)
    return is_last


def _next_findings(change: Change, reading: _Reading, is_unchanged: bool) -> create_findings.Differences:
    then = (reading.owner.pk, reading.owner.generation, reading.found.checked_with)
    if reading.unstored and then != (change.owner.pk, change.owner.generation, signature(change.policy)):
        # A finding could bring back words that were erased since, or rest on another policy.
        reading.unstored.clear()
        reading.is_whole = False
    batch = {key: reading.unstored.pop(key) for key in list(islice(reading.unstored, FINDINGS_AT_ONCE))}
    return batch if is_unchanged else create_findings.that_still_hold(change, batch)


def _save_state(change: Change, reading: _Reading, purges: bool) -> None:
    deadlines = (reading.found.due_at, next_purge(change), change.now + _MAX_INTERVAL)
    state = {
        "seen_change": reading.seen_change,
        "checked_with": reading.found.checked_with,
        "due_at": max(min(filter(None, deadlines)), change.now + _MIN_INTERVAL) if purges else change.now,
    }
    if not UpkeepState.objects.filter(owner=reading.owner).update(**state):
        UpkeepState.objects.create(owner=reading.owner, **state)
