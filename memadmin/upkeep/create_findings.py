"""Turns faults into findings, so that each is created once and stays dismissed."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from memadmin.models import DREAMT, Finding, FindingStatus, sql
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.delete import delete_rows
from memadmin.upkeep.fixes import fix_applies, targets_of
from memadmin.upkeep.owner_snapshot import Fault

_CONTENT = ("memory_id", "memory_ids", "detail", "edits")
_BATCH = 500


def key_of(change: Change, fault: Fault) -> str:
    return fingerprints.keyed("finding", str(change.owner.pk), fault.kind, *map(str, fault.identity))


def as_finding(change: Change, fault: Fault, key: str) -> Finding:
    return Finding(
        owner_id=change.owner.pk,
        kind=fault.kind,
        status=FindingStatus.OPEN,
        key=key,
        risk=fault.risk,
        found_at=change.now,
        **dict(zip(_CONTENT, _content(fault), strict=True)),
    )


def reconcile(change: Change, faults: Iterable[Fault]) -> tuple[int, int]:
    """Make the checks' findings match these faults. Returns how many opened, and how many no longer apply."""
    seen = {key_of(change, fault): fault for fault in faults}
    own = Finding.objects.filter(owner=change.owner).exclude(kind__in=DREAMT)
    gone, reopened = [], 0
    for pk, key, status, *content in list(own.values_list("pk", "key", "status", *_CONTENT)):
        fault = seen.pop(key, None)
        if fault is None:
            gone += [pk] if status == FindingStatus.OPEN else []
        elif status == FindingStatus.APPLIED:  # It has come back.
            gone.append(pk)
            seen[key] = fault
            reopened += 1
        elif content != (current := _content(fault)):
            own.filter(pk=pk).update(**dict(zip(_CONTENT, current, strict=True)))
    _delete(gone)
    sql.insert([as_finding(change, fault, key) for key, fault in seen.items()])
    _mark_stale_dreams(change)
    return len(seen), len(gone) - reopened


def _content(fault: Fault) -> list[object]:
    return [
        fault.memories[0].id if fault.memories else None,
        " ".join(dict.fromkeys(row.id.hex for row in fault.memories)),
        fault.detail,
        [edit.to_json() for edit in fault.edits],
    ]


def _mark_stale_dreams(change: Change) -> None:
    """A model's fix cannot be recomputed, so it goes stale. An undo can make it valid again."""
    undecided = (FindingStatus.OPEN, FindingStatus.STALE)
    findings = list(Finding.objects.filter(owner=change.owner, kind__in=DREAMT, status__in=undecided))
    targets = targets_of(findings)
    for finding in findings:
        status = FindingStatus.OPEN if fix_applies(finding, targets, change.now) else FindingStatus.STALE
        if status != finding.status:
            Finding.objects.filter(pk=finding.pk).update(status=status)


def _delete(ids: Sequence[UUID]) -> None:
    for start in range(0, len(ids), _BATCH):
        delete_rows(Finding.objects.filter(pk__in=ids[start : start + _BATCH]))
