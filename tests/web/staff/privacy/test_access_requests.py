"""Requests for access, and the register."""

from datetime import UTC, date, datetime

import pytest
from django.urls import reverse

from memadmin.access.actors import acting_at, system_actor
from memadmin.core.errors import Conflict
from memadmin.models import Erasure, Memory, WebhookDelivery
from memadmin.privacy import register, requests
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.erasure.erase import erase_memories, erase_owner, execute_request
from memadmin.privacy.merging.merge import merge_owners
from memadmin.privacy.receipts import due_date
from memadmin.privacy.systems import acknowledgements
from memadmin.privacy.systems.registry import add_system
from tests.fixtures.memories import remember
from tests.fixtures.systems import in_days


@pytest.fixture
def asked(preference, officer):
    return requests.log_request(officer, "ana", kind="access")


@pytest.fixture
def desk(client, officer_staff):
    client.force_login(officer_staff)
    return client


def test_a_customer_asks_in_the_portal_and_the_officer_answers(portal, desk, settings):
    settings.WEBHOOK_URL = "http://127.0.0.1:9/"
    for _ in range(2):
        assert "Our answer is due by" in portal.post("/me/request-access/", follow=True).text
    asked = Erasure.of_any_kind.get()
    assert (asked.due_at, asked.requested_by_kind) == (due_date(asked.requested_at), "owner")
    assert f"/requests/{asked.pk}/" in desk.get("/requests/").text

    page = desk.post(f"/requests/{asked.pk}/answer/", {"note": "By post"}, follow=True).text
    assert all(words in page for words in ("Answered", "By post", "Priya Privacy"))
    assert "Our answer is due by" not in portal.get("/me/choices/").text
    again = desk.post(f"/requests/{asked.pk}/answer/", {"note": "Typed meanwhile"})
    assert (again.status_code, "Typed meanwhile" in again.text) == (409, True)
    # The operator's endpoint would take any of its events for a deletion.
    assert not WebhookDelivery.objects.exists()


def test_it_never_erases_hides_or_passes_for_a_receipt(asked, officer, desk, api, portal):
    with pytest.raises(Conflict, match="for access"):
        execute_request(officer, asked.pk)
    requests.hold_request(officer, asked.pk, "identity")
    assert api.recalled("email") == ["Prefers email"]
    with pytest.raises(Conflict, match="on hold"):
        requests.answer_request(officer, asked.pk)
    desk.post(f"/requests/{asked.pk}/release/")
    requests.answer_request(officer, asked.pk)
    assert api.get(f"/erasures/{asked.pk}").status_code == 404
    assert portal.get(f"/me/receipts/{asked.pk}/").status_code == 404
    assert Memory.objects.count() == 1


def test_it_leaves_the_hold_on_a_deletion_alone(asked, officer, preference):
    deletion = requests.log_request(officer, "ana")
    with pytest.raises(Conflict, match="for deletion"):
        requests.answer_request(officer, deletion.pk)
    requests.hold_request(officer, deletion.pk, "legal_claim")
    requests.answer_request(officer, asked.pk)
    assert erase_owner(officer, "ana").stage == "held"
    preference.owner.refresh_from_db()
    assert preference.owner.held_at


def test_erasing_warns_of_it_and_the_record_says_what_happened(asked, desk, officer, portal):
    assert "Answer that first" in desk.get(f"/owners/{asked.owner_id}/erase/").text
    assert "nothing to send" in portal.get(reverse("portal_erase")).text
    assert erase_owner(officer, "ana") != asked
    assert "erased before this was answered" in desk.get(f"/requests/{asked.pk}/").text


def test_the_register_has_the_periods_requests_and_what_became_of_them(transactional_db, host, officer, desk):
    def on(month, day, hour=12):
        return acting_at(officer, datetime(2026, month, day, hour, tzinfo=UTC))

    def ask(when, name, kind="access"):
        remember(host, "Likes tea", owner=name)
        return requests.log_request(when, name, kind=kind)

    ask(on(2, 28, 23), "before")
    ask(on(4, 1, 0), "after")
    requests.answer_request(on(4, 1, 23), ask(on(3, 1, 0), "in-time").pk)
    requests.answer_request(on(4, 3), ask(on(3, 2), "too-late").pk)
    requests.withdraw_request(on(3, 4), ask(on(3, 3), "took-back").pk)
    erase_memories(on(3, 5), "took-back", [Memory.objects.get(owner__external_id="took-back").pk])
    task = add_system(system_actor(), "task", "Archive")
    execute_request(on(4, 1), ask(on(3, 31, 23), "cus_gone", "deletion").pk)

    def totals(when):
        sqlite_vacuum.vacuum_now(system_actor())
        return register.get_register(when, date(2026, 3, 1), date(2026, 3, 31)).totals

    assert totals(on(4, 30)) == {"in_time": 1, "late": 1, "withdrawn": 1, "unfinished": 1, "overdue": 0}
    assert totals(on(5, 1))["overdue"] == 1
    acknowledgements.confirm(on(5, 2), task.notices.get().pk)
    assert totals(on(5, 3)) == {"in_time": 1, "late": 2, "withdrawn": 1, "unfinished": 0, "overdue": 0}

    period = {"first": "2026-03-01", "last": "2026-03-31"}
    page = desk.get("/requests/register/", period).text
    assert [words in page for words in ("too-late", "cus_gone", "Chosen memories")] == [True, False, False]
    assert "Chosen memories" in desk.get("/requests/register/", period | {"with_partial": "on"}).text


def test_clearing_the_disk_again_after_a_restore_makes_no_erasure_late(preference, officer):
    erase_owner(officer, "ana")
    later = in_days(60)
    Erasure.objects.update(stage="completed", completed_at=later.now())
    assert register.get_register(later, date(2000, 1, 1), date(2999, 1, 1)).totals["in_time"] == 1


@pytest.mark.parametrize(
    ("period", "status", "words"),
    [
        ({"first": "2026-03-02", "last": "2026-03-01"}, 422, "ends before it begins"),
        ({"first": "March"}, 422, "valid date"),
        ({"first": "0001-01-01", "last": "9999-12-31"}, 422, "Shorten it"),
        ({"first": "1999-01-01", "last": "1999-01-01"}, 200, "No request was made"),
    ],
)
def test_a_period_that_gives_no_register_says_why(desk, asked, monkeypatch, period, status, words):
    monkeypatch.setattr(register, "MOST_ROWS", 0)
    page = desk.get("/requests/register/", period)
    assert (page.status_code, words in page.text) == (status, True)


def test_a_request_for_a_merged_id_waits_with_the_receipt_that_settled_it(host, officer, task):
    for name in ("ana", "zd_1"):
        remember(host, "Likes tea", owner=name)
        requests.log_request(officer, name)
    merge_owners(officer, "zd_1", "ana")
    erase_owner(officer, "ana")
    lines = register.get_register(officer, date(2000, 1, 1), date(2999, 1, 1)).lines
    assert [(line.ended_at, line.systems) for line in lines] == [(None, 1)] * 2
