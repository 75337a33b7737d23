import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from memadmin.agent import recall, transcripts
from memadmin.models import Owner
from memadmin.privacy.owner_details import set_details
from memadmin.privacy.portal.branding import set_branding
from memadmin.privacy.portal.links import create_link
from tests.fixtures.memories import remember
from tests.fixtures.privacy import approve, columns_holding, propose, token_of

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def check(check_page):
    def check_on_the_phone(page, name):
        check_page(page, f"portal-{name}")
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name
        assert not Axe().run(page).violations_count, name

    return check_on_the_phone


@pytest.fixture
def link(transactional_db, host, admin, preference):
    set_branding(admin, name="Fernway Cycles", colour="#0f766e", support_url="https://help.example/")
    set_details(host, "ana", name="Ana Silva", email="ana@example.com")
    for text in ("Lives in Porto", "Lives in Lisbon"):
        remember(host, text, subject="home", evidence="We moved in the spring.")
    remember(host, "Rides a cargo bike with two child seats", "system", subject="bike")
    remember(
        host, "# Repairs\nBrakes done in May. Lives in Lisbon, so collect it.\n", path="/memories/repairs.md"
    )
    recall.load_context(host, "ana", run="r2")
    remember(host, "Prefers SMS", "email", subject="contact channel", sender="ana@example.com")
    remember(host, "Is thinking of selling her bike", "agent")
    said = [
        transcripts.Event("user", "Please do not ring early."),
        transcripts.Event("assistant", "Of course."),
    ]
    transcripts.append(host, "ana", "r2", said)
    approve(propose(host, "- Never ring before ten"))
    return f"/me/enter/?token={token_of(create_link(host, 'ana').url)}"


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


@pytest.mark.each_database
def test_from_the_link_to_the_receipt(visit, check, link, host):
    page = visit(link, viewport=PHONE)
    check(page, "enter")
    press(page, "Continue")
    check(page, "home")
    page.get_by_role("listitem").filter(has_text="Prefers SMS").get_by_role(
        "button", name="Yes, confirm"
    ).click()
    press(page, "No, it is wrong")
    assert Owner.objects.get().queued_count == 0

    press(page, "Rides a cargo bike", "link")
    page.get_by_text("Correct it").click()
    page.get_by_label("What should it say?").fill("Rides a folding bike")
    check(page, "memory")
    press(page, "Save the correction")
    page.get_by_text("Dispute it").click()
    press(page, "Report it to the team")
    expect(page.get_by_text("Reported: not in use")).to_be_visible()
    assert recall.recall(host, "ana", "bike")["memories"] == []

    press(page, "All memories", "link")
    press(page, "History", "link")
    check(page, "history")
    press(page, "Memories", "link")
    for text in ("Prefers SMS", "home Lives in Lisbon"):
        page.get_by_role("listitem").filter(has_text=text).get_by_role("checkbox").check()
    press(page, "Delete what I ticked")
    page.get_by_role("checkbox", name="Brakes done in May").check()
    check(page, "delete")
    press(page, "Delete")
    expect(page.get_by_text("Completed")).to_be_visible(timeout=30_000)
    assert columns_holding("Lisbon") == columns_holding("SMS") == set()

    press(page, "All memories", "link")
    press(page, "Your choices", "link")
    press(page, "Pause remembering")
    check(page, "choices")
    with page.expect_download() as download:
        press(page, "Download as data", "link")
    assert json.loads(download.value.path().read_bytes())["owner"]["name"] == "Ana Silva"
    press(page, "Delete everything", "link")
    check(page, "delete-everything")
    press(page, "Delete everything")
    assert not Owner.objects.exists()

    later = visit(page.url, viewport=PHONE)
    expect(later.get_by_text("Records in other systems")).to_be_visible()
    check(later, "receipt")


def test_in_german_and_without_javascript(visit, check, link, settings, browser_errors):
    page = visit(link, viewport=PHONE, locale="de-DE")
    press(page, "Weiter")
    check(page, "german")

    settings.EMAIL_ENABLED = True
    used = visit(link, viewport=PHONE, locale="es-ES")
    expect(used.get_by_role("button", name="Enviarme un enlace")).to_be_visible()
    check(used, "expired")
    browser_errors[:] = [error for error in browser_errors if "status of 410" not in error]

    plain = visit("/me/", viewport=PHONE, javascript=False)
    plain.context.add_cookies(page.context.cookies())
    plain.reload()
    press(plain, "Yes, confirm")
    expect(plain.get_by_text("We will go by this")).to_be_visible()


def test_a_second_tap_sends_nothing(visit, link):
    page = visit(link, viewport=PHONE)
    press(page, "Continue")
    taps = """button => {
        const stopped = [];
        addEventListener("submit", (event) => { stopped.push(event.defaultPrevented); event.preventDefault(); });
        button.click(); button.click();
        return stopped;
    }"""
    assert page.get_by_role("button", name="Yes, confirm").first.evaluate(taps) == [False, True]
