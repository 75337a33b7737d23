import html
import re

import pytest

from memadmin.access.actors import system_actor
from memadmin.agent import recall
from memadmin.models import Memory, Owner, Transition
from memadmin.privacy.owner_details import set_details
from memadmin.review.memories.edit import set_pinned
from memadmin.rules.playbooks import import_playbook
from tests.fixtures.memories import remember, statuses

HTMX = {"HX-Request": "true"}


@pytest.fixture
def fact(host):
    return remember(host, "Prefers email", subject="channel", run="chat-1", ref="msg-1").memory


def undo_url(response):
    return re.search(r'action="(/undo/[^"]+)"', response.text)[1]


def test_adding_credits_the_member_of_staff_and_redacts(fact, screen, reviewer_staff):
    form = {
        "text": "Pays with 4111 1111 1111 1111\r\nalways",
        "kind": "semantic",
        "evidence": "Rang",
        "ref": "T-1",
    }
    response = screen.post(f"/owners/{fact.owner_id}/add/", form, follow=True)
    added = response.context["memory"]
    assert (added.status, added.source_type, added.written_by) == ("active", "staff", reviewer_staff)
    assert (added.evidence, added.source_ref) == ("Rang", "T-1")
    assert "4111" not in added.text
    assert "\r" not in added.text
    assert "Redacted before storing" in response.text


def test_adding_replaces_only_what_was_shown(host, fact, screen):
    url, form = (
        f"/owners/{fact.owner_id}/add/",
        {"text": "Prefers post", "subject": "Channel", "kind": "semantic"},
    )
    asked = screen.post(url, form)
    assert asked.status_code == 409
    assert all(shown in asked.text for shown in ("Prefers email", "Prefers post", f'value="{fact.pk}"'))
    assert statuses() == [("Prefers email", "active")]

    newer = remember(host, "Prefers SMS", subject="channel").memory
    assert screen.post(url, {**form, "replaces": fact.pk}).status_code == 409
    assert screen.post(url, {**form, "replaces": newer.pk}).status_code == 302
    assert statuses()[1:] == [("Prefers SMS", "superseded"), ("Prefers post", "active")]


@pytest.mark.parametrize("text", ["", "x" * 8001, "a\x00b"], ids=["empty", "long", "nul"])
def test_a_bad_text_is_refused_and_the_rest_of_the_form_is_kept(fact, screen, text):
    response = screen.post(f"/memories/{fact.pk}/correct/", {"text": text, "evidence": "She rang"})
    assert (response.status_code, "She rang" in response.text) == (422, True)
    assert Memory.objects.count() == 1


def test_a_correction_joins_the_chain_and_can_be_undone(fact, screen):
    response = screen.post(f"/memories/{fact.pk}/correct/", {"text": "Prefers post"}, follow=True)
    corrected = response.context["memory"]
    assert (corrected.chain, corrected.subject, corrected.supersedes_id) == (fact.chain, "channel", fact.pk)
    assert ">post</ins>" in response.text
    screen.post(undo_url(response))
    assert statuses() == [("Prefers email", "active"), ("Prefers post", "retracted")]


def test_correcting_what_has_since_been_replaced_is_refused(host, fact, screen):
    remember(host, "Prefers SMS", subject="channel")
    response = screen.post(f"/memories/{fact.pk}/correct/", {"text": "Prefers post"})
    assert (response.status_code, "A newer version came" in response.text) == (409, True)
    assert statuses()[-1] == ("Prefers SMS", "active")


def test_pin_retract_and_restore(host, fact, screen):
    screen.post(f"/memories/{fact.pk}/pin/", {"pinned": "yes"})
    fact.refresh_from_db()
    assert (fact.pinned, fact.expires_at) == (True, None)
    screen.post(f"/memories/{fact.pk}/retract/")
    assert recall.recall(host, "ana", "email")["memories"] == []
    assert "active again" in screen.post(f"/memories/{fact.pk}/restore/", follow=True).text
    assert len(recall.recall(host, "ana", "email")["memories"]) == 1


def test_a_refusal_reaches_htmx_as_a_notice(fact, screen):
    response = screen.post(f"/memories/{fact.pk}/restore/", headers=HTMX)
    assert (response.status_code, response["HX-Retarget"]) == (409, "#notices")
    assert "is active now" in response.text
    assert "<html" not in response.text


def test_undo_points_at_what_stands_in_its_way(host, fact, screen):
    url = undo_url(screen.post(f"/memories/{fact.pk}/retract/", follow=True))
    newer = remember(host, "Prefers SMS", subject="channel").memory
    for headers in ({}, HTMX):
        response = screen.post(url, headers=headers)
        assert (response.status_code, f"/memories/{newer.pk}/" in response.text) == (409, True)


def test_undo_works_once_and_returns_only_to_this_site(fact, screen):
    url = undo_url(screen.post(f"/memories/{fact.pk}/retract/", follow=True))
    assert screen.post(url, {"next": "//elsewhere.example/"})["Location"] == "/"
    assert "already been undone" in screen.post(url).text


def test_a_reviewer_undoes_neither_an_agents_write_nor_a_colleagues_change(fact, admin, screen):
    written = Transition.objects.get().operation
    pinned = set_pinned(admin, fact.pk, True).operation
    assert [screen.post(f"/undo/{operation}/").status_code for operation in (written, pinned)] == [403, 403]


def test_a_memory_lists_the_runs_that_were_given_it(host, fact, screen):
    remember(host, "Has a dog")
    for run, query in (("a", "email"), ("a", "email"), ("b", "dog"), (None, "email")):
        recall.recall(host, "ana", query, run=run)
    uses = screen.get(f"/memories/{fact.pk}/").context["story"].uses
    assert [(use.run and use.run.name, use.times) for use in uses] == [(None, 1), ("a", 2)]


def test_find_opens_what_it_names_exactly(fact, screen):
    Owner.objects.update(email="ana@example.com")
    places = {
        q: screen.get("/find/", {"q": q}).get("Location")
        for q in ("ana", "Ana@Example.com", "chat-1", "msg-1", "an")
    }
    owner = f"/owners/{fact.owner_id}/"
    assert list(places.values()) == [owner, owner, f"/runs/{fact.run_id}/", f"/sources/ref/{fact.pk}/", None]


def test_find_lists_runs_that_share_a_name(host, fact, screen):
    other = remember(host, "Has a dog", owner="bo", run="chat-1").memory
    page = screen.get("/find/", {"q": "chat-1"}).text
    assert all(f"/runs/{memory.run_id}/" in page for memory in (fact, other))


def test_find_searches_memories_and_rules_and_narrows_by_a_name(host, fact, screen):
    remember(host, "Never reads email", owner="bo")
    set_details(host, "bo", name="Bo Berg")
    import_playbook(system_actor(), "support", "Be brief.\nConfirm by email.\n")
    found = screen.get("/find/", {"q": "email"}).context["found"]
    assert {memory.text for memory in found.memories} == {"Prefers email", "Never reads email"}
    assert found.rules[0].lines == [(2, "Confirm by email.")]
    assert [m.text for m in screen.get("/find/", {"q": "berg email"}).context["found"].memories] == [
        "Never reads email"
    ]


@pytest.mark.parametrize(
    "query", ['"', "a OR b*", "%_\\", "队列", " ".join(map(str, range(1500)))], ids=range(5)
)
def test_any_query_is_only_text(fact, screen, query):
    assert "Nothing was found" in screen.get("/find/", {"q": query}).text


def test_stored_text_stays_text_on_every_screen(host, screen):
    tag = "<img src=x>"
    fields = {
        "owner": tag,
        "subject": tag,
        "sender": tag,
        "ref": tag,
        "run": tag,
        "task": tag,
        "evidence": tag,
    }
    remember(host, f"old {tag}", **fields)
    memory = remember(host, f"new {tag}", "agent", metadata={tag: tag}, **fields).memory
    Owner.objects.update(name=tag, email=tag)
    owner, source = f"/owners/{memory.owner_id}/", f"/sources/sender/{memory.pk}/"
    urls = [
        "/",
        "/owners/",
        owner,
        f"{owner}timeline/",
        f"{owner}runs/",
        f"{owner}add/",
        f"/memories/{memory.pk}/",
    ]
    urls += [f"/runs/{memory.run_id}/", "/sources/", source, f"{source}revoke/", f"/find/?q=new {tag}"]
    for url in urls:
        page = screen.get(url).text
        assert (tag in page, html.escape(tag) in page) == (False, True), url
