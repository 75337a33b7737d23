import re

import pytest
from django.test import Client
from playwright.sync_api import expect

from memadmin.access.actors import system_actor
from memadmin.models import AuditEvent, System
from memadmin.operations.digest import waiting_work
from memadmin.operations.mail import send_digests
from memadmin.operations.webhooks import deliver_due
from memadmin.privacy import requests
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.privacy.systems import acknowledgements
from memadmin.privacy.systems.registry import remove_system
from tests.fixtures.memories import remember
from tests.fixtures.systems import imported_from, in_days


@pytest.fixture
def receipt(host, receiver, task):
    imported_from("mem0", "<b>row-7</b>", remember(host, "Likes tea", owner="cus_77").memory)
    return erase_owner(host, "cus_77")


def test_a_webhooks_secret_is_shown_once_and_a_refusal_keeps_what_was_typed(client, admin_staff):
    client.force_login(admin_staff)
    form = {"name": "Our CRM", "url": "crm.test/erase", "days": 7}
    refused = client.post("/settings/systems/new/webhook/", form)
    assert (refused.status_code, 'value="Our CRM"' in refused.text) == (422, True)
    form["url"] = "https://crm.test/erase"
    secret = re.search(r"whsec_[^<]+", client.post("/settings/systems/new/webhook/", form).text)[0]
    assert "Another system has this name" in client.post("/settings/systems/new/webhook/", form).text
    assert secret not in client.get(f"/settings/systems/{System.objects.get().pk}/").text


def test_the_public_receipt_names_systems_and_nothing_else(client, receipt, receiver, task, officer):
    receiver.status = 500
    deliver_due(system_actor())
    acknowledgements.confirm(officer, task.notices.get().pk)
    page = Client().get(f"/me/receipts/{receipt.pk}/").text
    assert all(words in page for words in ("not yet everywhere", "CRM", "Archive", "Not yet confirmed"))
    hidden = (
        "Everything is deleted",
        "cus_77",
        "row-7",
        "hush",
        "basement",
        "Priya",
        "HTTP 500",
        "/requests/",
    )
    assert [words for words in hidden if words in page] == []


def test_staff_see_why_it_waits_and_only_handlers_see_the_ids(
    client, receipt, receiver, task, auditor_staff, officer_staff
):
    receiver.status = 500
    deliver_due(system_actor())
    client.force_login(auditor_staff)
    pages = client.get(f"/requests/{receipt.pk}/").text + client.get("/requests/").text
    assert (pages.count("It answered HTTP 500"), "cus_77" in pages) == (2, False)

    client.force_login(officer_staff)
    url = f"/requests/systems/{task.notices.get().pk}/"
    page = client.get(url).text
    assert all(words in page for words in ("cus_77", "&lt;b&gt;row-7", "basement"))
    assert AuditEvent.objects.filter(action="system.read_ids").count() == 1
    assert "Confirmed by Priya Privacy" in client.post(f"{url}confirm/", follow=True).text
    assert "cus_77" not in client.get(url, follow=True).text


def test_late_systems_reach_admins_and_officers(
    receipt, smtp_inbox, host, admin_staff, officer_staff, reviewer_staff
):
    assert send_digests(in_days(0)) == 0
    assert send_digests(in_days(8)) == 2
    assert {mail["To"] for mail in smtp_inbox} == {admin_staff.email, officer_staff.email}
    assert all("2 deletions in other systems are late" in mail["Subject"] for mail in smtp_inbox)


def test_what_a_removed_system_left_reaches_the_digest_before_it_is_late(receipt, receiver):
    remove_system(system_actor(), receiver.system.pk)
    assert [item.summary for item in waiting_work(in_days(1))] == ["2 deletions wait to be done by hand"]


def test_erasing_an_imported_memory_says_first_who_will_be_told(client, reviewer_staff, host, task):
    imported = imported_from("mem0", "m-1", remember(host, "Likes tea").memory)
    own = remember(host, "Has a dog").memory
    client.force_login(reviewer_staff)
    pages = [client.get(f"/memories/{memory.pk}/erase/").text for memory in (imported, own)]
    assert ["<strong>Archive</strong>" in page for page in pages] == [True, False]


def test_an_officers_digest_has_requests_and_no_claims(smtp_inbox, host, officer):
    remember(host, "Prefers SMS", "email")
    requests.log_request(officer, "ana", kind="access")
    assert send_digests(in_days(26)) == 1
    assert smtp_inbox[0]["Subject"] == "Waiting in memadmin: 1 request for access is due"


def test_an_officer_does_a_task_in_the_browser(visit, check_page, receipt, officer_staff):
    page = visit("/", officer_staff)
    check_page(page, "requests-with-systems")
    page.get_by_role("link", name="Archive").click()
    expect(page.get_by_text("cus_77")).to_be_visible()
    check_page(page, "system-task")
    page.get_by_role("button", name="Confirm that they are deleted").click()
    expect(page.get_by_text("Confirmed by Priya Privacy")).to_be_visible()
    page.goto(page.url.replace(str(receipt.pk), "register"))
    expect(page.get_by_text("Other systems: 1 of 2")).to_be_visible()
    check_page(page, "register")
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.get_by_role("heading", level=1)).to_have_css("color", "rgb(26, 26, 35)")
