"""Lets others write during an import on SQLite, whose one write lock is given to whoever asks at the right moment."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from memadmin.database.pacing import gap_after
from memadmin.models import sql

# Once somebody else has written, every gap is long enough for each waiter, for this long.
_BUSY_SECONDS = 30
# Until then the gaps are those that preparing a batch leaves, and a sure one this often.
_UNBROKEN_SECONDS = 1.5


class WriteThrottle:
    def __init__(self) -> None:
        self._data_version: int | None = None
        self._others_wrote = -inf
        # When the lock was first taken since the last sure gap, and last released.
        self._began = self._released = time.monotonic()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Goes around one transaction."""
        db = sql.database()
        if db.vendor != "sqlite" or db.in_atomic_block:
            yield
            return
        [(version,)], now = sql.rows("PRAGMA data_version"), time.monotonic()
        if self._data_version not in (None, version):
            self._others_wrote = now
        self._data_version, held = version, self._released - self._began
        if now - self._others_wrote < _BUSY_SECONDS or held >= _UNBROKEN_SECONDS:
            time.sleep(max(0, self._released + gap_after(held) - now))
            self._began = time.monotonic()
        try:
            yield
        finally:
            self._released = time.monotonic()
