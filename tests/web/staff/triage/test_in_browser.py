from playwright.sync_api import expect

from memadmin.access.policy import current_policy
from memadmin.core.triage.rules import PRESETS
from memadmin.review.claims.decide import reject_claim
from memadmin.store.claim_impact import get_claim_impact
from tests.fixtures.spot_checks import answer_check, drawn
from tests.fixtures.triage import add_turn, say, use_rules


def settled(page):
    expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)


def test_an_admin_takes_a_preset_and_adds_a_rule(visit, check_page, agent, reviewer):
    claim = say(agent, "Likes rum", subject="drink")
    reject_claim(reviewer, claim.pk, seen=get_claim_impact(claim, reviewer.now()).stamp)
    say(agent, "Likes tea", subject="drink", owner="ben"), say(agent, "Pays by card", owner="cy")
    page = visit("/settings/triage/", "admin")
    check_page(page, "triage-empty")
    page.get_by_role("button", name="Preview Balanced").click()
    check_page(page, "triage-preset")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="New triage rule").click()
    page.get_by_label("Name").fill("Drinks")
    page.get_by_label("Subjects").fill("drink")
    page.get_by_role("button", name="Replay on past claims").click()
    expect(page.get_by_text("Would have accepted 2, of which staff rejected 1.")).to_be_visible()
    check_page(page, "triage-replay")
    page.get_by_role("button", name="Save, to run in shadow").click()
    page.get_by_role("button", name="Move “Drinks” down").click()
    expect(page.get_by_text("Moved the triage rule.")).to_be_visible(timeout=30_000)
    assert [rule.name for rule in current_policy().triage_rules] == ["Small talk", "Drinks", "Low-risk facts"]


def test_wrong_answers_pause_a_rule_and_an_admin_resumes_it(visit, check_page, agent, reviewer):
    use_rules(*PRESETS["balanced"])
    for name in ("ana", "ben", "cy", "di"):
        add_turn(agent, "user", f"My sister in Leeds loves hiking, says {name}", owner=name)
        say(agent, "Likes hiking", subject="hobby", evidence="loves hiking", owner=name)
    for check in drawn()[:2]:
        answer_check(reviewer, check, wrong=True)
    page = visit("/claims/spot-checks/", "reviewer")
    check_page(page, "spot-check")
    for key, notice in (("y", "Counted as right."), ("u", "waits again"), ("n", "has paused itself")):
        page.keyboard.press(key)
        expect(page.locator("#notices").get_by_text(notice)).to_be_visible()
        settled(page)
    page = visit("/owners/", "admin")
    page.get_by_role("link", name="Triage rule paused").click()
    expect(page.get_by_text("Spot checks found 3 of 3 wrong")).to_be_visible()
    check_page(page, "triage-paused")
    page.get_by_role("link", name="See what was wrong").click()
    check_page(page, "triage-rule")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("heading", name="Before you save")).to_be_visible()
    settled(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The triage rule is live.")).to_be_visible(timeout=30_000)  # The self-check runs.
    assert current_policy().triage_rules == PRESETS["balanced"]
