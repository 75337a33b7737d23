import re
from datetime import timedelta

import pytest
from django.db.models import UniqueConstraint
from django.test import Client
from django.utils import timezone

from memadmin.access.lookups import find_owner
from memadmin.core.errors import Conflict, Forbidden
from memadmin.models import Erasure, Memory, Owner, Run, TranscriptEvent
from memadmin.privacy import inventory, requests
from memadmin.privacy.erasure.erase import execute_request
from memadmin.privacy.merging import merge as merging
from memadmin.privacy.merging import tables
from memadmin.privacy.portal.links import create_link, is_usable
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from tests.fixtures.api import Api
from tests.fixtures.memories import remember, take_step
from tests.fixtures.merging import active, exported, merge, split
from tests.fixtures.portal import sign_in_owner
from tests.fixtures.privacy import token_of
from tests.fixtures.review import at_once


@pytest.fixture
def two(api):
    api.stored("Has diabetes", owner="zd")
    api.stored("Likes tea", owner="cus")


def test_every_table_of_an_owner_has_a_way_through_a_merge_and_a_split():
    for model in tables.owner_models():
        tables.way_of(model)
    # Parents move first, and their rows are found by that.
    for position, model in enumerate(tables.owner_models()):
        if tables.way_of(model) is tables.Way.FOLLOWS:
            parent = next(link for link in tables.links_of(model) if not link.null).related_model
            assert parent in tables.owner_models()[:position], model
    with pytest.raises(TypeError, match="could not tell whose"):
        tables.way_of(Erasure)


def test_a_merge_makes_room_under_every_constraint_on_an_owner():
    """A new one needs a step in `merge_owners`, and a test of its clash."""
    handled = {"one_active_for_a_subject_or_path", "run_once", "agentless_run_once"}
    handled |= {"one_playbook_for_an_owner", "finding_once"}
    found = set()
    for meta in (table.model._meta for table in inventory.ABOUT_AN_OWNER):
        found |= {c.name for c in meta.constraints if isinstance(c, UniqueConstraint) and "owner" in c.fields}
        found |= {str(names) for names in meta.unique_together if "owner" in names}
        assert not meta.get_field("owner").unique or tables.way_of(meta.model) is tables.Way.ENDS
    assert found == handled


def test_either_id_reads_writes_exports_and_erases_the_same_person(api, two):
    reply = api.post("/owners/merge", owner="zd", into="cus")
    assert reply.status_code == 200
    assert [reply.json()[name] for name in ("ids", "merged", "memories")] == [["cus", "zd"], True, 1]
    assert api.stored("Lives in Oslo", owner="zd")["owner"] == "zd"
    for name in ("zd", "cus"):
        listed = api.get("/memories", owner=name).json()["items"]
        assert {(m["text"], m["owner"]) for m in listed} == {(text, name) for text in active("cus")}
        assert api.recalled("diabetes", name) == ["Has diabetes"]
        assert "Likes tea" in api.get("/context", owner=name).json()["text"]
    assert exported(api, "zd") == exported(api, "cus")
    assert [row["external_id"] for row in exported(api, "cus")["owner"]["merged"]] == ["zd"]
    assert Owner.objects.count() == 1

    receipt = api.post("/erasures", owner="zd", stop_remembering=True).json()

    assert (receipt["counts"]["memories"], receipt["counts"]["owner"]) == (3, 1)
    assert not Owner.with_merged.exists()
    assert {api.write("Back again", owner=name).json()["code"] for name in ("zd", "cus")} == {"erased"}


def test_mem0s_protocol_takes_either_id(api, two):
    merge()
    found = api.client.post("/mem0/v3/memories/", {"filters": {"user_id": "zd"}}, "application/json").json()[
        "results"
    ]
    assert {(m["memory"], m["user_id"]) for m in found} == {("Has diabetes", "zd"), ("Likes tea", "zd")}


def test_a_visitor_can_be_merged_into_an_account_that_is_new_and_merging_again_changes_nothing(api):
    api.stored("Looked at tents", owner="visitor")
    assert api.post("/owners/merge", owner="visitor", into="new").json()["merged"]
    assert api.recalled("tents", "new") == ["Looked at tents"]
    for owner, into in (("visitor", "new"), ("new", "visitor")):
        again = api.post("/owners/merge", owner=owner, into=into).json()
        assert (again["merged"], again["owner"]) == (False, "new")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"owner": "zd"}, 422),
        ({"owner": "zd", "into": "zd"}, 422),
        ({"owner": "zd", "into": ""}, 422),
        ({"owner": "zd", "into": "a\x00b"}, 422),
        ({"owner": "nobody", "into": "cus"}, 404),
        ({"owner": "nobody", "into": "new"}, 404),
    ],
)
def test_a_merge_that_is_refused_changes_nothing(api, two, body, status):
    assert api.post("/owners/merge", **body).status_code == status
    assert sorted(Owner.objects.values_list("external_id", flat=True)) == ["cus", "zd"]


def test_nobody_is_merged_into_an_id_that_asked_not_to_be_remembered(api, two):
    api.post("/erasures", owner="cus", stop_remembering=True)
    assert api.post("/owners/merge", owner="zd", into="cus").json()["code"] == "erased"
    assert list(Owner.with_merged.values_list("external_id", flat=True)) == ["zd"]


def test_one_person_has_a_limited_number_of_ids(api, two, monkeypatch):
    monkeypatch.setattr(merging, "MOST_IDS", 2)
    merge()
    assert api.post("/owners/merge", owner="zd", into="third").status_code == 409


@pytest.mark.parametrize("bound_to", ["zd", "cus"])
def test_a_bound_key_cannot_merge_and_gains_nothing_unless_staff_say_so(two, bound_to):
    bound, allowed = Api(owner=bound_to), Api(owner=bound_to)
    assert bound.post("/owners/merge", owner="zd", into="cus").status_code == 403
    assert merge(extend=[allowed.key.pk]).keys_suspended == (bound_to == "zd")
    assert bound.get("/memories").status_code == (403 if bound_to == "zd" else 200)
    for reply in (
        bound.get("/export"),
        bound.put("/owners", email="eve@example.com"),
        bound.post("/portal-links"),
        bound.post("/erasures"),
    ):
        assert (reply.status_code, "reach both" in reply.json()["detail"]) == (403, True)
    assert {allowed.get("/memories", owner=name).json()["total"] for name in ("zd", "cus")} == {2}

    split()
    assert {key.get("/memories").json()["total"] for key in (bound, allowed)} == {1}
    merge()
    assert allowed.get("/export").status_code == 403


def test_the_key_of_a_customer_who_signs_in_keeps_what_it_had(api):
    own = Api(owner="cus")
    own.stored("Likes tea", owner="cus")
    for text in ("Likes tea", "Has diabetes"):
        api.stored(text, owner="zd")
    api.put("/owners", owner="zd", name="Zed", email="zed@example.com")
    merge()
    own.stored("Has a cat", owner="cus")
    assert sorted(m["text"] for m in own.get("/memories").json()["items"]) == ["Has a cat", "Likes tea"]
    assert active("cus") == ["Has a cat", "Has diabetes", "Likes tea"]
    assert "zed" not in own.put("/owners").text.lower()
    assert own.get("/memories", owner="zd").status_code == 403


def test_a_key_made_for_a_merged_id_leaves_with_it(two):
    merge()
    key = Api(owner="zd")
    assert key.get("/memories").json()["total"] == 2
    split()
    assert [m["text"] for m in key.get("/memories").json()["items"]] == ["Has diabetes"]


def test_a_merge_and_a_split_end_portal_links_and_sign_ins(host, two):
    for step in (merge, split):
        browsers = [sign_in_owner(Client(), Owner(external_id=name)) for name in ("zd", "cus")]
        tokens = [token_of(create_link(host, name).url) for name in ("zd", "cus")]
        assert all(re.search("diabetes|Likes tea", browser.get("/me/").text) for browser in browsers)
        step()
        assert not any(is_usable(token, timezone.now()) for token in tokens)
        assert not any(
            text in browser.get("/me/").text for browser in browsers for text in ("diabetes", "Likes tea")
        )


@pytest.mark.parametrize("strict", ["zd", "cus"])
def test_the_stricter_pause_wins_and_goes_back_with_its_owner(api, two, strict):
    Owner.objects.filter(external_id=strict).update(paused_at=timezone.now())
    merge()
    assert {api.write("New", owner=name).json()["code"] for name in ("zd", "cus")} == {"owner_paused"}
    split()
    assert [owner.external_id for owner in Owner.objects.exclude(paused_at=None)] == [strict]


@pytest.mark.parametrize(("held", "other"), [("zd", "cus"), ("cus", "zd")])
def test_a_hold_on_either_keeps_both_and_one_erasure_settles_both_requests(api, admin, two, held, other):
    first = requests.log_request(admin, other, stop_remembering=True)
    second = requests.hold_request(admin, requests.log_request(admin, held).pk, "legal_duty")
    merge()
    assert api.post("/erasures", owner=other).json()["status"] == "held"
    with pytest.raises(Conflict):
        execute_request(admin, first.pk)
    assert api.recalled("tea", other) == []
    split()
    assert [owner.external_id for owner in Owner.objects.exclude(held_at=None)] == [held]
    merge()
    requests.release_request(admin, second.pk)

    receipt = execute_request(admin, second.pk)

    assert receipt.stop_remembering
    assert api.get(f"/erasures/{first.pk}").json()["id"] == str(receipt.pk)
    assert not requests.open_requests(admin).exists()


@pytest.mark.parametrize(("first", "second"), [("zd", "cus"), ("cus", "zd")])
def test_what_was_rejected_or_erased_under_one_id_is_refused_under_the_other(
    api, host, reviewer, two, first, second
):
    take_step(
        reviewer, lifecycle.reject, remember(host, "Wants a refund to Peru", "email", owner=first).memory
    )
    api.delete(f"/memories/{api.stored('Was in prison once', owner=first)['id']}", owner=first)
    merge()
    assert api.write("Wants a refund to Peru", "email", owner=second).json()["code"] == "previously_rejected"
    assert api.write("Was in prison once", "email", owner=second).json()["code"] == "erased"
    split()
    assert api.write("Was in prison once", "email", owner=second).status_code == 201


def test_after_an_erasure_each_ids_runs_and_texts_are_refused_under_the_other(api):
    api.stored("Has type two diabetes", owner="zd", run="r1")
    merge()
    api.post("/erasures", owner="cus")
    long_ago = (timezone.now() - timedelta(days=1)).isoformat()
    for name in ("zd", "cus"):
        assert api.write("Anything", owner=name, run="r1").json()["code"] == "erased"
        assert api.write("Anything", owner=name, observed_at=long_ago).json()["code"] == "erased"
        assert api.write("Has type two diabetes", "email", owner=name).json()["code"] == "erased"


def test_a_visitors_conversation_goes_on_after_they_sign_in(api):
    said = [
        {"role": "user", "content": "I need a tent for four people"},
        {"role": "assistant", "content": "Sure"},
    ]
    api.post("/conversations", owner="zd", run="chat", messages=said)
    merge()
    more = [*said, {"role": "user", "content": "And a stove"}]
    assert api.post("/conversations", owner="cus", run="chat", messages=more).json()["new_messages"] == 1
    assert Run.objects.count() == 1
    split()
    events = TranscriptEvent.objects.values_list("run__owner__external_id", "owner__external_id", "text")
    assert [row for row in events if "cus" in row] == [("cus", "cus", "And a stove")]


def test_a_retry_from_before_a_merge_repeats_nothing_and_an_erasure_by_the_other_id_empties_it(api):
    def retry():
        body = {"owner": "zd", "text": "Has diabetes", "source": {"type": "user"}}
        return api.client.post("/api/v1/memories", body, "application/json", headers={"Idempotency-Key": "k"})

    first = retry()
    merge()
    assert (retry().content, Memory.objects.get().repeats) == (first.content, 0)
    api.post("/erasures", owner="cus")
    assert retry().status_code == 409


def test_a_merge_is_taken_back_only_by_a_split(host, admin):
    for name in ("zd", "cus"):
        remember(host, f"A pet of {name}", owner=name, subject="pet")
    merging.merge_owners(admin, "zd", "cus")
    with pytest.raises(Forbidden, match="split"):
        undo_operation(admin, [find_owner("cus").transitions.latest("pk").operation])


@pytest.mark.parametrize("spelling", ["ana@example.com", " Ana@Example.com", "Ana <ana@example.com>"])
def test_an_address_is_not_taken_for_an_unknown_id(api, two, spelling):
    api.put("/owners", owner="zd", email="ana@example.com")
    replies = [
        api.post("/erasures", owner=spelling),
        api.get("/export", owner=spelling),
        api.post("/owners/merge", owner="cus", into=spelling),
    ]
    assert {(reply.status_code, "'zd'" in reply.json()["detail"]) for reply in replies} == {(409, True)}
    assert not Erasure.objects.exists()
    assert api.post("/erasures", owner="ben@example.com").status_code == 200


def test_an_id_that_is_an_address_is_still_an_id_and_the_receipt_counts_who_else_has_it(api, client):
    for name in ("ana@example.com", "zd", "cus"):
        api.put("/owners", owner=name, email="ana@example.com")
    merge()
    receipt = api.post("/erasures", owner="ana@example.com").json()
    assert receipt["owners_left"] == 1
    page = client.get(receipt["receipt_url"]).text
    assert "same e-mail address" in page
    assert "Everything is deleted" not in page
    assert api.post("/erasures", owner="zd").json()["owners_left"] == 0


@pytest.mark.django_db(transaction=True)
def test_two_opposite_merges_and_a_write_at_once_make_one_person_who_has_it_all(host, two):
    one, other, _ = at_once(
        merge, lambda: merge("cus", "zd"), lambda: remember(host, "Has a cat", owner="zd")
    )
    assert {one.plan is None, other.plan is None} == {True, False}
    assert active("zd") == active("cus") == ["Has a cat", "Has diabetes", "Likes tea"]
