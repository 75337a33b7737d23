import re

import pytest
from playwright.sync_api import expect

from memadmin.agent.recall import load_context
from memadmin.models import Memory
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, statuses, take_step


@pytest.fixture
def fact(transactional_db, host, reviewer):
    remember(host, "Prefers email", subject="channel", run="chat-1")
    claim = remember(
        host, "Prefers SMS", "email", subject="channel", sender="eve@bad.example", run="chat-1"
    ).memory
    take_step(reviewer, lifecycle.activate, claim)
    load_context(host, "ana", run="chat-1")
    return claim


def test_every_screen_is_accessible(host, fact, visit, check_page):
    remember(host, "Has a\u202e dog", "web", evidence="Seen in a post")
    draft = remember(host, "# Notes\n" + "long" * 80, "web", path="/memories/notes.md", run="chat-1").memory
    owner, source = f"/owners/{fact.owner_id}/", f"/sources/sender/{fact.pk}/"
    screens = {
        "overview": "/",
        "owners": "/owners/",
        "owner": f"{owner}?as_of=2999-01-01",
        "timeline": f"{owner}timeline/",
        "runs": f"{owner}runs/",
        "add": f"{owner}add/",
        "memory": f"/memories/{fact.pk}/",
        "draft": f"/memories/{draft.pk}/",
        "run": f"/runs/{fact.run_id}/",
        "find": "/find/?q=prefers",
        "sources": "/sources/",
        "source": source,
        "revoke": f"{source}revoke/",
        "refusal": f"/runs/{fact.pk}/",
        "missing": "/nowhere/",
    }
    page = visit("/", "admin")
    for name, url in screens.items():
        page.goto(url)
        check_page(page, name)


def test_a_new_installation_shows_a_call_to_paste(transactional_db, visit, check_page):
    page = visit("/", "admin")
    expect(page.locator("#first-call")).to_contain_text("/api/v1/memories")
    check_page(page, "first-steps")


@pytest.mark.parametrize("javascript", [True, False])
def test_retract_and_undo(fact, visit, javascript):
    page = visit(f"/memories/{fact.pk}/", "reviewer", javascript=javascript)
    page.get_by_role("button", name="Retract").click()
    expect(page.get_by_role("button", name="Restore")).to_be_visible()
    assert statuses()[-1] == ("Prefers SMS", "retracted")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#notices")).to_contain_text("Undone.")
    assert statuses()[-1] == ("Prefers SMS", "active")


def test_an_action_keeps_the_page_and_focus_and_is_announced(fact, visit):
    page = visit(f"/memories/{fact.pk}/", "reviewer")
    entries = page.evaluate("window.kept = true, history.length")
    page.get_by_role("button", name="Pin", exact=True).press("Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    expect(page.locator("#live")).to_contain_text("Pinned.")
    assert page.evaluate("[window.kept, history.length]") == [True, entries]


def test_a_refusal_and_a_failure_are_both_seen(fact, reviewer, visit, browser_errors):
    page = visit(f"/memories/{fact.pk}/", "reviewer")
    take_step(reviewer, lifecycle.retract, fact)
    page.get_by_role("button", name="Retract").click()
    expect(page.locator("#live")).to_contain_text("retracted now")
    assert page.url.endswith(f"/memories/{fact.pk}/")

    page.route("**/pin/", lambda route: route.fulfill(status=500))
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("failed on the server")
    page.get_by_role("alert").get_by_role("button", name="Dismiss").click()
    page.route("**/pin/", lambda route: route.fulfill(status=200, body="<p>Sign in to the proxy</p>"))
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("failed on the server")
    page.context.set_offline(True)
    page.get_by_role("button", name="Retract").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.close()
    browser_errors.clear()


def test_a_lapsed_sign_in_leads_to_the_sign_in_page(fact, visit):
    page = visit(f"/owners/{fact.owner_id}/", "reviewer")
    page.context.clear_cookies()
    page.get_by_role("link", name="Superseded").click()
    expect(page).to_have_url(re.compile("/accounts/login/"))


def test_a_filter_follows_typing_and_back_shows_nothing_that_has_gone(fact, visit):
    page = visit(f"/owners/{fact.owner_id}/", "reviewer")
    box = page.get_by_label("Contains")
    box.press_sequentially("ms")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(box).to_be_focused()
    assert "q=ms" in page.url
    page.keyboard.type("x")
    expect(page.get_by_text("No memory matches")).to_be_visible()
    expect(box).to_have_value("msx")

    Memory.objects.filter(pk=fact.pk).update(text="Gone")
    page.go_back()
    expect(page).not_to_have_url(re.compile("msx"))
    expect(page.get_by_label("Contains")).not_to_have_value("msx")
    expect(page.get_by_text("Prefers SMS")).to_have_count(0)


def test_from_a_search_to_the_reason_and_on_to_revoking_its_source(fact, visit):
    page = visit("/", "reviewer", timezone_id="Asia/Tokyo", locale="en-GB")
    page.keyboard.press("/")
    page.keyboard.type("ana sms\n")
    page.get_by_role("link", name="Prefers SMS").click()
    moment = page.locator("time").first
    moment.hover()
    expect(moment).to_have_attribute("title", re.compile(r"GMT\+9"))
    page.get_by_role("link", name="eve@bad.example").click()
    page.get_by_role("link", name="Revoke all").click()
    expect(page.locator("section", has_text="Comes back")).to_contain_text("Prefers email")
    page.get_by_label("Also block").check()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("button", name="Unblock")).to_be_visible()
    assert statuses() == [("Prefers email", "active"), ("Prefers SMS", "retracted")]
