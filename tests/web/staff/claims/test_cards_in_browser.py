from playwright.sync_api import expect

from memadmin.access.actors import system_actor
from memadmin.agent.recall import recall
from memadmin.review.claims.harm import score_recalls
from memadmin.review.claims.today import set_capacity
from tests.fixtures.cards import believed, claimed
from tests.fixtures.conflicts import ask
from tests.fixtures.memories import remember


def settled(page):
    expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)


def backlog(host):
    remember(host, "Allergic to peanuts", subject="health")
    claimed(host, "Lives in Porto", 9, subject="city")
    claimed(host, "Lives in Lisbon", 5, subject="city", evidence="We moved to Lisbon in May.")
    claimed(host, "Wants the newsletter", 3, "email", sender="ana@example.com")
    claimed(host, "Has a dog", 2)
    ask(host, "Drives a Ford", "Now drives a Volvo instead of the Ford")


def test_a_card_is_flipped_applied_and_undone_from_the_keyboard(visit, check_page, host, admin):
    backlog(host)
    for name in ("bo", "cy", "di"):
        claimed(host, "Has won a prize", 0, "email", sender="win@prizes.example", owner=name)
    recall(host, "ana", "Lisbon", run="later")
    score_recalls(system_actor())
    set_capacity(admin, 40)
    before = believed()
    page = visit("/claims/today/", "admin")
    check_page(page, "today")
    page.get_by_role("link", name="Start reviewing").click()
    check_page(page, "card")
    page.keyboard.press("?")
    expect(page.get_by_text("Flip that line")).to_be_visible()
    page.keyboard.press("Escape")
    # The second flip is made before the first has been answered.
    page.keyboard.type("y4")
    expect(page.locator("#beliefs .added", has_text="Wants the newsletter")).to_be_visible()
    expect(page.locator("#beliefs")).not_to_contain_text("Has a dog")
    settled(page)
    page.keyboard.press("a")
    expect(page.get_by_role("heading", name="wrote about 3 customers")).to_be_visible()
    assert believed() == before - {"Drives a Ford"} | {"Lives in Lisbon", "Wants the newsletter"}
    check_page(page, "group")
    page.keyboard.press("u")
    expect(page.get_by_role("heading", name="What is true of ana?")).to_be_visible()
    assert believed() == before


def test_a_card_works_without_javascript(visit, host):
    backlog(host)
    page = visit("/claims/cards/next/", "reviewer", javascript=False)
    page.get_by_role("radiogroup", name="Has a dog").get_by_label("Reject").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#beliefs")).not_to_contain_text("Has a dog")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#notices")).to_contain_text("Approved 2 claims. Rejected 1 claim.")


def test_a_key_shows_a_line_that_is_off_the_screen_before_it_decides_it(visit, agent):
    for number in range(12):
        claimed(agent, f"Order {number} arrived", 20 - number, mode="add")
    claimed(agent, "Refunds go to a new bank account", 0, "email")
    page = visit("/claims/cards/next/", "reviewer")
    risky = page.get_by_role("radiogroup", name="Refunds go to")
    page.keyboard.press("y")
    expect(risky).to_be_in_viewport()
    expect(risky.get_by_label("Later")).to_be_checked()
    page.keyboard.press("r")
    expect(page.locator(".line.reject")).to_contain_text("Refunds go to")
    settled(page)
    expect(risky).to_be_in_viewport()


def test_a_key_straight_after_the_help_closes_is_not_lost(visit, agent):
    claimed(agent, "Likes jazz", 0, "email")
    page = visit("/claims/cards/next/", "reviewer")
    page.evaluate(
        """() => {
            document.activeElement.blur();
            const help = document.getElementById("key-help");
            help.showModal();
            help.close();
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "y", bubbles: true }));
        }"""
    )
    expect(page.locator("#beliefs .added")).to_contain_text("Likes jazz")
