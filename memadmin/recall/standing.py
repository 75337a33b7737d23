"""The claims and notes that go along with a recall or a context."""

from collections.abc import Sequence
from datetime import datetime

from memadmin.core import limits
from memadmin.models import sql
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner

_MOST_RIVALS = 50
_READABLE = "WHERE owner_id = %s AND NOT restricted AND (expires_at IS NULL OR expires_at > %s)"
_CLAIMED_FACTS = f"{_READABLE} AND status = 'claimed' AND kind = 'semantic' AND path = ''"
_ASKED_THEN_NEWEST = "ORDER BY asked_at IS NULL, written_at DESC, id DESC"


def rivals_of(owner: Owner, memories: Sequence[Memory], now: datetime) -> list[Memory]:
    """The claims that would replace one of these."""
    if not memories or not owner.claimed_count:
        return []
    chains, ids = [row.chain for row in memories], [row.pk for row in memories]
    slots = [row.slot for row in memories if row.slot]
    rivalry = (
        f"chain IN ({sql.marks(chains)}) OR replaces_id IN ({sql.marks(ids)}) OR slot IN ({sql.marks(slots)})"
    )
    tail = f"{_CLAIMED_FACTS} AND ({rivalry}) {_ASKED_THEN_NEWEST} LIMIT {_MOST_RIVALS}"
    return sql.select(Memory, tail, [owner.pk, now, *chains, *ids, *slots])


def open_claims(owner: Owner, now: datetime, limit: int) -> list[Memory]:
    if not owner.claimed_count:
        return []
    return sql.select(Memory, f"{_CLAIMED_FACTS} {_ASKED_THEN_NEWEST} LIMIT %s", [owner.pk, now, limit])


def task_notes(owner: Owner, task: str, now: datetime) -> list[Memory]:
    """The task's latest notes, oldest first."""
    tail = f"{_READABLE} AND status IN ('active', 'claimed') AND kind = 'working' AND task = %s"
    newest = sql.select(
        Memory, f"{tail} ORDER BY written_at DESC, id DESC LIMIT %s", [owner.pk, now, task, limits.LIST_ROWS]
    )
    return newest[::-1]
