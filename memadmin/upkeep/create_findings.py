"""Turns faults into findings, so that each is created once and stays dismissed."""

from collections.abc import Iterable, Mapping

from django.db.models import QuerySet

from memadmin.models import DREAMT, Finding, FindingStatus, Owner, sql
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.delete import delete_rows
from memadmin.upkeep.fixes import fix_applies, targets_of
from memadmin.upkeep.owner_snapshot import Fault, live_rows

_CONTENT = ("memory_id", "memory_ids", "detail", "edits")

# By a finding's key: the fault that it should report, or None if there is none any more.
Differences = Mapping[str, Fault | None]


def key_of(owner: Owner, fault: Fault) -> str:
    return fingerprints.keyed("finding", str(owner.pk), fault.kind, *map(str, fault.identity))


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


def differences(owner: Owner, faults: Iterable[Fault]) -> Differences:
    """Where the checks' findings do not match these faults. It needs no lock."""
    wanted: dict[str, Fault | None] = {key_of(owner, fault): fault for fault in faults}
    for key, status, *content in _of_checks(owner).values_list("key", "status", *_CONTENT).iterator():
        if (fault := wanted.get(key)) is None:
            wanted |= {key: None} if status == FindingStatus.OPEN else {}
        elif status != FindingStatus.APPLIED and content == _content(fault):
            del wanted[key]
    return wanted


def that_still_hold(change: Change, wanted: Differences) -> Differences:
    """Without the faults of memories that have changed since they were read."""
    read = {row for fault in wanted.values() if fault for row in fault.memories}
    changed = read.difference(live_rows(change.owner, change.now, pk__in=[row.id for row in read]))
    return {key: fault for key, fault in wanted.items() if not fault or changed.isdisjoint(fault.memories)}


def reconcile(change: Change, wanted: Differences) -> tuple[int, int]:
    """Store the differences. Returns how many findings opened, and how many no longer apply."""
    own, new = _of_checks(change.owner), {key: fault for key, fault in wanted.items() if fault}
    gone, reopened = [], 0
    for pk, key, status in list(own.filter(key__in=wanted).values_list("pk", "key", "status")):
        if key not in new:
            gone += [pk] if status == FindingStatus.OPEN else []
        elif status == FindingStatus.APPLIED:  # It has come back.
            gone.append(pk)
            reopened += 1
        else:
            own.filter(pk=pk).update(**dict(zip(_CONTENT, _content(new.pop(key)), strict=True)))
    if gone:
        delete_rows(Finding.objects.filter(pk__in=gone))
    sql.insert([as_finding(change, fault, key) for key, fault in new.items()])
    return len(new), len(gone) - reopened


def _of_checks(owner: Owner) -> QuerySet[Finding]:
    return Finding.objects.filter(owner=owner).exclude(kind__in=DREAMT)


def _content(fault: Fault) -> list[object]:
    return [
        fault.memories[0].id if fault.memories else None,
        " ".join(dict.fromkeys(row.id.hex for row in fault.memories)),
        fault.detail,
        [edit.to_json() for edit in fault.edits],
    ]


def mark_stale_dreams(change: Change) -> None:
    """A model's fix cannot be recomputed, so it goes stale. An undo can make it valid again."""
    undecided = (FindingStatus.OPEN, FindingStatus.STALE)
    findings = list(Finding.objects.filter(owner=change.owner, kind__in=DREAMT, status__in=undecided))
    targets = targets_of(findings)
    for finding in findings:
        status = FindingStatus.OPEN if fix_applies(finding, targets, change.now) else FindingStatus.STALE
        if status != finding.status:
            Finding.objects.filter(pk=finding.pk).update(status=status)
