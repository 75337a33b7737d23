"""Django's PostgreSQL backend, with a limit on waiting for locks, and safe behind a pooler such as PgBouncer.

A pooler may run each transaction in another session. So behind one, nothing is left in the session: no setting,
prepared statement or open cursor.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper

# Only the plain SQL of the write path is prepared; the ORM binds its parameters in the client.
_PREPARE_AFTER_RUNS = 2


class DatabaseWrapper(base.DatabaseWrapper):
    is_pooled = False
    _asked_at = -math.inf

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lock_seconds: int = self.settings_dict["LOCK_TIMEOUT"]

    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.wrap_database_errors:
            # A pooler greets its client with a process id of its own making.
            [(process_id,)] = self.connection.execute("SELECT pg_backend_pid()")
        self.is_pooled = process_id != self.connection.info.backend_pid
        if not self.is_pooled:
            self._set_lock_timeout("SESSION")
            options = self.settings_dict["OPTIONS"]
            self.connection.prepare_threshold = options.get("prepare_threshold", _PREPARE_AFTER_RUNS)

    def _set_autocommit(self, autocommit: bool) -> None:
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if self.is_pooled and not autocommit:
            try:
                self._set_lock_timeout("LOCAL")
            except BaseException:
                # Django does not know yet that a transaction began, so it would never end it.
                self.close()
                raise

    def is_usable(self) -> bool:
        """It runs before each request. Asking once a second is enough, as a server that stops hangs up."""
        if self.connection is None or self.errors_occurred or time.monotonic() > self._asked_at + 1:
            self._asked_at = time.monotonic()
            return super().is_usable()
        try:
            # First its reason, if it gave one, and then the end of the stream.
            self.connection.pgconn.consume_input()
            self.connection.pgconn.consume_input()
        except psycopg.Error:
            return False
        return True

    def chunked_cursor(self) -> CursorWrapper:
        """A cursor on the server would outlive its statement, so behind a pooler it needs a transaction."""
        self.ensure_connection()
        return self.cursor() if self.is_pooled and self.get_autocommit() else super().chunked_cursor()

    @contextmanager
    def waiting_for_locks(self, seconds: int = 0) -> Iterator[None]:
        """Changes the limit for the transactions that begin inside. 0 lifts it."""
        self._change_lock_timeout(seconds)
        try:
            yield
        finally:
            self._change_lock_timeout(self.settings_dict["LOCK_TIMEOUT"])

    def _change_lock_timeout(self, seconds: int) -> None:
        self._lock_seconds = seconds
        if self.connection is not None and not self.connection.closed and not self.is_pooled:
            self._set_lock_timeout("SESSION")

    def _set_lock_timeout(self, scope: str) -> None:
        # A limit that DATABASE_URL passes to the server wins over ours.
        if self._lock_seconds and "lock_timeout" in self.settings_dict["OPTIONS"].get("options", ""):
            value = "DEFAULT"
        else:
            value = f"'{self._lock_seconds:d}s'"
        with self.wrap_database_errors:
            self.connection.execute(f"SET {scope} lock_timeout = {value}")
