"""Checks that a finding's fix is still valid, and applies it through the write policy."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from memadmin.access.site_url import absolute_url
from memadmin.core import audiences, limits
from memadmin.core.enums import LIVE_STATUSES, Outcome, Status
from memadmin.core.errors import Conflict
from memadmin.core.fixes import Edit, Op
from memadmin.core.policy import OWN_SOURCE, STAFF_SOURCE
from memadmin.core.sources import Source
from memadmin.models import DREAMT, Finding, FindingKind, Memory
from memadmin.pages.queries import active_pages
from memadmin.store import lifecycle
from memadmin.store.change import Change
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.write.pipeline import Write, write
from memadmin.store.write.pipeline import edit as edit_memory

STALE = "What this fix would change has changed since it was proposed, so nothing was done."
_STAFF = Source(STAFF_SOURCE)
_STEPS = {Op.RETRACT: lifecycle.retract, Op.FOLD: lifecycle.supersede, Op.RENEW: lifecycle.renew}
_STATUS_AFTER: dict[str, Status] = {
    Op.RETRACT: Status.RETRACTED,
    Op.FOLD: Status.SUPERSEDED,
    Op.REWRITE: Status.SUPERSEDED,
}


def edits_of(finding: Finding) -> list[Edit]:
    return [Edit(**stored) for stored in finding.edits]


def targets_of(findings: Iterable[Finding]) -> dict[str, Memory]:
    ids = {UUID(part) for finding in findings for part in finding.memory_ids.split()}
    return {str(pk): memory for pk, memory in Memory.objects.in_bulk(ids).items()}


def targets_unchanged(edit: Edit, targets: Mapping[str, Memory], now: datetime) -> bool:
    target = targets.get(edit.memory)
    if target is None or target.digest != edit.digest or target.restricted:
        return False
    return target.status_as_of(now) in (LIVE_STATUSES if edit.op == Op.RETRACT else (Status.ACTIVE,))


def fix_applies(finding: Finding, targets: Mapping[str, Memory], now: datetime) -> bool:
    return _keeps_readers(finding, targets) and all(
        targets_unchanged(edit, targets, now)
        for edit in edits_of(finding)
        if edit.memory and not edit.optional
    )


def _keeps_readers(finding: Finding, targets: Mapping[str, Memory]) -> bool:
    """Staff may have changed who reads a memory since it was found."""
    if finding.kind in DREAMT:
        named = (targets.get(str(UUID(part))) for part in finding.memory_ids.split())
        return all(map(audiences.is_open_to_all, filter(None, named)))
    edits = [(edit.op, targets[edit.memory]) for edit in edits_of(finding) if edit.memory in targets]
    going = [row for op, row in edits if op in (Op.FOLD, Op.RETRACT)]
    return all(audiences.covers(kept, row) for op, kept in edits if op == Op.KEEP for row in going)


def pending_edits(finding: Finding, targets: Mapping[str, Memory], now: datetime) -> list[Edit]:
    """The edits, without optional ones whose row has gone."""
    return [edit for edit in edits_of(finding) if not edit.optional or targets_unchanged(edit, targets, now)]


def plan_fix(finding: Finding, targets: Mapping[str, Memory], now: datetime) -> Plan:
    """What the finding's card shows."""
    steps = [
        Step.between(target, target.status, _STATUS_AFTER[edit.op])
        for edit in pending_edits(finding, targets, now)
        if edit.op in _STATUS_AFTER and (target := targets.get(edit.memory))
    ]
    return as_plan(finding, steps)


def as_plan(finding: Finding, steps: Iterable[Step]) -> Plan:
    """The status changes that a fix would make. The text that it writes is in its edits."""
    moved = (step for step in steps if step.effect not in (Effect.CREATED, Effect.CHANGED))
    return Plan.of(moved, json.dumps(finding.edits, sort_keys=True))


def apply_fix(change: Change, finding: Finding) -> list[Memory]:
    """Returns the rows that were written. A refusal must roll the transaction back."""
    targets, written = targets_of([finding]), []
    if not fix_applies(finding, targets, change.now):
        raise Conflict(STALE)
    for edit in pending_edits(finding, targets, change.now):
        if edit.op == Op.CREATE:
            change.flush()
            if active_pages(change.owner, change.now).filter(path=edit.path).exists():
                raise Conflict(STALE)
            written.append(_store(change, finding, Write(text=edit.text, path=edit.path, source=_STAFF)))
        elif edit.op == Op.REWRITE:
            written.append(_rewrite(change, finding, targets[edit.memory], edit))
        elif edit.op != Op.KEEP:
            # An earlier edit may have displaced this row, or found its new text already there.
            target = change.get(edit.memory)
            if target.status in LIVE_STATUSES and target not in written:
                _STEPS[Op(edit.op)](change, target)
    if finding.kind == FindingKind.DUPLICATE:
        kept, *copies = (change.get(edit.memory) for edit in edits_of(finding))
        _outlast(change, kept, copies)
    return written


def _outlast(change: Change, kept: Memory, copies: list[Memory]) -> None:
    """The copy that stays is given to agents for as long as any of them would have been."""
    last = max(copies, key=lambda row: (row.expires_at is None, row.expires_at or change.now))
    fields: dict[str, Any] = {}
    # Copies that were written on one day need no change. A needless one could stand in the way of Undo.
    if kept.expires_at and (last.expires_at is None or (last.expires_at - kept.expires_at).days > 0):
        fields = {"expires_at": last.expires_at, "fixed_expiry": last.fixed_expiry}
    if kept.recall_only and not all(row.recall_only for row in copies):
        fields["recall_only"] = False
    if fields:
        change.step(kept, **fields)


def _rewrite(change: Change, finding: Finding, target: Memory, edit: Edit) -> Memory:
    text, subject = edit.applied_to(target.text), edit.subject or target.subject
    if finding.kind not in DREAMT:
        return edit_memory(change, target, _STAFF, rewords=True, text=text, subject=subject).memory
    request = Write(
        text=text,
        source=_STAFF,
        subject=subject,
        path=target.path,
        kind=target.kind,
        task=target.task,
        supersedes=target.pk,
        metadata=target.metadata,
        expires_at=target.fixed_expiry,
    )
    return _store(change, finding, request)


def _store(change: Change, finding: Finding, request: Write) -> Memory:
    if finding.kind not in DREAMT:
        return write(change, request).memory
    # A model's words go in as an agent's claim, which the person then approves.
    quotes: list[dict[str, Any]] = finding.detail["quotes"]
    event = next((quote for quote in quotes if "event" in quote), None)
    source = Source(OWN_SOURCE, ref=f"dream:{finding.detail['dream']}")
    if event:
        place = f"/runs/{event['run']}/?event={event['position']}#event-{event['position']}"
        source = replace(source, url=absolute_url(place))
    evidence = "\n\n".join(quote["text"] for quote in quotes)[: limits.EVIDENCE_CHARS]
    cites = {"events": [quote["event"] for quote in quotes if "event" in quote]} if event else {}
    written = write(
        change, replace(request, source=source, evidence=evidence, metadata={**request.metadata, **cites})
    )
    if written.outcome is not Outcome.REPEATED:
        change.amend(written.memory, written_by_id=None, run_id=UUID(event["run"]) if event else None)
    replaced = change.get(request.supersedes) if request.supersedes else None
    if written.memory.status == Status.CLAIMED:
        lifecycle.activate(change, written.memory, replaced)
    elif replaced and replaced.status == Status.ACTIVE and replaced != written.memory:
        lifecycle.supersede(change, replaced)  # Another row already had the new text.
    return written.memory
