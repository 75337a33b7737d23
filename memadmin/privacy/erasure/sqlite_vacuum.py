"""Gets erased text out of SQLite's files, and then marks the erasures completed.

Deleting is not enough, even with `secure_delete`: the word index keeps dropped terms until it is merged,
a page that was rebalanced keeps stale copies of rows in its unused space, and the WAL keeps old pages.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from django.core.cache import cache
from django.core.files import locks
from django.db import DatabaseError, connection, transaction

from memadmin.access.actors import system_actor
from memadmin.core.actors import Actor
from memadmin.database.lines import sqlite_waiting
from memadmin.database.pacing import paced
from memadmin.models import Erasure, Stage
from memadmin.privacy.systems.notices import complete_unless_waiting
from memadmin.settings.data_folder import private_file

logger = logging.getLogger(__name__)

GATHER_SECONDS = 0.3
# Writers wait while the file is rewritten, so it rests this many times as long as it worked.
REST_FACTOR = 3
# Writers wait too while a checkpoint waits for the last short reads.
CHECKPOINT_WAIT_SECONDS = 0.05
CHECKPOINT_TRIES = 20
LONGEST_REST_SECONDS = 60
# In the cache, which every process sees: the erasures whose text is now only in the WAL and the pages that it replaces.
_REWRITTEN = "erasures-rewritten"


def vacuum_is_needed() -> bool:
    return connection.vendor == "sqlite"


def vacuum_and_complete(actor: Actor) -> bool:
    """Complete all pending erasures with one VACUUM. False while a long reader still holds the WAL."""
    if not _pending():
        return True
    if connection.in_atomic_block:
        return False  # The files cannot be rewritten until the erasure has committed.
    if not vacuum_is_needed():
        _complete(actor, _pending())
        return True
    with _one_process_at_a_time():
        # What is left of an earlier try needs only its checkpoint.
        if rewritten := _pending().intersection(cache.get(_REWRITTEN, ())):
            if not _empty_wal():
                return False
            _complete(actor, rewritten)
        if waiting := _pending():
            # While a reader holds the WAL, each rewrite would only add another copy of the database to it.
            if not _empty_wal():
                return False
            _rewrite()
            cache.set(_REWRITTEN, waiting, None)
            if not _empty_wal():
                return False
            _complete(actor, waiting)
    return True


def _pending() -> set[UUID]:
    return set(Erasure.objects.filter(stage=Stage.CLEARING).values_list("pk", flat=True))


@transaction.atomic
def _complete(actor: Actor, cleared: set[UUID]) -> None:
    for erasure in Erasure.objects.select_for_update().filter(pk__in=cleared, stage=Stage.CLEARING):
        complete_unless_waiting(actor, erasure, actor.now())


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    """Or a worker, the scheduler and a command would each rewrite the file for the same erasure."""
    with private_file(Path(f"{connection.settings_dict['NAME']}-vacuum.lock")).open("rb") as file:
        locks.lock(file, locks.LOCK_EX)
        yield


def _rewrite() -> None:
    statements = ("INSERT INTO memadmin_passage_fts (memadmin_passage_fts) VALUES ('optimize')", "VACUUM")
    with connection.cursor() as cursor:
        for statement, _ in zip(statements, paced(), strict=False):
            cursor.execute(statement)


def _empty_wal() -> bool:
    """A passive checkpoint blocks nobody. The one that does is tried only once no long reader is left."""
    with connection.cursor() as cursor, sqlite_waiting(CHECKPOINT_WAIT_SECONDS):
        wanted = None
        for attempt in range(CHECKPOINT_TRIES):
            time.sleep(0.1 if attempt else 0)
            busy, frames, moved = cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if busy:
                continue  # Another connection is checkpointing.
            if moved >= min(frames, wanted or frames):
                busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return True
            wanted = frames
        return False


class BackgroundVacuum:
    """One thread in a process, alive only while there is something to clear."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._wanted = False

    def wake(self) -> None:
        with self._lock:
            self._wanted = True
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="clear-erased", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """Wait for a running VACUUM and start no other. Pending erasures resume at the next start."""
        if thread := self._thread:
            self._stopping.set()
            thread.join()
            self._stopping.clear()

    def _run(self) -> None:
        rest = GATHER_SECONDS
        while not self._stopping.wait(rest):
            with self._lock:
                if not self._wanted:
                    self._thread = None
                    return
                self._wanted = False
            began = time.monotonic()
            if not self._try_once():
                self._wanted = True
            rest = min(max(GATHER_SECONDS, REST_FACTOR * (time.monotonic() - began)), LONGEST_REST_SECONDS)

    def _try_once(self) -> bool:
        try:
            return vacuum_and_complete(system_actor())
        except DatabaseError as error:
            logger.warning("Erased text is still in the database files (%s). Trying again.", error)
            return False
        finally:
            connection.close()


background = BackgroundVacuum()


def vacuum_now(actor: Actor) -> bool:
    """For a command, which ends before the background thread would begin."""
    background.stop()
    return vacuum_and_complete(actor)
