"""Brings the database's tables up to this version, one process at a time."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.core.management import CommandError, call_command
from django.db import connection, connections
from django.db.backends.utils import CursorWrapper
from django.db.migrations.executor import MigrationExecutor

_ADVISORY_LOCK = int.from_bytes(b"memadmin")
_RETRY_SECONDS = 0.1


def prepare_database(*, migrate_postgresql: bool = False) -> None:
    """A shared PostgreSQL changes only when the operator means it to: on `serve` and `migrate`."""
    if is_current():
        return
    if connection.vendor != "sqlite" and not migrate_postgresql:
        raise CommandError("The database's tables are missing or out of date. Run `memadmin migrate` first.")
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def is_current() -> bool:
    with migration_lock():
        executor = MigrationExecutor(connection)
    loader = executor.loader
    known = set(loader.disk_migrations)
    known.update(key for migration in loader.disk_migrations.values() for key in migration.replaces)
    if any(key[0] == "memadmin" and key not in known for key in loader.applied_migrations):
        raise CommandError("The database was made by a newer version of memadmin. Upgrade this one.")
    return not executor.migration_plan(loader.graph.leaf_nodes())


@contextmanager
def file_lock(path: object) -> Iterator[None]:
    """An empty SQLite database serves as a lock that works on every platform."""
    with closing(sqlite3.connect(str(path), timeout=3600, isolation_level=None)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def migration_lock() -> Iterator[None]:
    """Either lock is released by the system if the process dies."""
    if connection.vendor == "sqlite":
        with file_lock(f"{connection.settings_dict['NAME']}-migrating"):
            yield
        return
    # A transaction holds the lock, since behind a pooler a session is not ours. It has a connection to itself,
    # so that each migration still commits on its own.
    holder = connections.create_connection(connection.alias)
    with closing(holder), holder.cursor() as cursor:
        while not _try_lock(cursor):
            time.sleep(_RETRY_SECONDS)
        with connection.waiting_for_locks():  # type: ignore[attr-defined]
            yield
        cursor.execute("ROLLBACK")


def _try_lock(cursor: CursorWrapper) -> bool:
    """A statement that waited for the lock would hold a snapshot, for which CREATE INDEX CONCURRENTLY waits."""
    cursor.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
    cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
    [(is_ours,)] = cursor.fetchall()
    if not is_ours:
        cursor.execute("ROLLBACK")
    return is_ours
