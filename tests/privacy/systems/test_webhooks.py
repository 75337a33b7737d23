import base64
import hmac
import json
import threading

import pytest
from django.db import connection
from django.test import Client
from werkzeug import Response

from memadmin.access.actors import system_actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import AuditEvent, ErasureNotice, WebhookDelivery
from memadmin.operations import webhooks
from memadmin.operations.cleanup import delete_expired_rows
from memadmin.operations.webhooks import deliver_due
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.merging.merge import merge_owners
from memadmin.privacy.systems import acknowledgements, registry
from memadmin.privacy.systems.ids import KEPT_FOR, Ids, read_ids
from tests.fixtures.listeners import free_port, http_server
from tests.fixtures.memories import remember
from tests.fixtures.systems import Receiver, acknowledge, imported_from, in_days, standing

SYSTEM = system_actor()


@pytest.fixture
def fact(host):
    return imported_from("mem0", "m-1", remember(host, "Likes tea").memory)


def test_the_receipt_waits_until_every_system_has_acknowledged(
    transactional_db, receiver, task, fact, officer
):
    receipt = erase_owner(officer, "ana")
    assert deliver_due(SYSTEM) == 1
    [message] = receiver
    assert (message["type"], message["data"]["owners"]) == ("copies.erase_owner", ["ana"])
    assert message["data"]["foreign_ids"] == {"mem0": ["m-1"]}
    # Any endpoint answers 2xx, whether or not it understood.
    assert standing(receipt) == ("pending", {"Archive": "waiting", "CRM": "waiting"})

    assert [acknowledge(message).status_code for _ in range(2)] == [204, 204]
    assert standing(receipt) == ("pending", {"Archive": "waiting", "CRM": "acknowledged"})
    assert not AuditEvent.objects.filter(action="erasure.complete").exists()

    acknowledgements.confirm(officer, task.notices.get().pk)
    assert standing(receipt) == ("completed", {"Archive": "acknowledged", "CRM": "acknowledged"})
    assert AuditEvent.objects.filter(action="erasure.complete").count() == 1
    assert not ErasureNotice.objects.exclude(sealed_ids=None).exists()


def test_a_message_is_signed_with_the_systems_own_secret(receiver, fact):
    old = registry.secret_of(receiver.system)
    secret = registry.secret_of(registry.renew_secret(SYSTEM, receiver.system.pk))
    erase_owner(SYSTEM, "ana")
    deliver_due(SYSTEM)
    headers, body = receiver.last_request
    signed = f"{headers['Webhook-Id']}.{headers['Webhook-Timestamp']}.".encode() + body
    signature = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
    assert headers["Webhook-Signature"] == f"v1,{base64.b64encode(signature).decode()}"
    assert secret != old


def test_a_token_acknowledges_its_own_notice_and_no_other(receiver, task, fact):
    erase_owner(SYSTEM, "ana")
    own, other = receiver.system.notices.get().pk, task.notices.get().pk
    forged = acknowledgements.token_for(own).replace(own.hex, other.hex)
    for token in (forged, other.hex, "", "é.\x00"):
        assert Client().post("/acknowledge/", query_params={"token": token}).status_code == 404
    assert not ErasureNotice.objects.exclude(acknowledged_at=None).exists()


def test_a_system_gets_the_ids_of_its_own_stores_only(receiver, fact, host):
    imported_from("langgraph", '["memories", "ana", "k"]', remember(host, "Likes jazz").memory)
    imported_from("mem0", "m-2", remember(host, "Likes tea", owner="ben").memory)
    registry.change_system(
        SYSTEM, receiver.system.pk, "CRM", days=7, stores=["mem0"], url=receiver.system.url
    )
    erase_owner(SYSTEM, "ana")
    deliver_due(SYSTEM)
    assert receiver[0]["data"]["foreign_ids"] == {"mem0": ["m-1"]}


def test_one_memory_concerns_a_system_only_if_it_came_from_there(receiver, fact, host):
    own = remember(host, "Likes jazz").memory
    imported_from("mem0", "m-2", remember(host, "Has a dog").memory)
    assert not erase_memories(host, "ana", [own.pk]).notices.exists()
    erase_memories(host, "ana", [fact.pk])
    deliver_due(SYSTEM)
    [message] = receiver
    assert (message["type"], message["data"]["foreign_ids"]) == ("copies.erase_rows", {"mem0": ["m-1"]})


def test_a_row_that_now_says_something_else_is_not_named(receiver, host):
    old = imported_from("mem0", "m-1", remember(host, "Likes tea").memory, ended=True)
    imported_from("mem0", "m-1", remember(host, "Has a dog").memory)
    assert not erase_memories(host, "ana", [old.pk]).notices.exists()


def test_it_is_tried_until_the_ids_are_dropped_and_then_waits_for_a_person(transactional_db, receiver, fact):
    receiver.status = 500
    receipt = erase_owner(SYSTEM, "ana")
    for day in range(0, KEPT_FOR.days, 2):
        deliver_due(in_days(day))
    assert len(receiver) == len(range(0, KEPT_FOR.days, 2))

    receiver.clear()
    deliver_due(in_days(KEPT_FOR.days + 1))
    delete_expired_rows(in_days(KEPT_FOR.days))
    notice = receipt.notices.get()
    assert (receiver, notice.sealed_ids, WebhookDelivery.objects.count()) == ([], None, 0)
    assert standing(receipt)[0] == "pending"
    with pytest.raises(Conflict, match="by hand"):
        acknowledgements.send_again(SYSTEM, notice.pk)


def test_one_that_was_received_and_forgotten_can_be_sent_again(receiver, fact, officer):
    notice = erase_owner(SYSTEM, "ana").notices.get()
    assert (deliver_due(SYSTEM), deliver_due(SYSTEM)) == (1, 0)
    acknowledgements.send_again(officer, notice.pk)
    assert deliver_due(SYSTEM) == 1
    assert receiver[0] == receiver[1]


def test_a_system_that_is_down_holds_up_no_other_and_the_released_events_are_as_they_were(
    receiver, fact, settings
):
    registry.add_system(SYSTEM, "webhook", "A dead one", url=f"http://127.0.0.1:{free_port()}/")
    operators = Receiver()
    with http_server(operators.answer) as settings.WEBHOOK_URL:
        erase_owner(SYSTEM, "ana")
        deliver_due(SYSTEM)
        acknowledge(receiver[0])
        deliver_due(SYSTEM)
    [event] = operators
    assert (event["type"], event["data"]["owner"], len(receiver)) == ("owner.erase", None, 1)
    assert event["data"].keys() == {"event", "actor", "owner", "owner_id", "target", "operation", "detail"}
    assert event["data"]["detail"].keys() == {"counts"}
    assert "m-1" not in json.dumps(event)


def test_a_slow_receiver_holds_up_no_other_even_for_what_comes_meanwhile(
    transactional_db, receiver, settings, monkeypatch
):
    monkeypatch.setattr(webhooks, "_POLL_SECONDS", 0.05)
    both_told, usual = threading.Event(), receiver.answer

    def count(request):
        response = usual(request)
        if len(receiver) == 2:
            both_told.set()
        return response

    def answer_last(request):
        if not receiver[1:]:
            erase_owner(SYSTEM, "ben")
            connection.close()
        return Response(status=204 if both_told.wait(10) else 503)

    receiver.answer = count
    with http_server(answer_last) as settings.WEBHOOK_URL:
        erase_owner(SYSTEM, "ana")
        deliver_due(SYSTEM)
    assert [message["data"]["owners"] for message in receiver] == [["ana"], ["ben"]]
    assert not WebhookDelivery.objects.exclude(attempts=0).exists()


def test_an_address_that_is_changed_during_a_run_gets_nothing_more(transactional_db, receiver):
    old = Receiver()

    def move_away(request):
        registry.change_system(SYSTEM, receiver.system.pk, "CRM", days=7, url=receiver.system.url)
        connection.close()
        return old.answer(request)

    with http_server(move_away) as address:
        registry.change_system(SYSTEM, receiver.system.pk, "CRM", days=7, url=address)
        erase_owner(SYSTEM, "ana"), erase_owner(SYSTEM, "ben")
        deliver_due(SYSTEM)
    assert [message["data"]["owners"] for message in old] == [["ana"]]
    assert sorted(message["data"]["owners"] for message in receiver) == [["ana"], ["ben"]]


def test_a_corrected_address_is_sent_what_the_wrong_one_accepted_and_never_acknowledged(receiver):
    erase_owner(SYSTEM, "ana"), erase_owner(SYSTEM, "ben")
    deliver_due(SYSTEM)
    acknowledge(receiver[0])
    for url, sent in ((receiver.system.url, 0), (f"{receiver.system.url}&right", 1)):
        registry.change_system(SYSTEM, receiver.system.pk, "CRM", days=3, url=url)
        assert deliver_due(SYSTEM) == sent
    assert receiver[2] == receiver[1]


def test_a_removed_system_is_sent_nothing_and_its_receipts_go_on_waiting(transactional_db, receiver, fact):
    receipt = erase_owner(SYSTEM, "ana")
    registry.remove_system(SYSTEM, receiver.system.pk)
    later = erase_owner(SYSTEM, "ben")
    assert deliver_due(SYSTEM) == 0
    assert (standing(receipt), standing(later)) == (("pending", {"CRM": "waiting"}), ("completed", {}))


def test_a_retried_erasure_gets_the_receipt_that_still_waits(task, fact, host):
    first = erase_owner(host, "ana")
    assert erase_owner(host, "ana") == first
    assert erase_owner(host, "ben") != first
    assert erase_owner(host, "ana", stop_remembering=True).stop_remembering


def test_someone_who_is_erased_again_waits_for_the_ids_that_a_system_still_owes(receiver, task, fact, host):
    remember(host, "Has a dog", owner="zd_1")
    merge_owners(SYSTEM, "zd_1", "ana")
    acknowledgements.confirm(SYSTEM, erase_owner(SYSTEM, "ana").notices.get(system=task).pk)
    remember(host, "Likes jazz")
    again = erase_owner(SYSTEM, "ana")
    assert {notice.system.name: read_ids(notice, SYSTEM.now()) for notice in again.notices.all()} == {
        "CRM": Ids(["ana", "zd_1"], {"mem0": ["m-1"]}),
        "Archive": Ids(["ana"], {}),
    }


@pytest.mark.parametrize(
    "url",
    ["", "crm.test", "ftp://crm.test", "https://", "https://a..test", "https://crm.test:99999", "http://a b"],
)
def test_an_address_that_cannot_be_posted_to_is_refused(db, url):
    with pytest.raises(Invalid, match="Give an address"):
        registry.add_system(SYSTEM, "webhook", "CRM", url=url)
