"""Walks the hash chain and names each event that was changed or removed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from django.db import connection

from memadmin.audit import chain, guards
from memadmin.audit.sealing import unsealed
from memadmin.core.actors import Actor
from memadmin.models.audit import AuditEvent, AuditSeal

_BATCH = 900
MOST_FAULTS = 100


@dataclass(frozen=True)
class Fault:
    kind: str
    detail: str
    event: int | None = None


@dataclass
class Verdict:
    checked: int = 0
    unsealed: int = 0
    head: str = ""
    fault_count: int = 0
    faults: list[Fault] = field(default_factory=list)  # the first MOST_FAULTS

    def add(self, kind: str, detail: str, event: int | None = None) -> None:
        self.fault_count += 1
        if len(self.faults) < MOST_FAULTS:
            self.faults.append(Fault(kind, detail, event))


def verify(actor: Actor, advance: Callable[[int], None] = lambda steps: None) -> Verdict:
    actor.require_admin()
    verdict, head, anchor = Verdict(), chain.START, chain.read_anchor()
    for seals in _batches():
        events = AuditEvent.objects.in_bulk([seal.event_id for seal in seals])
        for seal in seals:
            _check(verdict, head, seal, events.get(seal.event_id))
            head = chain.Head(seal.position, seal.digest)
        verdict.checked += len(seals)
        advance(len(seals))
    if not chain.holds(anchor):
        verdict.add(
            "cut_short",
            f"The log has lost its end: the ledger folder knows link {anchor.position:,}, and the database "
            "does not hold it. If a backup was restored, run `memadmin audit reanchor`.",
        )
    if not guards.are_installed(connection):
        verdict.add("unguarded", "The triggers that refuse changes are gone. Run `memadmin audit guard`.")
    verdict.unsealed, verdict.head = unsealed().count(), head.digest
    return verdict


def _batches() -> Iterator[list[AuditSeal]]:
    position = 0
    while seals := list(AuditSeal.objects.filter(position__gt=position).order_by("position")[:_BATCH]):
        yield seals
        position = seals[-1].position


def _check(verdict: Verdict, head: chain.Head, seal: AuditSeal, event: AuditEvent | None) -> None:
    number = seal.event_id
    if event is None:
        verdict.add("missing", f"Event {number} is missing.", number)
    if gap := seal.position - head.position - 1:
        verdict.add("gap", f"The chain lacks {gap:,} of its links before event {number}.", number)
    elif event and chain.extend(head, event).digest != seal.digest:
        verdict.add("changed", f"Event {number} was changed, or sealed with another fingerprint key.", number)
