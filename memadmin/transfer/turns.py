"""Lets others write during a long import.

SQLite has one write lock and no queue for it: a waiting writer looks again every 0.1 seconds, and would
hardly ever hit the instant between two batches.
"""

import time

from django.db import connection

_TURN_SECONDS = 1.5
_PAUSE_SECONDS = 0.12


class Turns:
    def __init__(self) -> None:
        self._began = time.monotonic()

    def give_way(self) -> None:
        """Call it between transactions."""
        is_due = time.monotonic() - self._began >= _TURN_SECONDS
        if is_due and connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(_PAUSE_SECONDS)
            self._began = time.monotonic()
