"""No conflict, other page or ended sign-in loses typed text or ticks."""

import random
import re
import string

import pytest
from playwright.sync_api import expect

from memadmin.models import Memory, PortalSession
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.portal.links import create_link
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import token_of

TYPED = "Prefers létters"
FORMS = [("correct", "text"), ("dispute", "reason")]


def end_sign_in():
    PortalSession.objects.all().delete()


def sign_in_again(portal, host, owner="ana"):
    return portal.post("/me/enter/", {"token": token_of(create_link(host, owner).url)})["Location"]


def in_field(page, name, text=TYPED):
    return bool(re.search(rf'<textarea name="{name}"[^>]*>\s*{text}</textarea>', page.text))


@pytest.mark.parametrize(("action", "field"), FORMS)
def test_text_moves_to_the_version_that_won_the_race(portal, host, preference, action, field):
    newer = remember(host, "Prefers SMS", subject="contact channel").memory
    page = portal.post(f"/me/memories/{preference.pk}/{action}/", {field: TYPED})
    assert (page.status_code, in_field(page, field)) == (409, True)
    assert f'action="/me/memories/{newer.pk}/{action}/"' in page.text
    assert "has changed since you opened it" in page.text


@pytest.mark.parametrize(("action", "field"), FORMS)
def test_text_is_shown_when_its_memory_has_gone(portal, host, reviewer, preference, action, field):
    address = f"/me/memories/{preference.pk}/{action}/"
    take_step(reviewer, lifecycle.retract, preference)
    page = portal.post(address, {field: TYPED})
    assert (page.status_code, TYPED in page.text) == (409, True)
    erase_memories(host, "ana", [preference.pk])
    page = portal.post(address, {field: TYPED})
    assert (page.status_code, TYPED in page.text) == (404, True)


@pytest.mark.parametrize(("action", "field"), FORMS)
def test_signing_in_again_returns_to_the_form_with_its_text(portal, host, preference, action, field):
    address = f"/me/memories/{preference.pk}/"
    end_sign_in()
    page = portal.post(f"{address}{action}/", {field: TYPED}).text
    assert (TYPED in page, "it will be there again" in page) == (True, True)
    portal.get("/me/choices/")
    assert sign_in_again(portal, host) == address
    assert in_field(portal.get(address), field)
    assert TYPED not in portal.get(address).text
    assert Memory.objects.get().text == "Prefers email"


def test_text_too_long_to_keep_is_shown_with_no_promise(portal, host, preference):
    text = "".join(random.Random(1).choices(string.ascii_letters, k=7_000))
    end_sign_in()
    page = portal.post(f"/me/memories/{preference.pk}/correct/", {"text": text}).text
    assert (text in page, "Copy it before you leave" in page) == (True, True)
    assert sign_in_again(portal, host) == f"/me/memories/{preference.pk}/"


def test_someone_else_in_the_same_browser_gets_neither(portal, host, preference):
    end_sign_in()
    portal.post(f"/me/memories/{preference.pk}/correct/", {"text": TYPED})
    assert sign_in_again(portal, host, "ben") == "/me/"
    assert not portal.cookies["memadmin_resume"].value


def test_a_form_from_before_the_new_sign_in_shows_its_text(portal, preference):
    portal.handler.enforce_csrf_checks = True
    page = portal.post(f"/me/memories/{preference.pk}/correct/", {"text": TYPED})
    assert (page.status_code, TYPED in page.text) == (403, True)


@pytest.mark.parametrize(
    ("opened", "back"),
    [("/me/?q=tea", "/me/?q=tea"), ("/me/more/", "/me/more/"), ("/me/download/json/", "/me/choices/")],
)
def test_signing_in_again_returns_to_the_page_once(portal, host, opened, back):
    end_sign_in()
    portal.get(opened, follow=True)
    assert [sign_in_again(portal, host) for _ in range(2)] == [back, "/me/"]


def test_a_deletion_is_asked_again_with_its_ticks(portal, host, preference):
    other = remember(host, "She prefers email at work").memory
    end_sign_in()
    portal.post("/me/delete/", {"id": preference.pk, "also": other.pk})
    assert f'value="{other.pk}" checked' in portal.get(sign_in_again(portal, host)).text
    assert Memory.objects.count() == 2


@pytest.mark.parametrize("javascript", [True, False])
def test_ticks_survive_paging_and_searching(transactional_db, visit, check_page, host, javascript):
    for number in range(30):
        remember(host, f"Owns lamp {number:02}")
    page = visit(f"/me/enter/?token={token_of(create_link(host, 'ana').url)}", javascript=javascript)
    page.get_by_role("button", name="Continue").click()

    def box(number):
        return page.get_by_role("listitem").filter(has_text=f"lamp {number:02}").get_by_role("checkbox")

    def turn(name):
        page.get_by_role("link" if javascript else "button", name=name).click()

    box(29).check()
    box(28).check()
    turn("Older")
    box(0).check()
    expect(page.locator("#ticked-elsewhere")).to_contain_text("2")
    if javascript:
        check_page(page, "portal-ticks")
    turn("Newer")
    expect(box(28)).to_be_checked()
    box(28).uncheck()
    page.get_by_role("searchbox").fill("15")
    page.get_by_role("searchbox").press("Enter")
    expect(box(29)).to_have_count(0)
    box(15).check()
    page.get_by_role("button", name="Delete what I ticked").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("link", name="All memories").click()
    expect(box(28)).not_to_be_checked()
    expect(page.locator("#ticked-elsewhere")).to_be_hidden()
    left = {int(text[-2:]) for text in Memory.objects.values_list("text", flat=True)}
    assert set(range(30)) - left == {0, 15, 29}
