"""Keeps findings in step with erasure and undo."""

from collections.abc import Collection
from uuid import UUID

from memadmin.models.upkeep import DREAMT, Finding, FindingStatus
from memadmin.store.change import Change

_BATCH = 500


def forget_findings(change: Change, memory_ids: Collection[UUID]) -> int:
    """Delete the findings that name these memories, and return how many went.

    A model's wording may draw on anything that it was shown, so none of it is kept for this owner.
    """
    own, erased = Finding.objects.filter(owner=change.owner), {pk.hex for pk in memory_ids}
    own.filter(kind__in=DREAMT, status=FindingStatus.DISMISSED).update(detail={}, edits=[])
    going = [
        pk
        for pk, kind, status, named in own.values_list("pk", "kind", "status", "memory_ids")
        if not erased.isdisjoint(named.split()) or (kind in DREAMT and status != FindingStatus.DISMISSED)
    ]
    for start in range(0, len(going), _BATCH):
        Finding.objects.filter(pk__in=going[start : start + _BATCH]).delete()
    return len(going)


def reopen_findings(change: Change, operation: UUID) -> None:
    """The operation that applied a fix has been undone."""
    Finding.objects.filter(owner=change.owner, operation=operation).update(
        status=FindingStatus.OPEN, decided_at=None, decided_by=None, operation=None
    )
