"""Brings the database level with the erasure ledger, and refuses to go on when that cannot be done."""

import time
from dataclasses import dataclass

from django.db import connection, transaction

from memadmin.access.actors import system_actor
from memadmin.core.actors import Actor
from memadmin.models.privacy import LedgerPlace
from memadmin.privacy import clearing, ledger_file
from memadmin.privacy.keyed import key_check
from memadmin.privacy.replay import catch_up

# How long a database that was swapped under a running server can go unnoticed.
RECHECK_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class _Seen:
    size: int
    until: float


_seen: _Seen | None = None


def start(actor: Actor | None = None) -> None:
    """Finish what was interrupted. Raises Unavailable on a short ledger or another key."""
    catch_up()
    if not clearing.clear_files(actor or system_actor()):
        transaction.on_commit(clearing.background.wake)


def check() -> None:
    """Run before every request. Nearly always it costs one `stat`."""
    global _seen
    size, now = ledger_file.size(), time.monotonic()
    if _seen is not None and _seen.size == size and now < _seen.until:
        return
    _seen = None
    if _read_place() != (size, key_check()):
        catch_up()
    _seen = _Seen(size, now + RECHECK_SECONDS)


def forget() -> None:
    """Make the next check look at the database again."""
    global _seen
    _seen = None


def _read_place() -> tuple[int, str]:
    # Past Django's query log, so that the queries of a request do not depend on the clock.
    with connection.wrap_database_errors:
        connection.close_if_health_check_failed()
        connection.ensure_connection()
        cursor = connection.create_cursor()
        try:
            cursor.execute(f"SELECT size, key_check FROM {LedgerPlace._meta.db_table}")
            row = cursor.fetchone()
        finally:
            cursor.close()
    return (row[0], row[1]) if row else (0, key_check())
