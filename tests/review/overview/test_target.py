import pytest

from memadmin.agent import memories
from memadmin.core.triage.rules import TriageAction, TriageRule
from memadmin.review.claims.assignment import ask_customer, hand_over
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.overview import trend
from memadmin.review.overview.target import Pace, get_target, set_target
from memadmin.review.undo import undo_operation
from tests.fixtures.memories import remember
from tests.fixtures.screens import days_ago
from tests.fixtures.triage import use_rules
from tests.review.overview.test_figures import decide
from tests.review.overview.test_settled import claimed


def pace(actor):
    found = trend(actor).pace
    return found.on_time, found.late, found.overdue


def test_claims_are_in_time_late_or_overdue_by_the_teams_hours(host, reviewer, admin):
    quick, slow, _waiting = (claimed(days_ago(host, 5), name) for name in "abc")
    claimed(days_ago(host, 20), "long overdue"), claimed(days_ago(host, 1), "not due yet")
    decide(approve_claim, days_ago(reviewer, 4), quick), decide(reject_claim, days_ago(reviewer, 2), slow)
    decide(approve_claim, days_ago(reviewer, 8), claimed(days_ago(host, 9), "before the week"))
    assert (pace(reviewer), trend(reviewer).pace.percent) == ((1, 1, 2), 25)
    set_target(admin, percent=50, hours=6 * 24, risky_only=False)
    assert (pace(reviewer), trend(reviewer).pace.is_on_target) == ((2, 0, 1), True)


def test_an_undone_decision_leaves_its_claim_overdue(host, reviewer):
    done = decide(approve_claim, days_ago(reviewer, 4), claimed(days_ago(host, 5), "a"))
    undo_operation(reviewer, [done.operation])
    assert pace(reviewer) == (0, 0, 1)


def test_a_claim_that_expires_is_late_once_whether_or_not_that_is_marked(host, reviewer):
    claimed(days_ago(host, 32), "ana")
    assert pace(reviewer) == (0, 1, 0)
    remember(host, "Has a dog")
    assert pace(reviewer) == (0, 1, 0)


@pytest.mark.parametrize("how", [approve_claim, reject_claim])
def test_asking_the_customer_is_the_decision_and_their_time_is_not_the_teams(host, reviewer, how):
    asked, answered = (claimed(days_ago(host, 6), name) for name in "ab")
    ask_customer(days_ago(reviewer, 5), asked.pk)
    asked.refresh_from_db()
    decide(how, reviewer, asked), memories.confirm(host, "b", str(answered.pk))
    assert pace(reviewer) == (1, 0, 0)


def test_what_a_triage_rule_keeps_from_the_queue_is_never_late(host, reviewer):
    use_rules(TriageRule(id="keep", name="Keep", action=TriageAction.KEEP))
    claimed(days_ago(host, 32), "ana"), claimed(days_ago(host, 5), "b"), remember(host, "Has a dog")
    decide(approve_claim, reviewer, claimed(days_ago(host, 5), "c"))
    assert (pace(reviewer), trend(reviewer).totals["expired"]) == ((0, 0, 0), 0)


def test_a_target_can_be_for_high_risk_claims_alone(host, reviewer, admin):
    claimed(days_ago(host, 5), "a"), claimed(days_ago(host, 5), "b", "Refunds go to a new bank account")
    set_target(admin, percent=90, hours=24, risky_only=True)
    assert pace(reviewer) == (0, 0, 1)


def test_a_near_miss_does_not_round_up_to_the_target():
    assert not Pace(on_time=899, late=101, overdue=0, target_percent=90).is_on_target


def test_the_form_saves_a_target_and_keeps_one_that_it_refuses(client, host, admin_staff):
    claimed(days_ago(host, 1), "a")
    client.force_login(admin_staff)
    assert "Nothing is late" in client.get("/").text
    refused = client.post("/target/", {"percent": 95, "hours": 9999, "risky_only": "False"})
    assert (refused.status_code, 'value="9999"' in refused.text, get_target().hours) == (422, True, 48)
    page = client.post("/target/", {"percent": 95, "hours": 4, "risky_only": "False"}, follow=True).text
    assert ("Behind target" in page, "within 4 hours" in page) == (True, True)


def test_the_overview_shows_what_was_handed_to_you_alone(client, host, admin, admin_staff, reviewer_staff):
    hand_over(admin, claimed(host, "a").pk, reviewer_staff.pk)
    for staff, shown in ((reviewer_staff, True), (admin_staff, False)):
        client.force_login(staff)
        assert ("Handed to you" in client.get("/").text) == shown


@pytest.mark.browser
def test_a_full_overview_is_accessible(visit, check_page, host, reviewer, admin_staff):
    _late, handed, done = (claimed(days_ago(host, 3), name, subject="drink") for name in "abc")
    hand_over(reviewer, handed.pk, admin_staff.pk), decide(approve_claim, reviewer, done)
    page = visit("/", admin_staff)
    page.get_by_text("Change the target").click()
    page.get_by_label("Within hours").fill("96")
    page.get_by_role("button", name="Save target").click()
    page.get_by_text("On target").wait_for()
    check_page(page, "overview-full")
