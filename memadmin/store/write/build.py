"""Builds the unsaved row for a valid write: its mode, its subject, its expiry and the judge's verdicts."""

from dataclasses import replace
from datetime import datetime

from memadmin.core import values
from memadmin.core.audiences import may_read
from memadmin.core.enums import Kind, Mode, Status
from memadmin.core.hashes import text_key
from memadmin.core.judge import Subjects
from memadmin.core.text.end_dates import end_named_by
from memadmin.models import Memory
from memadmin.models.base import new_id
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import judge_write
from memadmin.store.derived.fields import derive_from_text
from memadmin.store.lifecycle import check_replaceable
from memadmin.store.write.validate import CleanWrite, Write, refuse_unlisted_subject


def asked_mode(change: Change, request: Write) -> Mode:
    mode = Mode(request.mode or (change.agent.mode if change.agent else Mode.REPLACE))
    is_fact = request.kind == Kind.SEMANTIC and not (request.path or request.key)
    return mode if is_fact or (request.kind == Kind.WORKING and mode == Mode.ADD) else Mode.REPLACE


def build_row(change: Change, cleaned: CleanWrite) -> Memory:
    request = cleaned.write
    target = change.get_visible(request.supersedes) if request.supersedes else None
    if target and target.key and not request.key and request.mode != Mode.ADD:
        request = replace(request, key=target.key, metadata=_value_of(target) | request.metadata)
    if request.key and values.FIELD in request.metadata:
        # Or a corrected version would go on holding the old words.
        value = values.as_value(request.text, request.metadata[values.FIELD])
        request = replace(request, metadata=request.metadata | {values.FIELD: value})
    inherits_subject = target and not request.subject and not request.is_edit
    mode = cleaned.mode = asked_mode(change, request)
    if target and not request.mode and (inherits_subject or not change.actor.is_agent):
        mode = Mode(target.mode)
    if restated := _restated_in_question(change, cleaned, target):
        mode, inherits_subject = Mode.ADD, False
        request = replace(request, subject=restated.subject)
    subjects = Subjects.of(change.policy.subjects)
    if mode != Mode.REPLACE and request.kind == Kind.SEMANTIC and subjects.is_single(request.subject):
        # Filed under the subject's own name, so that its aliases share one slot.
        listed = subjects.find(request.subject)
        mode, request = Mode.REPLACE, replace(request, subject=listed.name if listed else "")
    if not inherits_subject and not (target and request.is_edit and request.subject == target.subject):
        refuse_unlisted_subject(change, request)
    row_id, observed_at = new_id(), request.observed_at or request.received_at or change.now
    row = Memory(
        id=row_id,
        owner=change.owner,
        chain=row_id,
        kind=request.kind,
        mode=mode,
        subject=target.subject if target and inherits_subject else request.subject,
        path=request.path,
        key=request.key,
        text=request.text,
        evidence=request.evidence,
        metadata=request.metadata,
        task=request.task,
        replaces_id=target.pk if target else None,
        recall_only=bool(target and target.recall_only),
        audience=change.audience_for(request.audience),
        internal=bool(request.internal),
        agent=change.agent,
        written_by_id=change.actor.staff_id,
        observed_at=observed_at,
        last_observed_at=observed_at,
        written_at=change.now,
        status_at=change.now,
        fixed_expiry=request.expires_at,
        **cleaned.provenance.columns(),
    )
    if target:
        check_replaceable(row, target)
    if request.ended_as:
        row.status = request.ended_as
    elif cleaned.mode == Mode.AUTO and not request.expires_at:
        _end_as_named(change, cleaned, row)
    if cleaned.mode == Mode.AUTO and not target and not row.status:
        cleaned.judgement = judge_write(change, row, trusted=cleaned.provenance.trusted)
        if match := cleaned.judgement.replaces:
            row.replaces_id = match.memory.pk
    derive_from_text(row)
    return row


def _value_of(memory: Memory) -> dict[str, object]:
    return {name: value for name, value in memory.metadata.items() if name == values.FIELD}


def _restated_in_question(change: Change, cleaned: CleanWrite, target: Memory | None) -> Memory | None:
    """The fact of an open question that a write says again. `conflicts` gives its text, but not its subject."""
    request = cleaned.write
    if (
        not (change.owner.outdated_count and change.actor.is_agent)
        or request.kind != Kind.SEMANTIC
        or request.path
    ):
        return None
    marked = Memory.objects.filter(owner=change.owner).addressed_to(change.actor).outdated()
    if target and (cleaned.mode != Mode.REPLACE or not request.subject):
        others = [*marked.filter(outdated_by=target)]
        others += [change.get(target.outdated_by_id)] if target.outdated_by_id else []
    elif cleaned.mode == Mode.ADD and not request.subject:
        others = [*marked.filter(text=request.text)[:2]]
    else:
        return None
    same = [row for row in others if text_key(row.text) == text_key(request.text) and not row.restricted]
    return same[0] if len(same) == 1 and may_read(change.actor, same[0]) else None


def _end_as_named(change: Change, cleaned: CleanWrite, row: Memory) -> None:
    if end := _named_end(change, row.text, row.observed_at):
        row.fixed_expiry = cleaned.named_end = end
        if end <= change.now:
            row.status = Status.EXPIRED


def end_after_edit(change: Change, memory: Memory, text: str) -> datetime | None:
    """An end that was read from the old words follows the new ones. One that was given as a date stays."""
    for since in (memory.observed_at, memory.last_observed_at):
        if memory.fixed_expiry and memory.fixed_expiry == end_named_by(memory.text, since):
            is_same = memory.fixed_expiry == end_named_by(text, since)
            return memory.fixed_expiry if is_same else _named_end(change, text, change.now)
    return memory.fixed_expiry


def _named_end(change: Change, text: str, since: datetime) -> datetime | None:
    """A fact's own words can shorten its life, and never lengthen it."""
    end = end_named_by(text, since)
    by_policy = change.policy.expiry(Kind.SEMANTIC, Status.ACTIVE, is_page=False, since=change.now)
    return end if end and (by_policy is None or end < by_policy) else None
