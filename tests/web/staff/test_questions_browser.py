from playwright.sync_api import expect

from memadmin.privacy.portal.links import create_link
from memadmin.store import lifecycle
from tests.fixtures.conflicts import ask, fold, fresh, mark
from tests.fixtures.memories import remember, take_step


def test_the_list_leads_to_a_card_where_a_question_is_answered(visit, check_page, host, reviewer):
    first, _ = ask(host)
    take_step(reviewer, lifecycle.set_pinned, first, True)
    page = visit("/questions/", "reviewer")
    check_page(page, "questions")
    page.get_by_role("link", name="Review by customer").click()
    page.get_by_label("Keep both").check()
    expect(page.get_by_text("Decides 1 line.")).to_be_visible()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#notices").get_by_text("Answered 1 question.")).to_be_visible()
    assert (fresh(first).status, fresh(first).mode) == ("active", "add")


def test_verdicts_on_a_memory_s_page_a_claim_s_and_in_the_portal(visit, check_page, host):
    fact, _ = fold(host, "email", sender="ana@example.com")
    mark(host, fact, remember(host, "Ordered the peanut satay").memory)
    old = remember(host, "Lives in Leeds", mode="auto").memory
    remember(host, "Moved to Bristol, now lives in Bristol", mode="auto")
    claim = remember(host, "Moved to York, now lives in York", "email", mode="auto").memory
    page = visit(f"/memories/{fact.pk}/", "reviewer")
    check_page(page, "memory-marked")
    page.goto(f"/memories/{old.pk}/")
    check_page(page, "memory-replaced")
    page.get_by_role("button", name="Take back the replacement").click()
    expect(page.locator("#notices").get_by_text("Both are active.")).to_be_visible()
    page.goto(f"/claims/{claim.pk}/")
    check_page(page, "claim-auto")
    portal = visit("/me/enter/" + create_link(host, "ana").url.partition("/me/enter/")[2])
    portal.get_by_role("button", name="Continue").click()
    expect(portal.get_by_role("heading", name="Which is true now?")).to_be_visible()
    check_page(portal, "portal-question")
    page.keyboard.press("b")
    expect(page.locator("#notices").get_by_text("Both are kept.")).to_be_visible()
