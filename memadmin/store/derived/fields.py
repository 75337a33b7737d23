"""The fields of a memory that follow from its other fields."""

from datetime import datetime

from memadmin.core import budget, hashes, values
from memadmin.core.enums import LIVE_STATUSES, Kind, Mode, Status
from memadmin.core.policy import Policy
from memadmin.models import Memory
from memadmin.store.write import ahead

TEXT_DERIVED_FIELDS = ("slot", "shared_slot", "digest", "index_line", "line_bytes", "line_utf16")


def derive_from_text(memory: Memory) -> None:
    slot = hashes.slot(memory.kind, subject=memory.subject, path=memory.path, task=memory.task)
    memory.digest = hashes.digest(memory.text, subject=memory.subject, path=memory.path)
    if memory.key:
        slot, memory.digest = hashes.keyed(memory.key, memory.text, memory.metadata.get(values.FIELD))
    memory.slot, memory.shared_slot = (slot, "") if memory.mode == Mode.REPLACE else ("", slot)
    if memory.kind == Kind.SEMANTIC:
        line = (
            ahead.call(budget.page_line, memory.path, memory.text)
            if memory.is_page
            else budget.fact_line(memory.subject, memory.text, outdated=memory.outdated_by_id is not None)
        )
        memory.index_line = line
        memory.line_bytes = budget.line_cost(line, "bytes")
        memory.line_utf16 = budget.line_cost(line, "utf16")


def waits_for_staff(memory: Memory) -> bool:
    if memory.restricted and memory.status in LIVE_STATUSES:
        return True
    is_claim = memory.status == Status.CLAIMED and memory.kind == Kind.SEMANTIC
    return is_claim and memory.asked_at is None and not memory.set_aside


def expiry_for(
    memory: Memory, policy: Policy, status: str, since: datetime, fixed: datetime | None
) -> datetime | None:
    """When a row expires if it has `status` from `since`. A writer's date cannot prolong a claim."""
    by_policy = policy.expiry(memory.kind, status, is_page=memory.is_page, since=since)
    if fixed is None:
        return by_policy
    return min(fixed, by_policy) if status == Status.CLAIMED and by_policy else fixed
