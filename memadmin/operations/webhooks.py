"""Delivers the outbox to the operator's endpoint, signed as the Standard Webhooks specification says."""

import base64
import hmac
import json
import logging
from datetime import timedelta

import httpx
from django.conf import settings
from django.db import transaction

from memadmin.access.site_url import absolute_url
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.audit.queries import timestamp
from memadmin.core.actors import Actor
from memadmin.models import AuditEvent, Owner, WebhookDelivery

logger = logging.getLogger(__name__)

# The wait after each failed attempt: about three days in all.
RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600)
_TIMEOUT_SECONDS = 15
_BATCH = 500


def deliver_due(actor: Actor) -> int:
    """At least once, and not always in order. Returns how many the endpoint accepted."""
    actor.require_admin()
    due = WebhookDelivery.objects.filter(due_at__lte=actor.now()).order_by("due_at", "pk")
    deliveries = list(due[:_BATCH])
    if not (settings.WEBHOOK_URL and deliveries):
        return 0
    accepted = 0
    # Redirects are not followed: only the operator's setting says where events go.
    with httpx.Client(timeout=_TIMEOUT_SECONDS, follow_redirects=False) as client:
        for delivery in deliveries:
            status = _post(client, delivery, int(actor.now().timestamp()))
            if status is not None and 200 <= status < 300:
                delivery.delete()
                accepted += 1
                continue
            _schedule_retry(actor, delivery, status)
            if status in (None, 429, 502, 503, 504):
                break  # The endpoint is down or overloaded, and the rest would fare no better.
    return accepted


def _post(client: httpx.Client, delivery: WebhookDelivery, sent_at: int) -> int | None:
    event = AuditEvent.objects.filter(pk=delivery.event_id).first()
    if event is None:
        return httpx.codes.GONE
    message_id, body = f"msg_{delivery.pk.hex}", _body(event)
    signed = f"{message_id}.{sent_at}.".encode() + body
    signatures = [
        base64.b64encode(hmac.digest(key, signed, "sha256")) for key in settings.WEBHOOK_SIGNING_KEYS
    ]
    headers = {
        "content-type": "application/json",
        "user-agent": "memadmin",
        "webhook-id": message_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": " ".join(f"v1,{signature.decode()}" for signature in signatures),
    }
    try:
        # Streamed, so that the reply's body is never read, however long it is.
        with client.stream("POST", settings.WEBHOOK_URL, content=body, headers=headers) as response:
            return response.status_code
    except httpx.HTTPError:
        return None


def _body(event: AuditEvent) -> bytes:
    # Looked up now and never kept in the outbox, so that an erased owner's id is not sent.
    owner = (
        event.owner_id
        and Owner.objects.filter(pk=event.owner_id).values_list("external_id", flat=True).first()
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
    delivery.due_at = actor.now() + timedelta(seconds=waits[0]) if waits else None
    delivery.attempts, delivery.last_status = delivery.attempts + 1, status
    delivery.save()
    fields = {"event": delivery.event_id, "status": status, "attempts": delivery.attempts}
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
