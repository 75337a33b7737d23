from playwright.sync_api import expect

from tests.fixtures.feedback import bad_run, chat
from tests.fixtures.memories import remember, statuses
from tests.fixtures.privacy import approve, propose


def press(page, key):
    expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)
    page.keyboard.press(key)


def test_a_reviewer_works_a_bad_run_by_keys(visit, check_page, host):
    for text in ("Wants parcels at the office", "Is vegetarian", "Has a cat", "Rides daily", "Prefers email"):
        remember(host, text, subject=text.split()[-1])
    remember(host, "Owns a yacht", "email", sender="eve@example.com")
    approve(propose(host, "- Be brief\n- Confirm where parcels go"))
    chat(host, run="chat-1")
    run = bad_run(host, "My parcel went to my old office.", "Where is my order?", "It is at your office.")
    page = visit(f"/runs/{run.pk}/feedback/", "reviewer")
    selected, notices = page.locator(".suspects > .selected"), page.locator("#notices")
    expect(selected).to_contain_text("Wants parcels at the office")
    check_page(page, "bad-run")

    press(page, "j")
    expect(selected).to_contain_text("Confirm where parcels go")
    press(page, "k")
    expect(selected).to_contain_text("Wants parcels at the office")
    press(page, "r")
    expect(notices).to_contain_text("Retracted.")
    expect(page.get_by_role("link", name="chat-1")).to_be_visible()
    check_page(page, "bad-run-decided")
    press(page, "u")
    expect(notices).to_contain_text("Undone.")

    press(page, "c")
    page.get_by_label("What is true").fill("Wants parcels at home")
    press(page, "Control+Enter")
    expect(notices).to_contain_text("Corrected.")
    assert statuses()[-1] == ("Wants parcels at home", "active")
    press(page, "u")
    expect(notices).to_contain_text("Undone.")

    press(page, "n")
    expect(page.get_by_text("No bad run is waiting")).to_be_visible()
