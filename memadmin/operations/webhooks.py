"""Delivers the outbox to the operator's endpoint and to registered systems, signed as Standard Webhooks says."""

import base64
import hmac
import json
import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

import httpx
from django.conf import settings
from django.db import transaction
from django.urls import reverse

from memadmin.access.site_url import absolute_url
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.audit.queries import timestamp
from memadmin.core.actors import Actor
from memadmin.models import AuditEvent, ErasureNotice, ErasureScope, Owner, System, WebhookDelivery
from memadmin.privacy.systems.acknowledgements import token_for
from memadmin.privacy.systems.ids import read_ids
from memadmin.privacy.systems.registry import signing_key

logger = logging.getLogger(__name__)

# The wait after each failed attempt: about three days in all.
RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600)
_TIMEOUT_SECONDS = 15
_BATCH = 500


@dataclass(frozen=True)
class _Endpoint:
    url: str
    keys: list[bytes]
    # None for the operator's endpoint, which gets audit events.
    system: System | None = None


def deliver_due(actor: Actor) -> int:
    """At least once, and not always in order. Returns how many were accepted."""
    actor.require_admin()
    due = WebhookDelivery.objects.filter(due_at__lte=actor.now()).order_by("due_at", "pk")
    systems = System.objects.filter(pk__in=due.exclude(notice=None).values("notice__system")).exclude(url="")
    endpoints = [_Endpoint(system.url, [signing_key(system)], system) for system in systems]
    if settings.WEBHOOK_URL:
        endpoints.insert(0, _Endpoint(settings.WEBHOOK_URL, settings.WEBHOOK_SIGNING_KEYS))
    return sum(
        _deliver(actor, endpoint, list(due.filter(notice__system=endpoint.system)[:_BATCH]))
        for endpoint in endpoints
    )


def _deliver(actor: Actor, endpoint: _Endpoint, deliveries: list[WebhookDelivery]) -> int:
    if not deliveries:
        return 0
    accepted = 0
    # Redirects are not followed: only the operator or an admin says where messages go.
    with httpx.Client(timeout=_TIMEOUT_SECONDS, follow_redirects=False) as client:
        for delivery in deliveries:
            body = _notice_body(delivery, actor.now()) if endpoint.system else _event_body(delivery)
            status = _post(client, endpoint, delivery, body, actor.now()) if body else httpx.codes.GONE
            if status is not None and 200 <= status < 300:
                if endpoint.system:
                    ErasureNotice.objects.filter(pk=delivery.notice_id).update(delivered_at=actor.now())
                delivery.delete()
                accepted += 1
                continue
            _schedule_retry(actor, delivery, status)
            if status in (None, 429, 502, 503, 504):
                break  # The endpoint is down or overloaded, and the rest would fare no better.
    return accepted


def _post(
    client: httpx.Client, endpoint: _Endpoint, delivery: WebhookDelivery, body: bytes, now: datetime
) -> int | None:
    message_id, sent_at = f"msg_{delivery.pk.hex}", int(now.timestamp())
    signed = f"{message_id}.{sent_at}.".encode() + body
    signatures = [base64.b64encode(hmac.digest(key, signed, "sha256")) for key in endpoint.keys]
    headers = {
        "content-type": "application/json",
        "user-agent": "memadmin",
        "webhook-id": message_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": " ".join(f"v1,{signature.decode()}" for signature in signatures),
    }
    try:
        # Streamed, so that the reply's body is never read, however long it is.
        with client.stream("POST", endpoint.url, content=body, headers=headers) as response:
            return response.status_code
    except httpx.HTTPError:
        return None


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
    delivery.due_at = actor.now() + timedelta(seconds=waits[0]) if waits else None
    delivery.attempts, delivery.last_status = delivery.attempts + 1, status
    # Not `save`: an acknowledgement may have deleted the row meanwhile.
    WebhookDelivery.objects.filter(pk=delivery.pk).update(
        due_at=delivery.due_at, attempts=delivery.attempts, last_status=status
    )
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
