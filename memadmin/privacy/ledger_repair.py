"""What an operator can do about a ledger or a key that is lost for good."""

from dataclasses import dataclass

from django.db import transaction

from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Unavailable
from memadmin.models.privacy import LedgerLine, LedgerPlace
from memadmin.privacy import ledger, ledger_file
from memadmin.privacy.entries import Entry
from memadmin.privacy.keyed import key_check


@dataclass(frozen=True, slots=True)
class Standing:
    in_file: int
    in_database: int


@transaction.atomic
def verify_ledger(actor: Actor) -> Standing:
    """Read the whole file. Raises Unavailable at the first thing that is wrong."""
    actor.require_admin()
    place = ledger.lock_place()
    ledger.verify(place)
    return Standing(_count_sound_lines(), place.entries)


@transaction.atomic
def rebuild_ledger(actor: Actor) -> int:
    """Write the file again from the database's copy. Erasures that only the lost file knew stay lost."""
    actor.require_admin()
    place = ledger.lock_place()
    if _is_sound(place):
        raise Conflict(
            "The ledger is whole, and may know erasures that this database lacks. It was left alone."
        )
    lines = LedgerLine.objects.order_by("number").values_list("line", flat=True).iterator(100)
    ledger_file.replace(lines, keep_old_as=f"erasures-before-{actor.now():%Y%m%dT%H%M%S%f}.jsonl")
    record(actor, "ledger.rebuild", entries=place.entries)
    return place.entries


@transaction.atomic
def accept_key(actor: Actor) -> None:
    """Go on with the present key. The fingerprints made with the old one no longer refuse anything."""
    actor.require_admin()
    place = ledger.lock_place()
    if place.key_check != key_check():
        place.key_check = key_check()
        place.save(update_fields=["key_check"])
        record(actor, "ledger.accept_key")


def _is_sound(place: LedgerPlace) -> bool:
    try:
        _count_sound_lines()
    except Unavailable:
        return False
    return ledger.file_agrees(place)


def _count_sound_lines() -> int:
    count, offset, previous = 0, 0, ""
    while offset < ledger_file.size() and (line := ledger_file.line_at(offset)) is not None:
        count += 1
        try:
            Entry.from_line(line, previous)
        except ValueError as cause:
            raise ledger.damaged(count, cause) from None
        offset, previous = offset + len(line) + 1, line
    return count
