import re
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from memadmin.models import Owner
from memadmin.privacy.receipts import SHORT_TRIES_IN_ALL, SHORT_TRIES_OF_A_CLIENT
from memadmin.web.portal import privacy_views
from tests.fixtures.memories import remember
from tests.fixtures.portal import hidden_fields

EVERYTHING = "/me/delete-everything/"


@pytest.fixture
def form(portal):
    return {"ticket": re.search(r'name="ticket" value="(.+?)"', portal.get(EVERYTHING).text)[1]}


def test_a_second_tap_on_delete_everything_ends_on_the_same_receipt(portal, form):
    first = portal.post(EVERYTHING, form)["Location"]
    assert first.startswith("/me/receipts/")
    assert portal.post(EVERYTHING, form)["Location"] == first
    assert portal.post(EVERYTHING, {"ticket": form["ticket"] + "x"})["Location"] == "/me/?ended=1"
    with time_machine.travel(timezone.now() + timedelta(minutes=31)):
        assert portal.post(EVERYTHING, form)["Location"] == "/me/?ended=1"


def test_two_taps_served_at_once_end_on_the_receipt_that_counts(portal, form, monkeypatch):
    erase, first = privacy_views.erase_owner, []

    def overtaken(*args, **kwargs):
        first.append(erase(*args, **kwargs))
        return erase(*args, **kwargs)

    monkeypatch.setattr(privacy_views, "erase_owner", overtaken)
    assert portal.post(EVERYTHING, form)["Location"] == f"/me/receipts/{first[0].pk}/"


def test_the_form_without_a_sign_in_erases_nothing(form):
    assert Client().post(EVERYTHING, form)["Location"] == "/me/?ended=1"
    assert Owner.objects.filter(external_id="ana").exists()


def test_a_number_copied_with_its_line_break_is_found(portal, form):
    address = portal.post(EVERYTHING, form)["Location"]
    number = address.split("/")[-2].upper()
    assert Client().get("/me/receipts/", {"id": f"{number[:19]} {number[19:]}\n"})["Location"] == address


@pytest.mark.parametrize("address", ["/me/receipts/?id=0d83e397", "/me/receipts/0d83e397/"])
def test_a_mistyped_number_can_be_put_right(client, db, address):
    page = client.get(address)
    assert page.status_code == 404
    assert "no receipt with this number" in page.text
    assert 'value="0d83e397"' in page.text


def test_a_short_number_works_but_cannot_be_tried_often(portal, form):
    address = portal.post(EVERYTHING, form)["Location"]
    number = address.split("/")[-2]

    def check(typed, client=0):
        return Client(REMOTE_ADDR=f"192.0.2.{client}").get("/me/receipts/", {"id": typed})

    assert check(number[:7]).status_code == Client().get(f"/me/receipts/{number[:8]}/").status_code == 404
    for _ in range(SHORT_TRIES_OF_A_CLIENT):
        assert check(number[:8])["Location"] == address
    assert check(number[:8]).status_code == 429
    others = [check("00000000", client).status_code for client in range(1, SHORT_TRIES_IN_ALL + 1)]
    assert others.count(429) == SHORT_TRIES_OF_A_CLIENT
    assert check(number)["Location"] == address


def test_delete_everything_says_that_it_ends_a_pause(portal):
    assert "ends your pause" not in portal.get(EVERYTHING).text
    portal.post("/me/pause/", {"paused": "yes"})
    assert "ends your pause" in portal.get(EVERYTHING).text


def test_delete_everything_asks_again_if_more_has_come(portal, host, form):
    remember(host, "Has a cat")
    again = portal.post(EVERYTHING, form)
    assert (again.status_code, Owner.objects.count()) == (409, 1)
    portal.post(EVERYTHING, hidden_fields(again))
    assert not Owner.objects.exists()
