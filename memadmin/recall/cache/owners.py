"""The cache itself: one for the process, bounded by bytes. A thread drops what has been erased since it was read."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar
from uuid import UUID

from django.conf import settings
from django.core.signals import request_finished
from django.db import connections
from django.dispatch import receiver

from memadmin.core.judge import facts
from memadmin.core.text import spellings, terms
from memadmin.core.topics.classify import categories_of
from memadmin.models import Owner, sql

logger = logging.getLogger("memadmin.cache")

# Unless the settings say otherwise.
_MB, _MB_WITH_A_MODEL = 24, 100
SWEEP_SECONDS = 15.0
_IDLE_SECONDS = 15 * 60
# What an entry costs besides its data. It also limits how many owners a sweep asks about.
_ENTRY_BYTES = 12 * 2**10


class Cached(Protocol):
    @property
    def generation(self) -> UUID | None: ...
    @property
    def nbytes(self) -> int: ...


C = TypeVar("C", bound=Cached)


@dataclass(slots=True)
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    arguments: tuple[Hashable, ...] = ()
    nbytes: int = 0
    used_at: float = 0


# By owner and kind, the least recently used first.
_entries: OrderedDict[tuple[UUID, object], _Entry] = OrderedDict()
_lock = threading.Lock()
_nbytes = 0
_sweeper: threading.Thread | None = None
_is_sweep_due = False


@contextmanager
def borrow(owner: Owner, kind: Callable[..., C], *arguments: Hashable) -> Iterator[C]:
    """The owner's `kind(*arguments)`, which may be new or behind. One thread has it at a time, so one fills it."""
    key = owner.pk, kind
    with _lock:
        entry = _entries[key] = _entries.get(key) or _Entry()
        _entries.move_to_end(key)
    with entry.lock:
        if entry.value is None or entry.arguments != arguments:
            entry.value, entry.arguments = kind(*arguments), arguments
        try:
            yield entry.value
        except BaseException:
            entry.value = None  # It may be half updated.
            raise
        finally:
            _account(key, entry)


def _account(key: tuple[UUID, object], entry: _Entry) -> None:
    global _nbytes
    nbytes = _ENTRY_BYTES + (entry.value.nbytes if entry.value else 0)
    with _lock:
        if _entries.get(key) is not entry:
            return
        _nbytes += nbytes - entry.nbytes
        entry.nbytes, entry.used_at = nbytes, time.monotonic()
        _evict(key[0], 0)
    sweep_later()


@receiver(request_finished)
def sweep_later(**_signal: object) -> None:
    """Call after reading or writing texts: this process may hold no owner, and must still forget them."""
    global _is_sweep_due, _sweeper
    with _lock:
        _is_sweep_due = True
        if _sweeper is None or not _sweeper.is_alive():
            _sweeper = threading.Thread(target=_keep_sweeping, name="cache-sweeper", daemon=True)
            _sweeper.start()


def make_room(owner: Owner, nbytes: int) -> None:
    with _lock:
        _evict(owner.pk, nbytes)


def _evict(in_use: UUID, room: int) -> None:
    """The owner in use stays, however large: they would only be read again. So do those who wait to be read."""
    megabytes = settings.CACHE_MB or (_MB_WITH_A_MODEL if settings.EMBEDDING_MODEL else _MB)
    while _nbytes + room > megabytes * 2**20:
        if not (oldest := next((k for k, each in _entries.items() if k[0] != in_use and each.nbytes), None)):
            return
        _drop(oldest)


def _drop(key: tuple[UUID, object]) -> None:
    global _nbytes
    _nbytes -= _entries.pop(key).nbytes


def held_bytes() -> dict[UUID, int]:
    """By owner."""
    held: dict[UUID, int] = {}
    with _lock:
        for (pk, _), entry in _entries.items():
            held[pk] = held.get(pk, 0) + entry.nbytes
    return held


def clear() -> None:
    with _lock:
        for key in list(_entries):
            _drop(key)


def sweep() -> None:
    """Drop the owners who are gone, merged away or idle, and those of whom something was erased."""
    # The judge, triage and search keep recent texts and words without knowing whose they are.
    facts.clear_caches()
    terms.clear_caches()
    spellings.compact.cache_clear()
    categories_of.cache_clear()
    with _lock:
        # The others are still being read, and are checked next time.
        held = {key: entry for key, entry in _entries.items() if entry.nbytes}
    if not held:
        return
    among, values = sql.one_of("id", {pk for pk, _ in held})
    statement = f"SELECT id, generation FROM memadmin_owner WHERE {among} AND merged_into_id IS NULL"
    stored = sql.rows(statement, values, same_plan=False)
    current = {(sql.as_uuid(pk), generation and sql.as_uuid(generation)) for pk, generation in stored}
    with _lock:
        for key, entry in held.items():
            value, is_idle = entry.value, time.monotonic() - entry.used_at > _IDLE_SECONDS
            if (is_idle or not value or (key[0], value.generation) not in current) and key in _entries:
                _drop(key)


def _keep_sweeping() -> None:
    global _is_sweep_due, _sweeper
    while True:
        time.sleep(SWEEP_SECONDS)
        _is_sweep_due = False
        try:
            sweep()
        except Exception as error:  # Whatever the reason, an erasure may have gone unseen.
            logger.warning("The cache was emptied, since it could not be checked: %s", type(error).__name__)
            clear()
        finally:
            connections.close_all()
        with _lock:
            if not (_entries or _is_sweep_due):
                _sweeper = None
                return
