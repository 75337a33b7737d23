"""Replays the erasures that the ledger has and the database lacks, and refuses to serve if it cannot."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from uuid import UUID

from django.db import OperationalError, connection, transaction

from memadmin.access.actors import system_actor
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.database.lines import sqlite_waiting, write_transaction
from memadmin.models import ErasureScope, LedgerPlace, Memory
from memadmin.privacy import receipts
from memadmin.privacy.erasure import shared_rules, sqlite_vacuum
from memadmin.privacy.erasure.delete import (
    delete_memories,
    delete_owner,
    fingerprint_owner,
    ledger_target_for_owner,
    plan_from_ledger,
)
from memadmin.privacy.keyed_hashes import key_check
from memadmin.privacy.ledger.file import (
    ACKNOWLEDGEMENT,
    SPLIT,
    Entry,
    ledger_size,
    lock_position,
    read_next_entry,
    verify_position,
)
from memadmin.privacy.merging.split_plan import replay_split, split_to_match
from memadmin.privacy.systems import notices
from memadmin.store import fingerprints
from memadmin.store.change import owner_transaction
from memadmin.store.fingerprints import Reason

# How long a database that was swapped under a running server can go unnoticed.
RECHECK_SECONDS = 1.0
_COMMIT_SECONDS = 5


@contextmanager
def ledger_transaction() -> Iterator[LedgerPlace]:
    """A transaction that locks the ledger row, after replaying any entries that the database lacks."""
    while True:
        with write_transaction(LedgerPlace):
            place = lock_position()
            verify_position(place)
            if ledger_size() == place.size:
                yield place
                return
        replay_missing_entries()


def replay_missing_entries() -> int:
    """Each in a transaction of its own. Returns how many erasures there were."""
    replayed = 0
    while True:
        with transaction.atomic():
            place = lock_position()
            verify_position(place)
            if (entry := read_next_entry(place)) is None:
                return replayed
            if entry.scope == ACKNOWLEDGEMENT:
                notices.restore_acknowledgement(system_actor(), entry)
                continue
            if entry.scope == SPLIT:
                replay_split(entry)
                continue
            _replay(entry)
        replayed += 1


def _replay(entry: Entry) -> None:
    """A hold is ignored: this was erased once, so any hold in a backup has been lifted since."""
    actor, erasure_id, target = system_actor(), UUID(entry.erasure), entry.target
    owners = split_to_match(entry.owner_pks)
    receipt = receipts.issue_receipt(entry, may_be_stored=True)
    record(actor, Action.ERASURE_REPLAY, owner=next(iter(owners), None), target=receipt, scope=entry.scope)
    if entry.scope == ErasureScope.RULE_LINE:
        shared_rules.remove_line(actor, UUID(target["playbook"]), target["line"])
    elif entry.scope == ErasureScope.OWNER:
        fingerprint_owner(target, entry.at)
        notices.restore_notices(entry, owners)
        for owner in owners:
            fingerprint_owner(ledger_target_for_owner(owner, target["stop_remembering"]), entry.at)
            delete_owner(owner, erasure_id)
    else:
        fingerprints.save_fingerprints(target["fingerprints"], Reason.ERASED, entry.at)
        # In a backup from before a merge, what one id said may be quoted under the other.
        erased = Memory.objects.filter(owner__in=owners, pk__in=target["memories"]).values_list(
            "owner", flat=True
        )
        for owner in sorted(owners, key=lambda each: each.pk not in erased):
            with owner_transaction(actor, owner, Action.MEMORY_ERASE) as change:
                plan = plan_from_ledger(change, target)
                if not receipt.notices.exists():
                    notices.restore_notices(entry, owners, plan)
                delete_memories(change, plan, erasure_id)
                change.note(receipt, replayed=True)
        if not owners:
            notices.restore_notices(entry, [])


@dataclass(frozen=True, slots=True)
class _LastCheck:
    size: int
    until: float


_last_check: _LastCheck | None = None


def replay_ledger(actor: Actor | None = None) -> None:
    """Finish what was interrupted. Raises Unavailable on a short ledger or another key."""
    replay_missing_entries()
    if not sqlite_vacuum.vacuum_and_complete(actor or system_actor()):
        transaction.on_commit(sqlite_vacuum.background.wake)


def require_replayed() -> None:
    """Run before every request. Nearly always it costs one `stat`."""
    global _last_check
    size, now, last = ledger_size(), time.monotonic(), _last_check
    if last is not None and last.size == size and now < last.until:
        return
    if (place := _read_place()) != (size, key_check()):
        was_level = last and place == (last.size, key_check()) and now < last.until + _COMMIT_SECONDS
        # An erasure has written its line and is committing. Nobody has been told yet, so nobody need wait.
        if was_level and size > place[0] and _is_locked():
            return
        _last_check = None
        replay_missing_entries()
    _last_check = _LastCheck(size, now + RECHECK_SECONDS)


def _is_locked() -> bool:
    on_sqlite = connection.vendor == "sqlite"
    try:
        with sqlite_waiting(0) if on_sqlite else nullcontext(), transaction.atomic():
            rows = LedgerPlace.objects.all()
            return rows.exists() and rows.select_for_update(skip_locked=True).first() is None
    except OperationalError:
        return on_sqlite


def reset_replay_state() -> None:
    """Make the next check look at the database again."""
    global _last_check
    _last_check = None


def _read_place() -> tuple[int, str]:
    # Bypasses Django's query log, so that the queries of a request do not depend on the clock.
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
