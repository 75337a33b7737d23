"""A system, or a person for it, says that its copies are deleted. And what staff do about one that has not."""

from collections.abc import Collection
from uuid import UUID

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet

from memadmin.access.actors import system_actor
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Conflict, NotFound
from memadmin.models import ErasureNotice, SystemKind
from memadmin.privacy.ledger.file import ACKNOWLEDGEMENT, Entry, append_entry, lock_position
from memadmin.privacy.ledger.replay import ledger_transaction
from memadmin.privacy.systems import notices
from memadmin.privacy.systems.ids import Ids, read_ids

_MISSING = "There is no such notice of an erasure."


def token_for(notice_id: UUID) -> str:
    """Whoever has it can acknowledge this one notice, and do nothing else."""
    return _signer().sign(notice_id.hex)


def _signer() -> signing.Signer:
    return signing.Signer(key=settings.FINGERPRINT_KEY, salt="erasure-notice", sep=".", fallback_keys=[])


def acknowledge_with_token(token: str) -> ErasureNotice:
    try:
        signed = UUID(_signer().unsign(token))
    except signing.BadSignature:
        raise NotFound("This token is not from a notice of ours. Send it exactly as it came.") from None
    return _acknowledge(system_actor(), signed)


def notices_for_folder(actor: Actor, folder: str) -> list[UUID]:
    actor.require_scope(Scope.READ)
    rows = notices.waiting().filter(system__kind=SystemKind.FOLDER, system__folder=folder)
    return list(rows.order_by("created_at").values_list("pk", flat=True)[: limits.LIST_ROWS])


def acknowledge_for_folder(actor: Actor, folder: str, notice_ids: Collection[UUID]) -> int:
    """A sync that began after these erasures has left no file behind. Returns how many were still waiting."""
    waiting = [pk for pk in notices_for_folder(actor, folder) if pk in notice_ids]
    for pk in waiting:
        _acknowledge(actor, pk)
    return len(waiting)


def confirm(actor: Actor, notice_id: UUID) -> ErasureNotice:
    """A member of staff vouches for it, whatever the kind of system."""
    actor.require_request_handler()
    return _acknowledge(actor, notice_id)


def _acknowledge(actor: Actor, notice_id: UUID) -> ErasureNotice:
    """The first word counts. It goes in the ledger, so that a restore does not ask the system again.

    By then the person may have come back, and the system would delete what it has learned since.
    """
    with ledger_transaction() as place:
        notice, now = _find(notice_id), actor.now()
        if notice.acknowledged_at:
            return notice
        record(actor, Action.SYSTEM_ACKNOWLEDGE, target=notice.erasure, system=notice.system_id)
        notices.mark_acknowledged(actor, notice, now, str(actor.staff_id or ""))
        by: list[str] = [actor.kind, actor.id]
        target = {"system": str(notice.system_id)}
        append_entry(
            place, Entry(str(notice.erasure_id), ACKNOWLEDGEMENT, None, now, by, now, by, {}, target)
        )
    return notice


def waiting_notices(actor: Actor) -> QuerySet[ErasureNotice]:
    actor.require_staff()
    return notices.waiting().select_related("system", "delivery").defer("sealed_ids")


def get_notice(actor: Actor, notice_id: UUID) -> ErasureNotice:
    actor.require_request_handler()
    return _find(notice_id)


def _find(notice_id: UUID) -> ErasureNotice:
    notice = ErasureNotice.objects.select_related("system", "erasure").filter(pk=notice_id).first()
    if notice is None:
        raise NotFound(_MISSING)
    return notice


def reveal_ids(actor: Actor, notice: ErasureNotice) -> Ids | None:
    """For the person who has to do the deleting. They name someone who was erased, so each look is logged."""
    actor.require_request_handler()
    if ids := read_ids(notice, actor.now()):
        record(actor, Action.SYSTEM_READ_IDS, target=notice.erasure, system=notice.system_id)
    return ids


@transaction.atomic
def send_again(actor: Actor, notice_id: UUID) -> ErasureNotice:
    lock_position()  # As an acknowledgement does.
    notice = get_notice(actor, notice_id)
    if notice.acknowledged_at:
        raise Conflict("This system has acknowledged the erasure already.")
    if not (notices.can_be_sent(notice) and read_ids(notice, actor.now())):
        raise Conflict("This cannot be sent. Have the copies deleted by hand, and confirm that here.")
    notices.send_now(notice, actor.now())
    record(actor, Action.SYSTEM_RESEND, target=notice.erasure, system=notice.system_id)
    return notice
