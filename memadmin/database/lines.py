"""Lends a worker's few connections to its many threads, and makes writers wait in line without one.

A writer that waited in the database would keep its connection, and eight of them would stop the whole worker.
Only requests borrow: a command or a job keeps its own connection, and waits in the database.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any
from weakref import WeakValueDictionary

from django.conf import settings
from django.db import OperationalError, connections, transaction

CONNECTIONS = 8
# How many of them may be in a write transaction, or waiting for one. SQLite has only one lock to wait for.
WRITERS = {"postgresql": 6, "sqlite": 4}
MOST_WAITING = 200
THREADS = MOST_WAITING + 56


class StillLocked(OperationalError):
    """The line did not move in time, or too many are waiting already."""


class _Line:
    """A semaphore that serves in order of arrival."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: deque[threading.Event] = deque()
        self._mutex = threading.Lock()
        self.moved_at = 0.0

    def try_enter(self) -> bool:
        with self._mutex:
            is_free = self._free > 0
            self._free -= is_free
        return is_free

    def join(self, *, at_front: bool = False) -> threading.Event:
        """The event is set once the caller has a place."""
        called = threading.Event()
        with self._mutex:
            if self._free:
                self._free -= 1
                called.set()
            else:
                self._waiting.insert(0 if at_front else len(self._waiting), called)
        return called

    def give_up(self, called: threading.Event) -> bool:
        """False if the place has come just now."""
        with self._mutex:
            if not called.is_set():
                self._waiting.remove(called)
            return not called.is_set()

    def leave(self) -> None:
        with self._mutex:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1


class _Borrower(threading.local):
    has_borrowed = False


_thread = _Borrower()
_borrowers, _idle = _Line(CONNECTIONS), list[Any]()
_writers = {vendor: _Line(places) for vendor, places in WRITERS.items()}
_lines, _making_a_line = WeakValueDictionary[Hashable, _Line](), threading.Lock()
_waiting_room = threading.Semaphore(MOST_WAITING)


@contextmanager
def borrowed_connection() -> Iterator[None]:
    """Around a request. A thread that has a connection of its own keeps it."""
    if _thread.has_borrowed or any(db.connection for db in connections.all(initialized_only=True)):
        yield
        return
    _borrow(at_front=False)
    try:
        yield
    finally:
        _give_back()


def _borrow(*, at_front: bool) -> None:
    if not _borrowers.try_enter():
        _borrowers.join(at_front=at_front).wait()
    try:
        db = _idle.pop()
    except IndexError:
        db = connections.create_connection("default")
        db.inc_thread_sharing()
    connections["default"], _thread.has_borrowed = db, True


def _give_back() -> None:
    _idle.append(connections["default"])
    del connections["default"]
    _thread.has_borrowed = False
    _borrowers.leave()


@contextmanager
def write_transaction(owner: Hashable) -> Iterator[None]:
    """`transaction.atomic` for a block that locks this owner, named by the host's id.

    The thread may come back from waiting with another connection, so it must have no cursor open.
    """
    db = connections["default"]
    with ExitStack() as stack:
        # Inside a transaction it may hold the very lock that those ahead in the line wait for.
        if _thread.has_borrowed and not db.in_atomic_block:
            arrived = time.monotonic()
            lines = (_line_for(owner), _writers[db.vendor])
            for line in lines:
                stack.enter_context(_place_in(line))
            last_progress = max(arrived, *(line.moved_at for line in lines))
            stack.enter_context(_less_patient(time.monotonic() - last_progress))
        with transaction.atomic():
            yield


def one_at_a_time(work: Hashable) -> AbstractContextManager[None]:
    """For a long read that is asked for many times at once, which would otherwise take every connection."""
    can_wait = _thread.has_borrowed and not connections["default"].in_atomic_block
    return _place_in(_line_for(work)) if can_wait else nullcontext()


def _line_for(key: Hashable) -> _Line:
    with _making_a_line:
        return _lines.setdefault(key, _Line(1))


@contextmanager
def _place_in(line: _Line) -> Iterator[None]:
    if not line.try_enter():
        _wait_in(line)
    is_stuck = False
    try:
        yield
    except OperationalError:
        is_stuck = True
        raise
    finally:
        if not is_stuck:
            line.moved_at = time.monotonic()
        line.leave()


def _wait_in(line: _Line) -> None:
    """For as long as the line keeps moving."""
    if not _waiting_room.acquire(blocking=False):
        raise StillLocked(f"{MOST_WAITING} requests are waiting already.")
    called, arrived = line.join(), time.monotonic()
    _give_back()
    try:
        while not called.wait(_seconds_left(line, arrived)):
            if _seconds_left(line, arrived) <= 0 and line.give_up(called):
                raise StillLocked("The requests ahead of this one have not finished.")
    finally:
        _waiting_room.release()
        _borrow(at_front=True)
        connections["default"].close_if_unusable_or_obsolete()


def _seconds_left(line: _Line, arrived: float) -> float:
    return float(max(arrived, line.moved_at) + settings.DATABASE_TIMEOUT - time.monotonic())


@contextmanager
def _less_patient(waited: float) -> Iterator[None]:
    """The time in a line that stood still counts towards the limit on waiting for the lock itself."""
    if waited < 1:
        yield
        return
    db: Any = connections["default"]
    seconds = max(1, math.ceil(settings.DATABASE_TIMEOUT - waited))
    with db.waiting_for_locks(seconds) if db.vendor == "postgresql" else sqlite_waiting(seconds):
        yield


@contextmanager
def sqlite_waiting(seconds: float) -> Iterator[None]:
    """Inside, SQLite waits this long for a lock."""
    with connections["default"].cursor() as cursor:
        [usual] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
