import re
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from memadmin.models import Owner
from memadmin.web.portal import privacy_views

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
