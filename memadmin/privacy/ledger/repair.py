"""What an operator can do about a ledger or a key that is lost for good."""

from dataclasses import dataclass

from django.db import transaction

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Unavailable
from memadmin.models import LedgerLine, LedgerPlace
from memadmin.privacy.keyed_hashes import key_check
from memadmin.privacy.ledger.file import (
    Entry,
    damaged_error,
    file_matches,
    ledger_size,
    line_at,
    lock_position,
    replace_file,
    verify_position,
)


@dataclass(frozen=True, slots=True)
class LedgerStatus:
    in_file: int
    in_database: int


@transaction.atomic
def verify_ledger(actor: Actor) -> LedgerStatus:
    """Read the whole file. Raises Unavailable at the first thing that is wrong."""
    actor.require_admin()
    place = lock_position()
    verify_position(place)
    return LedgerStatus(_count_valid_lines(), place.entries)


@transaction.atomic
def rebuild_ledger(actor: Actor) -> int:
    """Write the file again from the database's copy. Erasures that only the lost file knew stay lost."""
    actor.require_admin()
    place = lock_position()
    if _is_intact(place):
        raise Conflict(
            "The ledger is whole, and may know erasures that this database lacks. It was left alone."
        )
    lines = LedgerLine.objects.order_by("number").values_list("line", flat=True).iterator(100)
    replace_file(lines, keep_old_as=f"erasures-before-{actor.now():%Y%m%dT%H%M%S%f}.jsonl")
    record(actor, Action.LEDGER_REBUILD, entries=place.entries)
    return place.entries


@transaction.atomic
def accept_key(actor: Actor) -> None:
    """Go on with the present key. The fingerprints made with the old one no longer refuse anything."""
    actor.require_admin()
    place = lock_position()
    if place.key_check != key_check():
        place.key_check = key_check()
        place.save(update_fields=["key_check"])
        record(actor, Action.LEDGER_ACCEPT_KEY)


def _is_intact(place: LedgerPlace) -> bool:
    try:
        _count_valid_lines()
    except Unavailable:
        return False
    return file_matches(place)


def _count_valid_lines() -> int:
    count, offset, previous = 0, 0, ""
    while offset < ledger_size() and (line := line_at(offset)) is not None:
        count += 1
        try:
            Entry.from_line(line, previous)
        except ValueError as cause:
            raise damaged_error(count, cause) from None
        offset, previous = offset + len(line) + 1, line
    return count
