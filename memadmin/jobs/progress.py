"""What long work is written against. It runs the same way for a caller who waits, and as a job."""

import time
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import transaction

from memadmin.database.pacing import paced

T = TypeVar("T")
S = TypeVar("S", bound=Sized)

# A change to more memories than this is left to a job.
ROWS_AT_ONCE = 300
# An owner's changes are never divided more finely than this, so most owners are changed whole or not at all.
SLICE_ROWS = 50
# Locking an owner and recording the change costs about as much as changing this many rows.
OWNER_COST = 6
_STEP_SECONDS = 0.04
_FIRST_STEP_SIZE = 200
# Below this a step's fixed cost dominates, and a smaller one would be no shorter.
_LEAST_STEP_SIZE = 70


class Stopped(Exception):
    """The job was cancelled, or is no longer this process's to run. The step at hand is rolled back."""


class Progress:
    """This one is for a caller who waits, so it stores nothing and never stops."""

    is_job = False

    def __init__(self) -> None:
        # What has been done so far, as JSON. Ids, numbers and our own words only: erasure does not reach it.
        self.state: dict[str, Any] = {}
        self.stage, self.done, self.total = "", 0, 0
        self._pace, self._last_step_seconds = paced(), 0.0

    def begin(self, stage: str, total: int = 0, done: int = 0) -> None:
        self.stage, self.done, self.total = stage, done, total
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self.done += count

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """A job that is resumed gets what this gave the first time."""
        return compute()

    def checkpoint(self) -> None:
        """Save `state`, inside the transaction whose changes it describes."""

    @contextmanager
    def step(self) -> Iterator[None]:
        """One short transaction, which ends with a checkpoint."""
        next(self._pace)
        with transaction.atomic():
            began = time.monotonic()
            yield
            self.checkpoint()
        self._last_step_seconds = time.monotonic() - began

    def in_steps(self, items: Sequence[S], apply: Callable[[Sequence[S]], None]) -> None:
        """Give each step as many of the items as the last one's speed allows. An item's cost is its length."""
        start, room = 0, float(_FIRST_STEP_SIZE)
        while start < len(items):
            end, size = start + 1, len(items[start])
            while end < len(items) and size + len(items[end]) <= room:
                end, size = end + 1, size + len(items[end])
            with self.step():
                apply(items[start:end])
            possible = size * _STEP_SECONDS / max(self._last_step_seconds, 0.001)
            start, room = end, max(_LEAST_STEP_SIZE, min(2 * room, possible))
