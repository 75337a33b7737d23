"""Deletes what the policy no longer keeps."""

from datetime import datetime, timedelta

from django.db.models import Min

from memadmin.core.vocabulary import STANDING
from memadmin.models.upkeep import DREAMT, FindingStatus
from memadmin.recall.transcripts import kept_since
from memadmin.store.change import Change
from memadmin.store.removal import delete_rows, purge_history
from memadmin.upkeep.checks.cold import UNUSED


def purge(change: Change) -> dict[str, int]:
    """Returns the counts that are not zero. A held erasure request keeps everything."""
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
    counts = {
        "findings": delete_rows(old_dreams.exclude(status=FindingStatus.DISMISSED)) + delete_rows(applied),
        "memories": purge_history(change, history_ends),
        "transcript_events": delete_rows(owner.transcript_events.filter(stored_at__lte=transcripts_end)),
        "recalls": delete_rows(owner.recalls.filter(at__lt=records_end)),
        "refusals": delete_rows(owner.refusals.filter(at__lt=records_end)),
    }
    return {name: count for name, count in counts.items() if count}


def next_purge(change: Change) -> datetime | None:
    """When the oldest row that agents no longer read has been kept long enough."""
    oldest = change.owner.memories.exclude(status__in=STANDING).aggregate(at=Min("status_at"))["at"]
    return oldest and oldest + timedelta(days=change.policy.history_days)
