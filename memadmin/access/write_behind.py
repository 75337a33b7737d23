"""Stores what a read has to record after its reply, in batches, so that no read waits for the write lock."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections, connection

T = TypeVar("T")
logger = logging.getLogger(__name__)

# The least time between two rounds. After a quiet spell, the first starts at once.
PAUSE_SECONDS = 0.25
# What one queue holds while the database cannot be written. Past it, the newest are lost.
MOST_BYTES = 16 * 2**20
_BATCH = 200

_queues: list["WriteBehind[Any]"] = []
_has_work = threading.Event()
_starting = threading.Lock()
_writer: threading.Thread | None = None


class WriteBehind(Generic[T]):
    """`store` writes a batch, all or nothing, and may return the items that have to wait.

    Outside a server, or inside a transaction, an item is stored at once.
    """

    def __init__(
        self, store: Callable[[list[T]], Iterable[T] | None], size: Callable[[T], int] = lambda _: 200
    ) -> None:
        self._store, self._size = store, size
        self._items: list[T] = []
        self._bytes = self._lost = 0
        self._adding, self._storing = threading.Lock(), threading.Lock()
        _queues.append(self)

    def add(self, item: T) -> None:
        if not is_deferred():
            self._store([item])
            return
        with self._adding:
            if self._bytes < MOST_BYTES:
                self._items.append(item)
                self._bytes += self._size(item)
            else:
                self._lost += 1
        _has_work.set()

    def pending(self) -> list[T]:
        """What is not stored yet, or only just."""
        with self._adding:
            return list(self._items)

    def flush(self) -> None:
        with self._storing:
            todo, kept = self.pending(), 0
            for start in range(0, len(todo), _BATCH):
                batch = todo[start : start + _BATCH]
                waiting = self._store_batch(batch)
                with self._adding:
                    self._items[kept : kept + len(batch)] = waiting
                    self._bytes += sum(map(self._size, waiting)) - sum(map(self._size, batch))
                kept += len(waiting)
            if kept:
                _has_work.set()
            with self._adding:
                lost, self._lost = self._lost, 0
            if lost:
                logger.error("Reads were not recorded: too many waited", extra={"fields": {"count": lost}})

    def _store_batch(self, batch: list[T]) -> list[T]:
        try:
            return list(self._store(batch) or ())
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            # One bad item must neither take the others with it, nor be tried for ever.
            if len(batch) > 1:
                return [left for item in batch for left in self._store_batch([item])]
            logger.exception("A read could not be recorded")
            return []


def is_deferred() -> bool:
    return _writer is not None and not connection.in_atomic_block


def start() -> None:
    """Called for each request, since a server may have forked after loading the application."""
    global _writer
    if _writer is not None and _writer.is_alive():
        return
    with _starting:
        if _writer is None or not _writer.is_alive():
            thread = threading.Thread(target=_write_forever, name="write-behind", daemon=True)
            thread.start()
            _writer = thread
            atexit.register(_write_round)


def _write_forever() -> None:
    was_working = True
    while _has_work.wait():
        _has_work.clear()
        is_working = _write_round()
        if was_working and not is_working:
            logger.warning("Reads cannot be recorded for now. They are kept in memory until they can")
        was_working = is_working
        time.sleep(PAUSE_SECONDS)


def _write_round() -> bool:
    try:
        close_old_connections()
        for queue in _queues:
            queue.flush()
    except (OperationalError, InterfaceError):
        _has_work.set()
        return False
    return True
