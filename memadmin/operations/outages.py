"""Tells a database that is away, locked or full from a fault in the code."""

import errno
import sqlite3

from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError

from memadmin.core.errors import Unavailable

RETRY_SECONDS = 5

_AWAY = "The database cannot be reached. Try again in a few seconds."
_LOCKED = "The database is locked by other work. Try again in a few seconds."
_FULL = "The disk is full, so nothing can be stored. Free some space, then try again."
_UNWRITABLE = "The database cannot be written. Check its disk and permissions, then try again."

_SQLITE = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _AWAY,
}
# By SQLSTATE, or else by its class.
_POSTGRESQL = {
    "53100": _FULL,
    "55P03": _LOCKED,
    "25006": _UNWRITABLE,
    "08": _AWAY,
    "40": _LOCKED,
    "53": _AWAY,
    "57": _AWAY,
    "58": _UNWRITABLE,
}


def as_outage(error: BaseException | None) -> Unavailable | None:
    """The 503 for this error, if waiting or an operator can cure it."""
    if isinstance(error, Unavailable):
        return error
    detail = _cause(error)
    return Unavailable(detail, retry_after=RETRY_SECONDS) if detail else None


def _cause(error: BaseException | None) -> str | None:
    if isinstance(error, OSError):
        return _FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if not isinstance(error, DatabaseError):
        return None
    if isinstance(error.__cause__, sqlite3.Error):
        return _SQLITE.get(getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF)
    if state := getattr(error.__cause__, "sqlstate", None):
        return _POSTGRESQL.get(state) or _POSTGRESQL.get(state[:2])
    return _AWAY if isinstance(error, OperationalError | InterfaceError) else None
