import html
import json
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from memadmin.agent import recall, transcripts
from memadmin.core.errors import OwnerPaused
from memadmin.models import Memory
from memadmin.privacy import requests
from memadmin.privacy.erasure.mentions import texts_in
from tests.fixtures.memories import remember, statuses
from tests.fixtures.portal import hidden_fields, sign_in_owner
from tests.fixtures.privacy import approve, owner_named, plant_owner, propose


def recalled(host, query):
    found = recall.recall(host, "ana", query)
    return [memory["text"] for memory in (*found["memories"], *found["claims"])]


@pytest.fixture
def claim(host, preference):
    return remember(host, "Prefers SMS", "email", subject="contact channel").memory


@pytest.fixture
def everything(host, claim):
    for text in ("Zieht ÜBER den Fluss", "Blieb über Nacht"):
        remember(host, text, subject="wohnort")
    remember(host, "# Über mich\n<script>alert(1)</script>\n", path="/memories/about.md")
    approve(propose(host, "- Nie über Preise reden"))
    transcripts.append(host, "ana", "r1", [transcripts.Event("user", "Reden wir über Räder")])
    remember(host, "Über ben", owner="ben")
    return ("Zieht ÜBER den Fluss", "Blieb über Nacht", "Über mich", "Nie über Preise", "über Räder")


def test_each_memory_says_where_it_came_from_and_when_it_was_used(portal, host, claim):
    recall.load_context(host, "ana")
    page = portal.get("/me/").text
    assert re.search(r"You told us on \d+ \w+ \d+\.</span> <span>Last used on", page)
    assert re.search(r"From an email on \d+ \w+ \d+\.</span> <span>Not confirmed", page)


def test_everything_is_shown_found_and_downloaded_as_text(portal, everything):
    shown = portal.get("/me/").text + portal.get("/me/more/").text
    found, copy = portal.get("/me/", {"q": "über"}).text, portal.get("/me/download/page/")
    for page in (shown, found, copy.text):
        assert [text for text in everything if text not in page] == []
        assert "Über ben" not in page
        assert "<script>alert" not in page
    assert "Prefers email" not in found
    assert "attachment" in copy["Content-Disposition"]
    assert len(json.loads(portal.get("/me/download/json/").getvalue())["memories"]) == 5


@pytest.mark.parametrize("query", ["%", "ü[", "\\ü^]-", "ß.*"])
def test_a_search_is_never_a_pattern(portal, everything, query):
    assert "Nothing has those words" in portal.get("/me/", {"q": query}).text


def test_confirming_replaces_what_was_shown_and_clears_the_queue(portal, host, preference, claim):
    assert portal.post(f"/me/memories/{claim.pk}/confirm/").status_code == 409
    portal.post(f"/me/memories/{claim.pk}/confirm/", hidden_fields(portal.get(f"/me/memories/{claim.pk}/")))
    assert (recalled(host, "prefers"), owner_named().queued_count) == (["Prefers SMS"], 0)
    assert "You confirmed it on" in portal.get("/me/").text
    assert portal.post(f"/me/memories/{claim.pk}/deny/").status_code == 409


def test_confirming_asks_again_when_it_would_replace_something_else(portal, host, claim):
    address = (
        f"/me/memories/{remember(host, 'Prefers letters', 'email', subject='contact channel').memory.pk}/"
    )
    page = portal.get(address)
    assert re.search(r"It would replace:.*Prefers email", page.text)
    assert re.search(r"stop asking about:.*Prefers SMS", page.text)
    remember(host, "Prefers calls", "email", subject="contact channel")
    again = portal.post(f"{address}confirm/", hidden_fields(page))
    assert (again.status_code, owner_named().queued_count) == (409, 3)
    assert "Prefers calls" in again.text
    portal.post(f"{address}confirm/", hidden_fields(again))
    assert recalled(host, "prefers") == ["Prefers letters", "Prefers calls"]


def test_denying_keeps_the_fact_and_clears_the_queue(portal, host, claim):
    portal.post(f"/me/memories/{claim.pk}/deny/")
    assert (recalled(host, "prefers"), owner_named().queued_count) == (["Prefers email"], 0)


def test_a_dispute_hides_at_once_and_a_correction_settles_it(portal, host, preference):
    address = f"/me/memories/{preference.pk}"
    portal.post(f"{address}/dispute/", {"reason": "Never said so"})
    assert (recalled(host, "prefers"), owner_named().queued_count) == ([], 1)
    assert "Never said so" in portal.get(f"{address}/").text
    assert portal.post(f"{address}/correct/", {"text": " "}).status_code == 422
    assert portal.post(f"{address}/correct/", {"text": "\u200b \u2060"}).status_code == 422
    portal.post(f"{address}/correct/", {"text": "Prefers letters"})
    assert (recalled(host, "prefers"), owner_named().queued_count) == (["Prefers letters"], 0)
    assert portal.post(f"{address}/correct/", {"text": "From a stale page"}).status_code == 409


def test_a_correction_can_change_only_capitals_and_keeps_the_other_fields(portal, host):
    ends = host.now() + timedelta(days=3)
    old = remember(
        host, "mcdonald", subject="surname", evidence="Said so", metadata={"a": 1}, expires_at=ends
    )
    page = portal.post(f"/me/memories/{old.memory.pk}/correct/", {"text": "McDonald"}, follow=True)
    new = Memory.objects.get(subject="surname", status="active")
    assert "Corrected." in page.text
    assert (new.text, new.evidence, new.metadata, new.expires_at) == ("McDonald", "Said so", {"a": 1}, ends)


def test_a_correction_saved_unchanged_leaves_the_dispute(portal, host):
    address = "/me/memories/" + str(remember(host, "Two\nlines").memory.pk)
    portal.post(f"{address}/dispute/")
    page = portal.post(f"{address}/correct/", {"text": "Two\r\nlines "}, follow=True).text
    assert ("nothing has changed" in page, "Corrected." in page) == (True, False)
    assert (recalled(host, "lines"), owner_named().queued_count) == ([], 1)


def test_the_readable_download_has_every_value_of_the_json(db):
    portal = sign_in_owner(Client(), owner_named(plant_owner("zqx")))
    data = json.loads(portal.get("/me/download/json/").getvalue())
    page = html.unescape(portal.get("/me/download/page/").text)
    tables = [[data["owner"]], *(rows for rows in data.values() if isinstance(rows, list))]
    values = {text for rows in tables for row in rows for text in texts_in([*row.values()])}
    assert all(tables)
    assert [text for text in values if text not in page] == []
    readable = page.partition("Every record in detail")[0]
    assert [text for text in ("Not so: zqx", "zqx@zqx.example", "Rang as zqx") if text not in readable] == []


def test_a_dispute_can_be_taken_back(portal, host, preference):
    for action in ("dispute", "undispute"):
        portal.post(f"/me/memories/{preference.pk}/{action}/")
    assert recalled(host, "prefers") == ["Prefers email"]


def test_a_pause_stops_agents_and_not_the_owner(portal, host, preference):
    portal.post("/me/pause/", {"paused": "yes"})
    assert recalled(host, "prefers") == []
    with pytest.raises(OwnerPaused):
        remember(host, "More")
    portal.post(f"/me/memories/{preference.pk}/correct/", {"text": "Prefers letters"})
    portal.post("/me/pause/", {"paused": "no"})
    assert recalled(host, "prefers") == ["Prefers letters"]


def test_another_owners_memory_is_not_found(portal, host):
    theirs = remember(host, "Lives in Porto", "email", owner="ben").memory
    answers = [portal.get(f"/me/memories/{theirs.pk}/"), portal.get("/me/delete/", {"id": theirs.pk})]
    answers.append(portal.post("/me/delete/", {"id": theirs.pk}))
    for action in ("confirm", "deny", "correct", "dispute", "undispute"):
        answers.append(portal.post(f"/me/memories/{theirs.pk}/{action}/", {"text": "Mine"}))
    assert {answer.status_code for answer in answers} == {404}
    assert Memory.objects.get(pk=theirs.pk).status == "claimed"


def test_deleting_an_old_version_warns_that_the_current_one_goes(portal, host, preference):
    remember(host, "Prefers letters", subject="contact channel")
    assert "The current version is deleted too" in portal.get("/me/delete/", {"id": preference.pk}).text


def test_under_a_hold_nothing_is_deleted_and_the_page_says_why(portal, admin, preference):
    requests.hold_request(admin, requests.log_request(admin, "ana").pk, "identity")
    for path in ("/me/delete-everything/", "/me/delete/"):
        assert (
            "check that the request came from you"
            in portal.post(path, {"id": preference.pk}, follow=True).text
        )
    assert Memory.objects.exists()


@pytest.mark.parametrize(
    ("accepted", "language"),
    [("de-AT,en;q=0.5", "de"), ("fr,es-MX;q=0.8", "es"), ("fr", "en"), ("de;q=0", "en"), ("", "en")],
)
def test_it_follows_the_browsers_language(portal, accepted, language):
    page = portal.get("/me/", headers={"Accept-Language": accepted})
    assert page["Content-Language"] == language
    assert ("What we go by" in page.text) == (language == "en")
    assert ("KI-Modell" in page.text or "modelo de IA" in page.text) == (language != "en")


def test_a_chosen_language_is_kept(portal):
    portal.get("/me/?lang=es", headers={"Accept-Language": "de"})
    assert portal.get("/me/choices/", headers={"Accept-Language": "de"})["Content-Language"] == "es"


def test_the_list_costs_the_same_for_one_row_and_for_fifty(portal, host, claim):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            portal.get("/me/")
        return len(captured)

    few = queries()
    for number in range(50):
        remember(
            host, f"Fact {number}", "user" if number % 3 else "email", subject=f"s{number}", run=f"r{number}"
        )
    assert queries() <= few


def test_a_correction_closes_only_the_claims_that_its_form_showed(portal, host, preference):
    address = f"/me/memories/{preference.pk}/"
    typed = hidden_fields(portal.get(address)) | {"text": "Prefers e-mail"}
    remember(host, "Prefers SMS", "web", subject="contact channel")
    again = portal.post(f"{address}correct/", typed)
    assert (again.status_code, [status for _, status in statuses()]) == (409, ["active", "claimed"])
    assert "We would also stop asking about" in again.text
    assert "Prefers e-mail" in again.text
    portal.post(f"{address}correct/", typed | hidden_fields(again))
    assert [status for _, status in statuses()] == ["superseded", "superseded", "active"]
