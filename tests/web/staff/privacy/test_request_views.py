from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from memadmin.models import Erasure, Memory
from memadmin.privacy import requests
from memadmin.privacy.erasure.erase import erase_owner, execute_request
from tests.fixtures.memories import remember
from tests.fixtures.portal import hidden_fields
from tests.fixtures.privacy import approve, columns_holding, propose


def asked(host, reviewer, owner, days_ago):
    remember(host, "Likes tea", owner=owner)
    return requests.log_request(reviewer, owner, received_at=host.now() - timedelta(days=days_ago))


@pytest.fixture
def busy_desk(host, reviewer, admin):
    asked(host, reviewer, "cus-fresh", 1)
    asked(host, reviewer, "cus-soon", 26)
    held = requests.hold_request(
        admin, asked(host, reviewer, "cus-late", 40).pk, "legal_claim", "Warranty case"
    )
    approve(propose(host, "- Greta Lindholm always pays late", owner="cus-gone", shared=True))
    erase_owner(admin, "cus-gone")
    return held


def test_requests_come_by_due_date_and_late_ones_stand_out(client, auditor_staff, busy_desk):
    client.force_login(auditor_staff)
    page = client.get("/requests/").text
    marks = ("cus-late", "Overdue", "cus-soon", "Due soon", "cus-fresh", "always pays late")
    assert sorted(marks, key=page.index) == list(marks)


def test_a_receipt_is_checked_by_its_id(client, auditor_staff, busy_desk):
    client.force_login(auditor_staff)
    receipt = Erasure.objects.get(closed_at__isnull=False)
    assert "Ada Admin" in client.get("/requests/", {"id": f" {receipt.pk} "}, follow=True).text
    assert client.get("/requests/", {"id": "nonsense"}).status_code == 404
    assert client.get(f"/me/receipts/{busy_desk.pk}/").status_code == 404


def test_a_receipt_is_checked_by_the_short_number_that_the_list_shows(client, auditor_staff, busy_desk):
    client.force_login(auditor_staff)
    receipt = Erasure.objects.get(closed_at__isnull=False)
    short, address = str(receipt.pk)[:8], f"/requests/{receipt.pk}/"
    assert f">{short}<" in client.get("/requests/").text
    assert client.get("/requests/", {"id": short.upper()})["Location"] == address
    whole, receipt.pk = receipt.pk, UUID(short + "0" * 24)
    receipt.save(force_insert=True)
    page = client.get("/requests/", {"id": short})
    assert "More than one" in page.text
    assert f'value="{short}"' in page.text
    assert client.get("/requests/", {"id": whole})["Location"] == address


@pytest.mark.parametrize(("day", "late"), [((2031, 4, 2, 23, 59), False), ((2031, 4, 3, 0, 0), True)])
def test_a_request_is_late_only_after_its_due_day(client, admin_staff, host, day, late):
    remember(host, "Likes tea")
    with time_machine.travel(datetime(*day, tzinfo=UTC), tick=False):
        client.force_login(admin_staff)
        address = client.post("/requests/new/", {"owner": "ana", "received": "2031-03-02"})["Location"]
        assert ("Overdue" in client.get(address).text) == late
        form = hidden_fields(client.get(f"{address}erase/"))
        assert ("Late<" in client.post(f"{address}erase/", form, follow=True).text) == late


def test_erasing_on_a_request_asks_first_and_again_if_more_has_come(client, admin_staff, host, reviewer):
    address = f"/requests/{asked(host, reviewer, 'ana', 1).pk}/erase/"
    client.force_login(admin_staff)
    assert client.post(address).status_code == 409
    form = hidden_fields(client.get(address))
    remember(host, "Likes coffee")
    again = client.post(address, form | {"stop": "on"})
    assert (again.status_code, Memory.objects.count()) == (409, 2)
    assert 'name="stop" checked' in again.text
    done = client.post(address, hidden_fields(again) | {"stop": "on"}, follow=True)
    assert "Erased the customer, with 2 memories." in done.text
    assert Erasure.objects.get().stop_remembering


def test_a_note_outlives_a_refusal(client, admin_staff, admin, host):
    logged = asked(host, admin, "ana", 1)
    client.force_login(admin_staff)
    second = client.post("/requests/new/", {"owner": "ana", "note": "Rang twice"})
    assert (second.status_code, "Rang twice" in second.text) == (409, True)
    requests.withdraw_request(admin, logged.pk)
    late = client.post(f"/requests/{logged.pk}/hold/", {"reason": "other", "note": "Warranty case"})
    assert (late.status_code, "Warranty case" in late.text) == (409, True)


def test_a_mistyped_owner_keeps_the_form(client, reviewer_staff):
    client.force_login(reviewer_staff)
    page = client.post("/requests/new/", {"owner": "nobody", "note": "By phone"})
    assert (page.status_code, "By phone" in page.text, "no customer with exactly" in page.text) == (
        422,
        True,
        True,
    )


def test_the_screen_costs_the_same_for_few_rows_and_for_many(client, host, admin, admin_staff, busy_desk):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get("/requests/")
        return len(captured)

    client.force_login(admin_staff)
    few = queries()
    for number in range(50):
        logged = asked(host, admin, f"owner-{number}", 3)
        if number % 3 == 0:
            approve(propose(host, f"- Rule {number}", owner=f"owner-{number}", shared=True))
            execute_request(admin, logged.pk)
    assert queries() == few


@pytest.mark.each_database
def test_a_reviewer_logs_and_an_admin_erases_in_a_browser(
    transactional_db, visit, check_page, host, busy_desk
):
    owner = remember(host, "Codeword zqxmarkqz", owner="cus-zqxmarkqz", run="r1").memory.owner
    page = visit(f"/requests/new/?owner={owner.pk}", "reviewer")
    page.get_by_label("Note").fill("Rang, and gave the postcode of zqxmarkqz.")
    check_page(page, "request-log")
    page.get_by_role("button", name="Log the request").click()
    expect(page.get_by_text("Only an admin or a privacy officer can carry this out.")).to_be_visible()

    page = visit("/requests/", "admin")
    check_page(page, "requests")
    page.get_by_role("link", name="cus-zqxmarkqz").click()
    page.get_by_text("Hold this request").click()
    check_page(page, "request")
    page.get_by_role("button", name="Hold", exact=True).click()
    page.get_by_role("button", name="Lift the hold").click()
    page.get_by_role("link", name="Erase everything").click()
    check_page(page, "request-erase")
    page.get_by_role("button", name="Erase everything").click()
    expect(page.get_by_text("Completed")).to_be_visible(timeout=30_000)
    check_page(page, "receipt")
    assert columns_holding("zqxmarkqz") == set()

    page.goto("/requests/")
    page.get_by_text("Erase…").click()
    page.get_by_role("button", name="Erase from every version").click()
    expect(page.get_by_text("The line is erased")).to_be_visible()
    assert columns_holding("Lindholm") == set()


def test_the_screens_that_ask_first_in_a_browser(transactional_db, visit, check_page, host):
    old, _new = (remember(host, f"Lives in {city}", subject="home").memory for city in ("Porto", "Lisbon"))
    remember(host, "Is a nurse", evidence="I am a nurse who lives in Lisbon.")
    page = visit(f"/owners/{old.owner_id}/erase/", "admin")
    check_page(page, "owner-erase")
    for path, name in (
        (f"/owners/{old.owner_id}/portal-link/", "portal-link"),
        ("/settings/portal/", "settings-portal"),
    ):
        page.goto(path)
        check_page(page, name)
    page.goto(f"/memories/{old.pk}/erase/")
    check_page(page, "memory-erase")
    page.get_by_label("Is a nurse").check()
    page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.get_by_role("heading", name="Receipt")).to_be_visible()
    assert Memory.objects.get().evidence == "I am a nurse who [erased]."
