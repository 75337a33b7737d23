"""Gaps between the transactions of long work, so that other writers get their turn."""

import time
from collections.abc import Iterator

from django.db import connection

# A writer that waits for SQLite's lock sleeps between tries: no longer than it has waited so far, nor than this.
_LONGEST_SLEEP_SECONDS = 0.1
_MARGIN_SECONDS = 0.005


def gap_after(held: float) -> float:
    """How long SQLite's lock must be free, after it was held for so many seconds, until every waiter has tried."""
    return min(held, _LONGEST_SLEEP_SECONDS) + _MARGIN_SECONDS


def paced() -> Iterator[None]:
    """An endless loop with one transaction a round. On SQLite it pauses between them until every waiter has tried."""
    while True:
        began = time.monotonic()
        yield
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(gap_after(time.monotonic() - began))
