import pytest
from django.test import Client

from memadmin.access.lookups import find_owner
from memadmin.privacy import requests
from tests.fixtures.api import Api
from tests.fixtures.merging import active, merge
from tests.fixtures.portal import hidden_fields
from tests.fixtures.screens import press


@pytest.fixture
def desk(officer_staff):
    client = Client()
    client.force_login(officer_staff)
    return client


@pytest.fixture
def pair(api):
    for name, town in (("zd_4411", "Oslo"), ("cus_9001", "Bergen")):
        api.stored(f"Lives in {town}", owner=name, subject="home town")
        api.put("/owners", owner=name, email="ana@example.com")
    return find_owner("zd_4411"), find_owner("cus_9001")


def test_a_shared_address_is_pointed_out_on_the_customers_page_and_on_a_deletion_request(desk, admin, pair):
    request = requests.log_request(admin, "cus_9001")
    for address in (f"/owners/{pair[1].pk}/", f"/owners/{pair[1].pk}/ids/", f"/requests/{request.pk}/"):
        assert "zd_4411" in desk.get(address).text
    merge("cus_9001", "zd_4411")
    for address in (f"/requests/{request.pk}/", f"/requests/{request.pk}/erase/"):
        page = desk.get(address).text
        assert ("same e-mail address" in page, "covers all of their ids" in page) == (False, True)


def test_a_merge_does_what_its_preview_showed_or_nothing(desk, api, pair):
    address, bound = f"/owners/{pair[1].pk}/merge/{pair[0].pk}/", Api(owner="zd_4411")
    page = desk.get(address)
    assert all(text in page.text for text in ("Lives in Oslo", "Lives in Bergen", bound.key.prefix))
    api.stored("Has diabetes", owner="zd_4411")
    again = desk.post(address, hidden_fields(page) | {"key": bound.key.pk})
    assert (again.status_code, f'"{bound.key.pk}" checked' in again.text) == (409, True)
    assert active("cus_9001") == ["Lives in Bergen"]

    done = desk.post(address, hidden_fields(again), follow=True)

    assert "Merged. 2 memories moved. 1 question waits. 1 key is suspended." in done.text
    assert "merged already" in desk.post(address, hidden_fields(again), follow=True).text
    press(desk, done, "Let it reach every id")
    assert bound.get("/memories").json()["total"] == 3


def test_a_merged_id_is_found_and_its_old_address_leads_to_the_person(desk, pair):
    merge("zd_4411", "cus_9001")
    assert desk.get("/find/", {"q": "zd_4411"}).url == f"/owners/{pair[1].pk}/"
    assert "cus_9001" in desk.get("/owners/", {"q": "zd_44"}).text
    assert "Lives in Bergen" in desk.get(f"/owners/{pair[0].pk}/").text


def test_a_split_asks_again_if_an_agent_wrote_meanwhile(desk, api, pair):
    merge("zd_4411", "cus_9001")
    address = f"/owners/{pair[1].pk}/split/{pair[0].pk}/"
    page = desk.get(address)
    cat = api.stored("Has a cat", owner="zd_4411")["id"]
    again = desk.post(address, hidden_fields(page))
    assert (again.status_code, f'"{cat}" checked' in again.text) == (409, True)

    done = desk.post(address, hidden_fields(again) | {"leaves": cat}, follow=True)

    assert "Split off, with 2 memories." in done.text
    assert (active("zd_4411"), active("cus_9001")) == (["Has a cat", "Lives in Oslo"], ["Lives in Bergen"])
    assert desk.post(address, hidden_fields(again)).status_code == 404
