"""Reads that see one moment of the database, and keep nobody waiting."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import connections, transaction


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the same moment. It takes no lock, and the database refuses a write.

    Inside a transaction it reads what that transaction reads, so an action can check its preview under the lock.
    """
    db: Any = connections["default"]
    if db.in_atomic_block:
        yield
    elif db.vendor == "postgresql":
        with transaction.atomic():
            with db.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        with _deferred(db):
            yield


@contextmanager
def _deferred(db: Any) -> Iterator[None]:
    """Our other transactions on SQLite begin by taking its one write lock."""
    db.ensure_connection()
    with ExitStack() as stack:
        usual, db.transaction_mode = db.transaction_mode, "DEFERRED"
        try:
            stack.enter_context(transaction.atomic())
        finally:
            db.transaction_mode = usual
        db.connection.execute("PRAGMA query_only = ON")
        stack.callback(db.connection.execute, "PRAGMA query_only = OFF")
        yield
