"""Delivers the outbox to the operator's endpoint and to registered systems, signed as Standard Webhooks says."""

import base64
import hmac
import json
import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from memadmin.access.site_url import absolute_url
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.audit.queries import timestamp
from memadmin.core.actors import Actor
from memadmin.models import AuditEvent, ErasureNotice, ErasureScope, Owner, System, WebhookDelivery
from memadmin.operations.posting import NoAnswer, is_success, post_json
from memadmin.privacy.systems.acknowledgements import token_for
from memadmin.privacy.systems.ids import read_ids
from memadmin.privacy.systems.registry import signing_key

logger = logging.getLogger(__name__)

# The wait after each failed attempt: about three days in all.
RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600)
# After this long a run starts no more messages, so that the job is seen to end.
_RUN_SECONDS = 60
# How often a run that waits for a slow receiver looks for messages to the others.
_POLL_SECONDS = 2
_RECEIVERS_AT_ONCE = 32
# The receiver is down or overloaded, and its other messages would fare no better in this run.
_DOWN = (None, 429, 502, 503, 504)


def deliver_due(actor: Actor) -> int:
    """At least once, and not always in order. Returns how many were accepted.

    Each receiver gets one message at a time, and none waits for another. Only this thread uses the database.
    """
    actor.require_admin()
    accepted, ends_at = 0, time.monotonic() + _RUN_SECONDS
    # A receiver is a registered system, or None for the operator's endpoint.
    sending: dict[Future[int | None], tuple[System | None, WebhookDelivery]] = {}
    down: set[System | None] = set()
    with ThreadPoolExecutor(_RECEIVERS_AT_ONCE) as pool:
        while True:
            busy = {system for system, _delivery in sending.values()}
            for system in _receivers() if time.monotonic() < ends_at else ():
                if system not in busy | down and (message := _next_message(system, actor.now())):
                    delivery, body = message
                    sending[pool.submit(_post, system, delivery, body, actor.now())] = system, delivery
            if not sending:
                return accepted
            for answer in wait(sending, _POLL_SECONDS, FIRST_COMPLETED).done:
                (system, delivery), status = sending.pop(answer), answer.result()
                if status is not None and is_success(status):
                    _mark_delivered(delivery, actor.now())
                    accepted += 1
                else:
                    _schedule_retry(actor, delivery, status)
                if status in _DOWN:
                    down.add(system)


def _receivers() -> list[System | None]:
    """Read before each message, so that nothing goes to an address that an admin has since taken away."""
    return [*([None] if settings.WEBHOOK_URL else []), *System.objects.exclude(url="")]


def _next_message(system: System | None, now: datetime) -> tuple[WebhookDelivery, bytes] | None:
    due = WebhookDelivery.objects.filter(notice__system=system, due_at__lte=now).order_by("due_at", "pk")
    while delivery := due.first():
        if body := _notice_body(delivery, now) if system else _event_body(delivery):
            return delivery, body
        delivery.delete()  # Its event or its ids are no longer kept.
    return None


def _post(system: System | None, delivery: WebhookDelivery, body: bytes, now: datetime) -> int | None:
    keys = [signing_key(system)] if system else settings.WEBHOOK_SIGNING_KEYS
    message_id, sent_at = f"msg_{delivery.pk.hex}", int(now.timestamp())
    signed = f"{message_id}.{sent_at}.".encode() + body
    signatures = [base64.b64encode(hmac.digest(key, signed, "sha256")) for key in keys]
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": " ".join(f"v1,{signature.decode()}" for signature in signatures),
    }
    try:
        return post_json(system.url if system else settings.WEBHOOK_URL, body, headers)
    except NoAnswer:
        return None


def _mark_delivered(delivery: WebhookDelivery, now: datetime) -> None:
    if delivery.notice_id:
        ErasureNotice.objects.filter(pk=delivery.notice_id).update(delivered_at=now)
    _unless_changed(delivery).delete()


def _unless_changed(delivery: WebhookDelivery) -> QuerySet[WebhookDelivery]:
    """While it was under way, it may have been acknowledged, or made due again for a new address."""
    return WebhookDelivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at)


def _notice_body(delivery: WebhookDelivery, now: datetime) -> bytes | None:
    notice = ErasureNotice.objects.select_related("erasure").filter(delivery=delivery).first()
    if notice is None or (ids := read_ids(notice, now)) is None:
        return None
    data = {
        "receipt": str(notice.erasure_id),
        "owners": ids.owners,
        "foreign_ids": ids.foreign,
        "stop_remembering": notice.erasure.stop_remembering,
        "due_at": notice.due_at.isoformat(),
        "acknowledge_url": absolute_url(reverse("acknowledge", query={"token": token_for(notice.pk)})),
    }
    # Two types, so that a receiver cannot take a few memories for the whole person.
    kind = "copies.erase_owner" if notice.erasure.scope == ErasureScope.OWNER else "copies.erase_rows"
    return json.dumps({"type": kind, "timestamp": notice.created_at.isoformat(), "data": data}).encode()


def _event_body(delivery: WebhookDelivery) -> bytes | None:
    if (event := AuditEvent.objects.filter(pk=delivery.event_id or 0).first()) is None:
        return None
    # Looked up now and never kept in the outbox, so that an erased owner's id is not sent.
    owner = (
        event.owner_id
        and Owner.with_merged.filter(pk=event.owner_id).values_list("external_id", flat=True).first()
    )
    data = {
        "event": event.pk,
        "actor": {"kind": event.actor_kind, "id": event.actor_id},
        "owner": owner,
        "owner_id": event.owner_id,
        "target": {"type": event.target_type, "id": event.target_id} if event.target_id else None,
        "operation": event.operation,
        "detail": event.detail,
    }
    if event.action == Action.CLAIM_CREATE:
        data["review_url"] = absolute_url(f"/claims/{event.target_id}/")
    return json.dumps(
        {"type": event.action, "timestamp": timestamp(event), "data": data}, default=str
    ).encode()


def _schedule_retry(actor: Actor, delivery: WebhookDelivery, status: int | None) -> None:
    waits = RETRY_SECONDS[delivery.attempts :]
    if delivery.notice_id:
        waits = waits or RETRY_SECONDS[-1:]  # An erasure is tried for as long as its ids are kept.
    due_at, attempts = actor.now() + timedelta(seconds=waits[0]) if waits else None, delivery.attempts + 1
    _unless_changed(delivery).update(due_at=due_at, attempts=attempts, last_status=status)
    fields = {"event": delivery.event_id, "status": status, "attempts": attempts}
    logger.warning(
        "A webhook was not accepted" if waits else "A webhook was given up", extra={"fields": fields}
    )


def outbox_counts() -> dict[str, int]:
    given_up = WebhookDelivery.objects.filter(due_at=None).count()
    return {"waiting": WebhookDelivery.objects.exclude(due_at=None).count(), "given_up": given_up}


@transaction.atomic
def retry_all(actor: Actor) -> int:
    """After the endpoint is repaired: make every delivery due now, and reset its attempts."""
    actor.require_admin()
    count = WebhookDelivery.objects.update(due_at=actor.now(), attempts=0)
    record(actor, Action.WEBHOOK_RETRY, count=count)
    return count
