"""The audit log's hash chain: sealing committed events into it, and verifying it.

Events are sealed by a later job, so that writers do not wait for each other.
"""

import hmac
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet

from memadmin.audit import guards
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.models import AuditEvent, AuditSeal

_BATCH = 1_000
# On PostgreSQL an event can commit after others with higher ids. `seal_all` finds one that is later still.
_LOOK_BACK = 20_000
_VERIFY_BATCH = 900
MOST_FAULTS = 100


class Head(NamedTuple):
    position: int
    digest: str


START = Head(0, "")
UNREADABLE = Head(-1, "")


@cache
def _key(fingerprint_key: str) -> bytes:
    return hmac.digest(fingerprint_key.encode(), b"audit-chain", "sha256")


def extend(head: Head, event: AuditEvent) -> Head:
    content = [
        head.position + 1,
        head.digest,
        event.pk,
        event.at.astimezone(UTC).isoformat(timespec="microseconds"),
        event.action,
        event.actor_kind,
        event.actor_id,
        event.owner_id,
        event.target_type,
        event.target_id,
        event.operation,
        event.detail,
    ]
    message = json.dumps(content, sort_keys=True, separators=(",", ":"), default=str).encode()
    return Head(head.position + 1, hmac.digest(_key(settings.FINGERPRINT_KEY), message, "sha256").hex())


def head_in_database() -> Head:
    last = AuditSeal.objects.order_by("-position").first()
    return Head(last.position, last.digest) if last else START


def chain_contains(head: Head) -> bool:
    return head == START or AuditSeal.objects.filter(position=head.position, digest=head.digest).exists()


def _anchor_path() -> Path:
    return Path(settings.LEDGER_DIR) / "audit-head"


def read_anchor() -> Head:
    """The copy of the head outside the database. A truncated chain still verifies: only this reveals it."""
    try:
        position, _, digest = _anchor_path().read_text().strip().partition(" ")
        return Head(int(position), digest)
    except FileNotFoundError:
        return START
    except ValueError:
        return UNREADABLE


def write_anchor(head: Head) -> None:
    path = _anchor_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".audit-head-")
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(f"{head.position} {head.digest}\n")
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def unsealed() -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(~Exists(AuditSeal.objects.filter(event_id=OuterRef("pk"))))


def seal(actor: Actor, most: int | None = None) -> int:
    """Seal the recent events, oldest first, and return how many."""
    newest = AuditSeal.objects.aggregate(newest=Max("event_id"))["newest"] or 0
    return _seal_after(actor, newest - _LOOK_BACK, most)


def seal_all(actor: Actor) -> int:
    return _seal_after(actor, 0)


def _seal_after(actor: Actor, event_id: int, most: int | None = None) -> int:
    actor.require_admin()
    sealed = 0
    while events := list(unsealed().filter(pk__gt=event_id).order_by("pk")[:_BATCH]):
        # Positions and events are unique: of two processes sealing at once, one fails and reads again.
        try:
            _append(events)
        except IntegrityError:
            continue
        sealed, event_id = sealed + len(events), events[-1].pk
        if most is not None and sealed >= most:
            break
    if sealed:
        transaction.on_commit(_advance_anchor)
    return sealed


def _append(events: list[AuditEvent]) -> None:
    head, seals = head_in_database(), []
    for event in events:
        head = extend(head, event)
        seals.append(AuditSeal(position=head.position, event_id=event.pk, digest=head.digest))
    with transaction.atomic():
        AuditSeal.objects.bulk_create(seals)


def _advance_anchor() -> None:
    # An anchor that the database no longer holds is evidence, and stays until an operator accepts the loss.
    if chain_contains(read_anchor()):
        write_anchor(head_in_database())


def reanchor(actor: Actor) -> bool:
    """Accept a truncated log, as after a restore, and record that in the log."""
    actor.require_admin()
    anchor = read_anchor()
    if chain_contains(anchor):
        return False
    record(actor, Action.AUDIT_REANCHOR, had_reached=anchor.position, resumes_at=head_in_database().position)
    seal_all(actor)
    transaction.on_commit(lambda: write_anchor(head_in_database()))
    return True


@dataclass(frozen=True)
class ChainError:
    kind: str
    detail: str
    event: int | None = None


@dataclass
class VerifyResult:
    checked: int = 0
    unsealed: int = 0
    head: str = ""
    fault_count: int = 0
    faults: list[ChainError] = field(default_factory=list)  # the first MOST_FAULTS

    def add(self, kind: str, detail: str, event: int | None = None) -> None:
        self.fault_count += 1
        if len(self.faults) < MOST_FAULTS:
            self.faults.append(ChainError(kind, detail, event))


def verify(actor: Actor, advance: Callable[[int], None] = lambda steps: None) -> VerifyResult:
    actor.require_admin()
    result, head, anchor = VerifyResult(), START, read_anchor()
    for seals in _batches():
        events = AuditEvent.objects.in_bulk([seal.event_id for seal in seals])
        for seal in seals:
            _check(result, head, seal, events.get(seal.event_id))
            head = Head(seal.position, seal.digest)
        result.checked += len(seals)
        advance(len(seals))
    if not chain_contains(anchor):
        result.add(
            "cut_short",
            f"The log has lost its end: the ledger folder knows link {anchor.position:,}, and the database "
            "does not hold it. If a backup was restored, run `memadmin audit reanchor`.",
        )
    if not guards.are_installed(connection):
        result.add("unguarded", "The triggers that refuse changes are gone. Run `memadmin audit guard`.")
    result.unsealed, result.head = unsealed().count(), head.digest
    return result


def _batches() -> Iterator[list[AuditSeal]]:
    position = 0
    while seals := list(AuditSeal.objects.filter(position__gt=position).order_by("position")[:_VERIFY_BATCH]):
        yield seals
        position = seals[-1].position


def _check(result: VerifyResult, head: Head, seal: AuditSeal, event: AuditEvent | None) -> None:
    number = seal.event_id
    if event is None:
        result.add("missing", f"Event {number} is missing.", number)
    if gap := seal.position - head.position - 1:
        result.add("gap", f"The chain lacks {gap:,} of its links before event {number}.", number)
    elif event and extend(head, event).digest != seal.digest:
        result.add("changed", f"Event {number} was changed, or sealed with another fingerprint key.", number)
