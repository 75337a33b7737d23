"""Links committed events into the hash chain. It runs after the writers, so that they do not queue."""

from django.db import IntegrityError, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet

from memadmin.audit import chain
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.models.audit import AuditEvent, AuditSeal

_BATCH = 1_000
# On PostgreSQL an event can commit after others with higher ids. `seal_all` finds one that is later still.
_LOOK_BACK = 20_000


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
    head, seals = chain.head_in_database(), []
    for event in events:
        head = chain.extend(head, event)
        seals.append(AuditSeal(position=head.position, event_id=event.pk, digest=head.digest))
    with transaction.atomic():
        AuditSeal.objects.bulk_create(seals)


def _advance_anchor() -> None:
    # An anchor that the database no longer holds is evidence, and stays until an operator accepts the loss.
    if chain.holds(chain.read_anchor()):
        chain.write_anchor(chain.head_in_database())


def reanchor(actor: Actor) -> bool:
    """Accept that the log has lost its end, as it does in a restore. The log records that it did."""
    actor.require_admin()
    anchor = chain.read_anchor()
    if chain.holds(anchor):
        return False
    record(actor, "audit.reanchor", had_reached=anchor.position, resumes_at=chain.head_in_database().position)
    seal_all(actor)
    transaction.on_commit(lambda: chain.write_anchor(chain.head_in_database()))
    return True
