"""Rate limits that every process shares, without a database write for each request.

A window opens at its first use. A process takes a hundredth of the allowance at a time and spends it from
memory, so a limit is never exceeded, and one under 200 is exact. The exception is a key while the database is
locked or full: its reads must go on, so each process counts by itself, and adds its count afterwards.
"""

import math
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from django.conf import settings
from django.db import OperationalError, connection
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memadmin.access.write_behind import WriteBehind
from memadmin.core.errors import RateLimited
from memadmin.database.lines import sqlite_waiting
from memadmin.models import ApiKey, PersonalToken, RateWindow, sql

_SHARES = 100
_LAST_USE_PRECISION = timedelta(minutes=1)
_TAKE = (
    "INSERT INTO memadmin_ratewindow AS w (name, ends_at, used) VALUES (%s, %s, %s) ON CONFLICT (name) DO UPDATE "
    "SET used = excluded.used + CASE WHEN w.ends_at > %s THEN w.used ELSE 0 END, "
    "ends_at = CASE WHEN w.ends_at > %s THEN w.ends_at ELSE excluded.ends_at END RETURNING used"
)
K = TypeVar("K")


@dataclass(slots=True)
class _Share:
    left: int
    ends_at: datetime


_shares: dict[tuple[str, int], _Share] = {}
# What was spent while the database could not be written.
_debts: dict[str, _Share] = {}
_lock = threading.Lock()


def check_key_rate_limit(key: ApiKey | PersonalToken) -> None:
    """Count one request, and update the key's `last_used_at` at most once a minute."""
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at >= _LAST_USE_PRECISION:
        key.last_used_at = now
        _used_keys.add(key)
    if settings.RATE_LIMIT:
        consume(f"key:{key.pk}", settings.RATE_LIMIT, 60, may_wait=False)


def _stamp_keys(keys: list[ApiKey | PersonalToken]) -> None:
    for key in set(keys):
        type(key).objects.filter(pk=key.pk).update(last_used_at=key.last_used_at)


_used_keys = WriteBehind(_stamp_keys)


def consume(name: str, limit: int, per_seconds: int, *, may_wait: bool = True) -> None:
    """Count one use, or raise RateLimited with `retry_after`. Only a keyed hash of `name` is stored.

    Call it outside the transaction of the work: a rollback would give the use back.
    """
    now = timezone.now()
    with _lock:
        share = _shares.get((name, limit))
        if share and share.left and now < share.ends_at:
            share.left -= 1
            return
    taken = _take_share(name, limit, per_seconds, now, may_wait)
    if taken.left <= 0:
        wait = max(1, math.ceil((taken.ends_at - now).total_seconds()))
        raise RateLimited(
            f"The limit of {limit:,} requests in {per_seconds:,} seconds is used up. Wait {wait} seconds.",
            retry_after=wait,
        )
    taken.left -= 1
    if taken.left:
        _add(_shares, (name, limit), taken, now)


def _add(held: dict[K, _Share], key: K, share: _Share, now: datetime) -> None:
    with _lock:
        for spent in [other for other, old in held.items() if old.ends_at <= now]:
            del held[spent]
        # Another thread may have taken a share in the meantime.
        held.setdefault(key, _Share(0, share.ends_at)).left += share.left


def _take_share(name: str, limit: int, per_seconds: int, now: datetime, may_wait: bool) -> _Share:
    encoded = name.encode(errors="replace")
    hashed = salted_hmac("rate-limit", encoded, settings.FINGERPRINT_KEY, algorithm="sha256").hexdigest()
    most, fresh_end = max(1, limit // _SHARES), now + timedelta(seconds=per_seconds)
    # Read first, so that a caller who is over the limit never takes the write lock.
    window = sql.first(RateWindow, "WHERE name = %s AND ends_at > %s", [hashed, now])
    if window and window.used >= limit:
        return _Share(0, window.ends_at)
    with _lock:
        debt = _debts.pop(name, None)
    debt = debt if debt and now < debt.ends_at else _Share(0, window.ends_at if window else fresh_end)
    try:
        # PostgreSQL locks only the window's row, and only for this statement.
        with nullcontext() if may_wait or connection.vendor != "sqlite" else sqlite_waiting(0):
            [(used,)] = sql.rows(_TAKE, [hashed, debt.ends_at, debt.left + most, now, now])
        return _Share(min(most, limit - (used - most)), debt.ends_at)
    except OperationalError:
        if may_wait:
            raise
    size = max(0, min(most, limit - debt.left - (window.used if window else 0)))
    _add(_debts, name, _Share(debt.left + size, debt.ends_at), now)
    return _Share(size, debt.ends_at)
