"""Keeps triage's records in step with what people decide about the claims."""

from collections.abc import Collection
from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.enums import LIVE_STATUSES, ActorKind, Status
from memadmin.models import Transition, TriageRecord, TriageVerdict

_RELAYED = (Action.CLAIM_CONFIRM, Action.CLAIM_DENY)
# These supersede a row because it was wrong, if they also write its new version.
_REWRITES = (Action.MEMORY_CORRECT, Action.CLAIM_APPROVE)
_FIELDS = ("verdict", "judged_by_kind", "judged_by", "judged_at")
_BATCH = 500


def latest_verdicts(memory_ids: Collection[UUID]) -> dict[UUID, tuple[TriageVerdict, Transition]]:
    """The verdict is the latest decision by a person that has not been undone."""
    ids, found = list(memory_ids), {}
    for start in range(0, len(ids), _BATCH):
        steps = Transition.objects.filter(memory__in=ids[start : start + _BATCH], cancelled=False)
        for step in steps.exclude(from_status="").order_by("-pk"):
            by_person = _is_staff(step) or _is_customer(step)
            if by_person and step.memory_id not in found and (verdict := _verdict_of(step)):
                found[step.memory_id] = (verdict, step)
    return found


def update_verdicts(memory_ids: Collection[UUID]) -> None:
    ids = list(memory_ids)
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        verdicts, records = latest_verdicts(batch), list(TriageRecord.objects.filter(memory__in=batch))
        for record in records:
            _set_verdict(record, verdicts.get(record.memory_id))
        TriageRecord.objects.bulk_update(records, _FIELDS)


def _set_verdict(record: TriageRecord, latest: tuple[TriageVerdict, Transition] | None) -> None:
    record.verdict, record.judged_by_kind, record.judged_by_id, record.judged_at = "", "", None, None
    if latest:
        verdict, step = latest
        record.verdict, record.judged_at = verdict, step.at
        record.judged_by_kind = ActorKind.STAFF if _is_staff(step) else ActorKind.OWNER
        record.judged_by_id = int(step.actor_id) if _is_staff(step) else None


def _is_staff(step: Transition) -> bool:
    return step.actor_kind == ActorKind.STAFF


def _is_customer(step: Transition) -> bool:
    return step.actor_kind == ActorKind.OWNER or step.action in _RELAYED


def _verdict_of(step: Transition) -> TriageVerdict | None:
    if step.to_status in (Status.REJECTED, Status.RETRACTED):
        return TriageVerdict.REVERSED if step.from_status in LIVE_STATUSES else None
    if step.to_status == Status.ACTIVE:
        confirms = step.from_status == Status.CLAIMED or step.before.keys() & {"accepted_by", "confirmed_via"}
        is_restored = step.action == Action.MEMORY_RESTORE
        return TriageVerdict.UPHELD if confirms or is_restored else None
    if step.to_status == Status.SUPERSEDED and step.action in _REWRITES:
        written = Transition.objects.filter(operation=step.operation, from_status="")
        return TriageVerdict.REVERSED if written.exists() else None
    return None
