import base64
import hashlib
import hmac
import json
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from werkzeug import Response

from memadmin.access.actors import acting_at, system_actor
from memadmin.audit.log import record
from memadmin.models import Memory, WebhookDelivery
from memadmin.operations import posting
from memadmin.operations.webhooks import RETRY_SECONDS, deliver_due, outbox_counts, retry_all
from memadmin.review.claims.decide import approve_claim
from memadmin.review.undo import undo_operation
from memadmin.store.claim_impact import get_claim_impact
from tests.fixtures.listeners import dripping_server, free_port, http_server
from tests.fixtures.portal import hidden_fields

KEYS = [b"the current key, 24 bytes", b"the previous key, as long"]
SYSTEM = system_actor()


class Endpoint(list):
    status = 204

    def answer(self, request):
        self.append((dict(request.headers), request.get_data()))
        return Response(status=self.status, headers={"Location": "/elsewhere"})

    @property
    def events(self):
        return [json.loads(body) for _headers, body in self]


@pytest.fixture
def endpoint(settings, db):
    received = Endpoint()
    with http_server(lambda request: received.answer(request)) as address:
        settings.WEBHOOK_URL, settings.WEBHOOK_SIGNING_KEYS = f"{address}/hook", KEYS
        yield received


def test_a_delivery_is_signed_with_every_key(endpoint):
    record(SYSTEM, "rule.approve", version=2)
    assert (deliver_due(SYSTEM), deliver_due(SYSTEM)) == (1, 0)
    [(headers, body)] = endpoint
    signed = b".".join([headers["Webhook-Id"].encode(), headers["Webhook-Timestamp"].encode(), body])
    expected = [base64.b64encode(hmac.new(key, signed, hashlib.sha256).digest()).decode() for key in KEYS]
    assert headers["Webhook-Signature"] == f"v1,{expected[0]} v1,{expected[1]}"
    assert (endpoint.events[0]["type"], endpoint.events[0]["data"]["detail"]) == (
        "rule.approve",
        {"version": 2},
    )


def test_nothing_is_sent_for_a_write_or_for_what_was_rolled_back(endpoint):
    record(SYSTEM, "memory.write")
    with transaction.atomic():
        record(SYSTEM, "claim.approve")
        transaction.set_rollback(True)
    assert not WebhookDelivery.objects.exists()


def test_no_outbox_is_kept_without_an_address(db):
    record(SYSTEM, "claim.approve")
    assert not WebhookDelivery.objects.exists()


@pytest.mark.parametrize("status", [500, 307])
def test_a_refused_delivery_is_retried_under_one_id_then_given_up_and_can_be_revived(endpoint, status):
    endpoint.status = status
    record(SYSTEM, "claim.approve")
    now = timezone.now()
    for attempt, wait in enumerate([*RETRY_SECONDS, 10**6], 1):
        deliver_due(acting_at(SYSTEM, now))
        now += timedelta(seconds=wait)
        deliver_due(acting_at(SYSTEM, now - timedelta(seconds=1)))
        assert len(endpoint) == attempt
    assert outbox_counts() == {"waiting": 0, "given_up": 1}
    endpoint.status = 200
    assert (retry_all(SYSTEM), deliver_due(SYSTEM)) == (1, 1)
    assert len({headers["Webhook-Id"] for headers, _body in endpoint}) == 1


def test_an_endpoint_that_is_down_costs_one_attempt_a_run_and_loses_nothing(endpoint, settings):
    record(SYSTEM, "claim.approve"), record(SYSTEM, "claim.reject")
    address, settings.WEBHOOK_URL = settings.WEBHOOK_URL, f"http://127.0.0.1:{free_port()}/"
    assert deliver_due(SYSTEM) == 0
    assert sorted(WebhookDelivery.objects.values_list("attempts", flat=True)) == [0, 1]
    settings.WEBHOOK_URL = address
    assert deliver_due(acting_at(SYSTEM, timezone.now() + timedelta(minutes=1))) == 2


def test_an_endpoint_that_drips_its_answer_is_cut_off(endpoint, settings, monkeypatch):
    monkeypatch.setattr(posting, "DEADLINE_SECONDS", 0.5)
    record(SYSTEM, "claim.approve")
    with dripping_server() as settings.WEBHOOK_URL:
        assert deliver_due(SYSTEM) == 0
    assert WebhookDelivery.objects.values_list("attempts", "last_status").get() == (1, None)


def test_a_decision_its_undoing_and_an_erasure_are_announced_without_text(endpoint, api, reviewer):
    claim = Memory.objects.get(pk=api.stored("Prefers marker", "email", evidence="Said marker")["id"])
    decided = approve_claim(reviewer, claim.pk, seen=get_claim_impact(claim, timezone.now()).stamp)
    undo_operation(reviewer, [decided.operation])
    deliver_due(SYSTEM)
    api.post("/erasures", owner="ana")
    deliver_due(SYSTEM)
    told = [(event["type"], event["data"]["owner"]) for event in endpoint.events]
    assert told[:3] == [("claim.approve", "ana"), ("operation.undo", "ana"), ("owner.erase", None)]
    assert endpoint.events[0]["data"]["target"] == {"type": "memory", "id": str(claim.pk)}
    assert "marker" not in str(endpoint)


def test_a_host_can_tell_whom_an_erasure_that_it_did_not_ask_for_was_about(endpoint, portal, preference):
    portal.post("/me/delete-everything/", hidden_fields(portal.get("/me/delete-everything/")))
    deliver_due(SYSTEM)
    [erased] = [event["data"] for event in endpoint.events if event["type"] == "owner.erase"]
    assert (erased["owner"], erased["owner_id"]) == (None, str(preference.owner_id))


def test_a_new_claim_is_announced_only_to_a_receiver_that_asked(endpoint, api, settings):
    api.stored("Prefers marker", "email")
    settings.WEBHOOK_EXTRA_EVENTS = ["claim.create"]
    sent = {"source": {"type": "email", "sender": "marker@example.com"}, "subject": "marker"}
    claim = api.stored("The marker password is with the bank", evidence="Said marker", **sent)
    deliver_due(SYSTEM)
    [event] = endpoint.events
    assert (event["type"], event["data"]["owner"]) == ("claim.create", "ana")
    assert event["data"]["target"] == {"type": "memory", "id": claim["id"]}
    assert event["data"]["detail"] == {"queued": True, "asked": False, "page": False, "risks": ["sensitive"]}
    assert event["data"]["review_url"].endswith(f"/claims/{claim['id']}/")
    assert "marker" not in str(endpoint)


def test_each_claim_and_draft_is_announced_once_and_nothing_else_is(endpoint, api, settings):
    settings.WEBHOOK_EXTRA_EVENTS = ["claim.create"]
    api.stored("Prefers tea"), api.stored("Called on Monday", "email", kind="episodic")
    claim, _repeat = api.stored("Prefers SMS", "email"), api.stored("Prefers SMS", "email")
    page = api.put("/pages", owner="ana", path="/memories/a.md", text="Tea", source={"type": "web"}, run="r")
    deliver_due(SYSTEM)
    told = [(event["data"]["target"]["id"], event["data"]["detail"]["page"]) for event in endpoint.events]
    assert told == [(claim["id"], False), (page.json()["memory"]["id"], True)]
