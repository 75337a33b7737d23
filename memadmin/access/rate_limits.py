"""Rate limits that every process shares, without a database write for each request.

A window opens at its first use. A process takes a hundredth of the allowance at a time and spends it from
memory, so a limit is never exceeded, and one under 200 is exact.
"""

import math
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memadmin.core.errors import RateLimited
from memadmin.models import ApiKey, PersonalToken, RateWindow

_SHARES = 100
_LAST_USE_PRECISION = timedelta(minutes=1)


@dataclass(slots=True)
class _Share:
    left: int
    ends_at: datetime


_shares: dict[tuple[str, int], _Share] = {}
_lock = threading.Lock()


def check_key_rate_limit(key: ApiKey | PersonalToken) -> None:
    """Count one request, and update the key's `last_used_at` at most once a minute."""
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at >= _LAST_USE_PRECISION:
        type(key).objects.filter(pk=key.pk).update(last_used_at=now)
        key.last_used_at = now
    if settings.RATE_LIMIT:
        consume(f"key:{key.pk}", settings.RATE_LIMIT, 60)


def consume(name: str, limit: int, per_seconds: int) -> None:
    """Count one use, or raise RateLimited with `retry_after`. Only a keyed hash of `name` is stored.

    Call it outside the transaction of the work: a rollback would give the use back.
    """
    now = timezone.now()
    with _lock:
        share = _shares.get((name, limit))
        if share and share.left and now < share.ends_at:
            share.left -= 1
            return
    taken = _take_share(name, limit, per_seconds, now)
    taken.left -= 1
    if taken.left:
        _cache_share((name, limit), taken, now)


def _cache_share(cache_key: tuple[str, int], taken: _Share, now: datetime) -> None:
    with _lock:
        for spent in [held for held, share in _shares.items() if share.ends_at <= now]:
            del _shares[spent]
        # Another thread may have taken a share in the meantime.
        _shares.setdefault(cache_key, _Share(0, taken.ends_at)).left += taken.left


def _take_share(name: str, limit: int, per_seconds: int, now: datetime) -> _Share:
    encoded = name.encode(errors="replace")
    hashed = salted_hmac("rate-limit", encoded, settings.FINGERPRINT_KEY, algorithm="sha256").hexdigest()
    # Read first, so that a caller who is over the limit never takes the write lock.
    window = RateWindow.objects.filter(name=hashed, ends_at__gt=now, used__gte=limit).first()
    if window is None:
        with transaction.atomic():
            windows = RateWindow.objects.select_for_update()
            window, _ = windows.get_or_create(name=hashed, defaults={"ends_at": now})
            if window.ends_at <= now:
                window.ends_at, window.used = now + timedelta(seconds=per_seconds), 0
            size = min(max(1, limit // _SHARES), limit - window.used)
            if size > 0:
                window.used += size
                window.save(force_update=True)
                return _Share(size, window.ends_at)
    wait = max(1, math.ceil((window.ends_at - now).total_seconds()))
    raise RateLimited(
        f"The limit of {limit:,} requests in {per_seconds:,} seconds is used up. Wait {wait} seconds.",
        retry_after=wait,
    )
