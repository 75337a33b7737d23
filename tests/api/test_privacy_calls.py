import json
from datetime import datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memadmin.models import Owner
from memadmin.privacy import requests
from tests.fixtures.api import Api


def refusal(response):
    return response.status_code, response.json()["code"]


def exported(api, owner="ana"):
    return json.loads(api.get("/export", owner=owner).getvalue())


def test_a_receipt_has_counts_and_can_be_read_again(api):
    api.stored("Likes tea", run="r1")
    receipt = api.post("/erasures", owner="ana").json()
    assert receipt["status"] == ("pending" if connection.vendor == "sqlite" else "completed")
    assert receipt["counts"] == {"memories": 1, "owner": 1, "runs": 1, "search_entries": 1, "transitions": 1}
    assert api.get(f"/erasures/{receipt['id']}", owner="anyone").json() == receipt
    assert receipt["receipt_url"].endswith(f"/me/receipts/{receipt['id']}/")
    assert refusal(api.get("/erasures/nonsense")) == (404, "not_found")
    assert refusal(Api(owner="ben").get(f"/erasures/{receipt['id']}")) == (404, "not_found")


@pytest.mark.parametrize("body", [{}, {"owner": ""}, {"owner": None}, {"owner": "ana", "all": True}])
def test_an_erasure_that_names_nobody_is_refused(api, body):
    api.stored("Likes tea")
    assert refusal(api.post("/erasures", **body)) == (422, "invalid")
    assert api.recalled("tea") == ["Likes tea"]


def test_a_held_request_is_reported_without_its_note(api, admin):
    api.stored("Likes tea")
    requests.hold_request(admin, requests.log_request(admin, "ana").pk, "other", "Private")
    answer = api.post("/erasures", owner="ana")
    assert (answer.json()["status"], answer.json()["receipt_url"]) == ("held", None)
    assert b"Private" not in answer.content


def test_a_memory_is_erased_only_under_its_own_owner(api):
    memory = api.stored("Likes tea")
    api.stored("Likes coffee", owner="ben")
    for owner in ("ben", "nobody"):
        assert refusal(api.delete(f"/memories/{memory['id']}", owner=owner)) == (404, "not_found")
    assert api.delete(f"/memories/{memory['id']}", owner="ana").json()["scope"] == "memory"
    assert refusal(api.delete(f"/memories/{memory['id']}", owner="ana")) == (404, "not_found")


def test_details_are_set_kept_and_cleared(api, plain_api):
    assert (
        api.put("/owners", owner="ana", name="Ana", email=" Ana@Example.com").json()["email"]
        == "ana@example.com"
    )
    renamed = plain_api.put("/owners", owner="ana", name="Ana Silva").json()
    assert (renamed["name"], renamed["email"], Owner.objects.get().email) == (
        "Ana Silva",
        None,
        "ana@example.com",
    )
    assert refusal(plain_api.put("/owners", owner="ana", email="eve@example.com")) == (403, "forbidden")
    assert api.put("/owners", owner="ana", email="").json()["email"] is None


@pytest.mark.parametrize(
    "fields", [{"email": "ana"}, {"email": "a@example.com\nBcc: e@example.com"}, {"name": "n" * 256}]
)
def test_bad_details_store_nothing(api, fields):
    assert refusal(api.put("/owners", owner="ana", **fields)) == (422, "invalid")
    assert not Owner.objects.exists()


def test_stop_remembering_holds_until_the_host_takes_it_back(api, plain_api):
    api.post("/erasures", owner="ana", stop_remembering=True)
    for refused in (
        api.write("A"),
        api.put("/owners", owner="ana", name="Ana"),
        api.post("/portal-links", owner="ana"),
    ):
        assert refusal(refused) == (422, "erased")
    assert not Owner.objects.exists()
    assert refusal(plain_api.put("/owners", owner="ana", remember=True)) == (403, "forbidden")
    api.put("/owners", owner="ana", remember=True)
    assert api.write("A").status_code == 201


def test_a_portal_link_lasts_fifteen_minutes(api):
    response = api.post("/portal-links", owner="ana")
    left = datetime.fromisoformat(response.json()["expires_at"]) - timezone.now()
    assert (response.status_code, round(left / timedelta(minutes=1))) == (201, 15)


def test_an_export_has_history_and_evidence_and_nothing_of_anyone_else(api):
    api.stored("Works at Acme", subject="job", evidence="“I work at Acme”", run="r1")
    api.stored("Works at Borealis", subject="job")
    api.stored("Likes coffee", owner="ben")
    export = exported(api)
    assert (export["format"], export["version"], export["owner"]["external_id"]) == (
        "memadmin-export",
        1,
        "ana",
    )
    assert [(m["text"], m["status"], m["evidence"], m["agent"]) for m in export["memories"]] == [
        ("Works at Acme", "superseded", "“I work at Acme”", "support"),
        ("Works at Borealis", "active", "", "support"),
    ]
    assert export["memories"][0]["run"] == export["runs"][0]["id"]
    assert exported(api) == export
    assert exported(api, "nobody")["memories"] == []
