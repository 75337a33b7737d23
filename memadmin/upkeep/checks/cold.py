"""Memories to ask about: long unused, or about to expire."""

from datetime import datetime, timedelta

from memadmin.core.fixes import Edit, Op
from memadmin.models.upkeep import FindingKind
from memadmin.recall.log import last_used
from memadmin.upkeep.stock import Fault, Row, Stock

UNUSED = timedelta(days=180)
NOTICE = timedelta(days=14)
# A recall does not count as a change, so a cold memory is looked at again to see if it has warmed.
_LOOK_AGAIN = timedelta(days=1)


def cold(stock: Stock) -> tuple[list[Fault], datetime | None]:
    """The faults, and when time alone could next change them."""
    now = stock.now
    rows = [row for row in (*stock.facts, *stock.pages.values()) if not row.pinned]
    any_old = any(_confirmed(row) + UNUSED <= now for row in rows)
    used = last_used(stock.owner.pk) if any_old else {}
    faults, turns = [], []
    for row in rows:
        # A synced page is read from disk, which leaves no record; and nothing is recalled during a pause.
        can_go_unused = not row.path and not stock.owner.hidden_from_agents
        unused_at = (
            max(_confirmed(row), used.get(row.id, _confirmed(row))) + UNUSED if can_go_unused else None
        )
        expiring_at = _notice_starts(row)
        turns += [moment for moment in (unused_at, expiring_at) if moment and moment > now]
        if expiring_at and expiring_at <= now:
            faults.append(_ask(row, "expiring"))
        elif unused_at and unused_at <= now:
            faults.append(_ask(row, "unused"))
            turns.append(now + _LOOK_AGAIN)
    return faults, min(turns, default=None)


def _confirmed(row: Row) -> datetime:
    return row.confirmed_at or row.last_observed_at


def _notice_starts(row: Row) -> datetime | None:
    """None if its writer chose the date. A short-lived memory gets a quarter of its life."""
    if row.expires_at is None or row.fixed_expiry:
        return None
    return row.expires_at - min(NOTICE, (row.expires_at - _confirmed(row)) / 4)


def _ask(row: Row, why: str) -> Fault:
    identity = (row.id, _confirmed(row).timestamp())
    return Fault(FindingKind.COLD, identity, [row], {"why": why}, [Edit.of(Op.RENEW, row)])
