"""Carries out the erasures that the ledger has and the database lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction

from memadmin.access.actors import system_actor
from memadmin.access.owners import lock_owner
from memadmin.audit.log import record
from memadmin.models.owners import Owner
from memadmin.models.privacy import ErasureScope, LedgerPlace
from memadmin.privacy import ledger, ledger_file, memory_sweep, owner_sweep, receipts, shared_rules
from memadmin.privacy.entries import Entry
from memadmin.store import fingerprints
from memadmin.store.change import changing
from memadmin.store.fingerprints import Reason


@contextmanager
def turn_to_erase() -> Iterator[LedgerPlace]:
    """A transaction that holds the ledger, with nothing in the ledger left undone."""
    while True:
        with transaction.atomic():
            place = ledger.lock_place()
            ledger.verify(place)
            if ledger_file.size() == place.size:
                yield place
                return
        catch_up()


def catch_up() -> int:
    """Each in a transaction of its own. Returns how many there were."""
    replayed = 0
    while True:
        with transaction.atomic():
            place = ledger.lock_place()
            ledger.verify(place)
            if (entry := ledger.take_next(place)) is None:
                return replayed
            _replay(entry)
        replayed += 1


def _replay(entry: Entry) -> None:
    """A hold is ignored: this was erased once, so any hold in a backup has been lifted since."""
    actor, erasure_id, target = system_actor(), UUID(entry.erasure), entry.target
    owner = lock_owner(Owner(pk=UUID(entry.owner))) if entry.owner else None
    receipt = receipts.issue(entry)
    record(actor, "erasure.replay", owner=owner, target=receipt, scope=entry.scope)
    if entry.scope == ErasureScope.RULE_LINE:
        shared_rules.remove_line(actor, UUID(target["playbook"]), target["line"])
    elif entry.scope == ErasureScope.OWNER:
        owner_sweep.keep_out(target, entry.at)
        if owner:
            owner_sweep.keep_out(owner_sweep.target_of(owner, target["stop_remembering"]), entry.at)
            owner_sweep.sweep(owner, erasure_id)
    else:
        fingerprints.remember(target["fingerprints"], Reason.ERASED, entry.at)
        if owner:
            with changing(actor, owner, "memory.erase") as change:
                memory_sweep.sweep(change, memory_sweep.plan_again(change, target), erasure_id)
                change.note(receipt, replayed=True)
