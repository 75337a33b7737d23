"""Erasing one memory takes no other, unless it is ticked: in the portal, on the staff screen and over HTTP."""

import re

import pytest
from django.test import Client
from playwright.sync_api import expect

from memadmin.models import Erasure, Memory
from memadmin.privacy.portal.links import create_link
from tests.fixtures.memories import remember
from tests.fixtures.portal import hidden_fields, sign_in_owner
from tests.fixtures.privacy import token_of

DELIVERY, LUND, BERG = "Deliver to Kirkegata 5, Oslo", "Dr Lund in Oslo", "Dr Berg in Bergen"


def texts():
    return set(Memory.objects.values_list("text", flat=True))


def pk_of(text):
    return Memory.objects.get(text=text).pk


def memories_counted(page):
    return int(re.search(r'<dt>Memories, [^<]*</dt><dd class="num">(\d+)', page.text)[1])


@pytest.fixture
def oslo(host):
    remember(host, DELIVERY)
    for text in (LUND, BERG):
        remember(host, text, subject="dentist")
    return remember(host, "Oslo", subject="favourite city").memory


@pytest.fixture(params=["portal", "staff"])
def screen(request, oslo, reviewer_staff):
    client = Client()
    if request.param == "portal":
        return sign_in_owner(client, oslo.owner), f"/me/delete/?id={oslo.pk}"
    client.force_login(reviewer_staff)
    return client, f"/memories/{oslo.pk}/erase/"


def test_by_default_nothing_else_goes(screen):
    client, address = screen
    page = client.get(address)
    assert (DELIVERY in page.text, LUND in page.text, BERG in page.text) == (True, True, False)
    assert (page.text.count('name="also"'), " checked" in page.text, memories_counted(page)) == (2, False, 1)
    client.post(address, hidden_fields(page))
    assert texts() == {DELIVERY, LUND, BERG}
    assert Erasure.objects.get().mentions_left == 2


def test_a_ticked_old_version_goes_alone_and_the_count_follows(screen):
    client, address = screen
    form = hidden_fields(client.get(address)) | {"also": pk_of(LUND)}
    assert (memories_counted(client.post(address, form | {"recount": ""})), len(texts())) == (2, 4)
    assert memories_counted(client.post(address, form, follow=True)) == 2
    assert texts() == {DELIVERY, BERG}
    assert Memory.objects.get(text=BERG).status == "active"


def test_a_rival_that_arrives_is_shown_before_it_goes(screen, host):
    client, address = screen
    ticks = {"also": pk_of(LUND)}
    form = hidden_fields(client.get(address)) | ticks
    remember(host, "Tromsø", "email", subject="favourite city")
    again = client.post(address, form)
    assert (again.status_code, len(texts()), memories_counted(again)) == (409, 5, 3)
    assert re.search(r'id="rivals">(Rival claims|Unconfirmed notes).*Tromsø', again.text, re.DOTALL)
    assert f'value="{ticks["also"]}" checked' in again.text
    client.post(address, hidden_fields(again) | ticks)
    assert texts() == {DELIVERY, BERG}


def test_a_tick_reaches_only_what_was_listed(screen, host):
    client, address = screen
    theirs = remember(host, "Lives in Oslo", owner="ben").memory
    client.post(address, hidden_fields(client.get(address)) | {"also": [theirs.pk, pk_of(BERG), "x"]})
    assert texts() == {DELIVERY, LUND, BERG, "Lives in Oslo"}


def test_everywhere_over_http_takes_only_the_versions_that_match(api, oslo):
    receipt = api.delete(f"/memories/{oslo.pk}", owner="ana", everywhere="true").json()
    assert (texts(), receipt["counts"]["memories"]) == ({BERG}, 3)


def test_the_count_follows_the_ticks_in_a_browser(transactional_db, visit, check_page, host, oslo):
    remember(host, "Tromsø", "email", subject="favourite city")
    remember(host, "# Trips\nOslo in May, then home.\n", path="/memories/trips.md")
    portal = visit(f"/me/enter/?token={token_of(create_link(host, 'ana').url)}")
    portal.get_by_role("button", name="Continue").click()
    portal.goto(f"/me/delete/?id={oslo.pk}")
    for name, page in (("staff", visit(f"/memories/{oslo.pk}/erase/", "reviewer")), ("portal", portal)):
        count = page.locator("#erasure-counts dd").first
        expect(count).to_have_text("2")
        page.get_by_label(LUND).check()
        expect(count).to_have_text("3")
        check_page(page, f"erase-ticks-{name}")
        page.get_by_label("All of these").check()
        expect(count).to_have_text("4")
        page.get_by_label("All of these").uncheck()
        expect(count).to_have_text("3")
    portal.get_by_role("button", name="Delete", exact=True).click()
    expect(portal.get_by_role("heading", name="It is deleted")).to_be_visible()
    assert texts() == {DELIVERY, BERG, "# Trips\nOslo in May, then home.\n"}
