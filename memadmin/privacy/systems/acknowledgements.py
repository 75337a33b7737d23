"""A system, or a person for it, says that its copies are deleted. And what staff do about one that has not."""

from uuid import UUID

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, NotFound
from memadmin.models import ErasureNotice, SystemKind, WebhookDelivery
from memadmin.privacy.ledger.file import ACKNOWLEDGEMENT, Entry, append_entry, lock_position
from memadmin.privacy.ledger.replay import ledger_transaction
from memadmin.privacy.systems import notices
from memadmin.privacy.systems.ids import Ids, read_ids

_MISSING = "There is no such notice of an erasure."


def token_for(notice_id: UUID) -> str:
    """Whoever has it can acknowledge this one notice, and do nothing else."""
    return _signer().sign(notice_id.hex)


def tokens_for_folder(folder: str) -> list[str]:
    rows = notices.waiting().filter(system__kind=SystemKind.FOLDER, system__folder=folder)
    return [token_for(pk) for pk in rows.order_by("created_at").values_list("pk", flat=True)]


def _signer() -> signing.Signer:
    return signing.Signer(key=settings.FINGERPRINT_KEY, salt="erasure-notice", sep=".", fallback_keys=[])


def acknowledge_with_token(actor: Actor, token: str) -> ErasureNotice:
    try:
        signed = UUID(_signer().unsign(token))
    except signing.BadSignature:
        raise NotFound("This token is not from a notice of ours. Send it exactly as it came.") from None
    return acknowledge(actor, signed)


def acknowledge(actor: Actor, notice_id: UUID) -> ErasureNotice:
    """The first word counts. It goes in the ledger, so that a restore does not ask the system again.

    By then the person may have come back, and the system would delete what it has learned since.
    """
    actor.require_request_handler()
    with ledger_transaction() as place:
        notice, now = get_notice(actor, notice_id), actor.now()
        if notice.acknowledged_at:
            return notice
        record(actor, Action.SYSTEM_ACKNOWLEDGE, target=notice.erasure, system=notice.system_id)
        notices.mark_acknowledged(actor, notice, now, actor.id)
        by: list[str] = [actor.kind, actor.id]
        target = {"system": str(notice.system_id)}
        append_entry(
            place, Entry(str(notice.erasure_id), ACKNOWLEDGEMENT, None, now, by, now, by, {}, target)
        )
    return notice


def waiting_notices(actor: Actor) -> QuerySet[ErasureNotice]:
    actor.require_staff()
    return notices.waiting().select_related("system").defer("sealed_ids")


def get_notice(actor: Actor, notice_id: UUID) -> ErasureNotice:
    actor.require_request_handler()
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
    WebhookDelivery.objects.update_or_create(notice=notice, defaults={"due_at": actor.now(), "attempts": 0})
    record(actor, Action.SYSTEM_RESEND, target=notice.erasure, system=notice.system_id)
    return notice
