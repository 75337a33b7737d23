"""Gets erased text out of SQLite's files, and then marks the erasures completed.

Deleting is not enough, even with `secure_delete`: the word index keeps dropped terms until it is merged,
a page that was rebalanced keeps stale copies of rows in its unused space, and the WAL keeps old pages.
"""

import logging
import threading
import time

from django.db import DatabaseError, connection, transaction

from memadmin.access.actors import system_actor
from memadmin.core.actors import Actor
from memadmin.models import Erasure, Stage
from memadmin.privacy.systems.notices import complete_unless_waiting

logger = logging.getLogger(__name__)

GATHER_SECONDS = 0.3
# Writers wait while the file is rewritten, so it rests this many times as long as it worked.
REST_FACTOR = 3
CHECKPOINT_WAIT_MS = 250
CHECKPOINT_TRIES = 8
LONGEST_REST_SECONDS = 60


def vacuum_is_needed() -> bool:
    return connection.vendor == "sqlite"


def vacuum_and_complete(actor: Actor) -> bool:
    """Complete all pending erasures with one VACUUM. False while a long reader still holds the WAL."""
    waiting = list(Erasure.objects.filter(stage=Stage.CLEARING).values_list("pk", flat=True))
    if not waiting:
        return True
    if connection.in_atomic_block:
        return False  # The files cannot be rewritten until the erasure has committed.
    if vacuum_is_needed() and not vacuum():
        return False
    with transaction.atomic():
        for erasure in Erasure.objects.select_for_update().filter(pk__in=waiting, stage=Stage.CLEARING):
            complete_unless_waiting(actor, erasure, actor.now())
    return True


def vacuum() -> bool:
    # While a reader holds the WAL, each rewrite would only add another copy of the database to it.
    if not _empty_wal():
        return False
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO memadmin_passage_fts (memadmin_passage_fts) VALUES ('optimize')")
        cursor.execute("VACUUM")
    return _empty_wal()


def _empty_wal() -> bool:
    with connection.cursor() as cursor:
        # Writers queue behind a checkpoint that waits for readers, so it waits briefly and tries again.
        [usual_wait] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_WAIT_MS}")
        try:
            for _ in range(CHECKPOINT_TRIES):
                busy, _frames, _moved = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return True
                time.sleep(0.1)
            return False
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_wait}")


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
