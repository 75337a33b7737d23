"""Two people with the same claim open, each in a browser, on both databases."""

import pytest
from playwright.sync_api import expect

from memadmin.models import AuditEvent, Memory, Owner
from tests.fixtures.memories import remember
from tests.fixtures.privacy import columns_holding

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.each_database]

# A timer, so that the call returns before the click does, and both browsers press at one moment.
PRESS_AT = "(button, moment) => { setTimeout(() => button.click(), moment - Date.now()); }"


@pytest.fixture
def claim(host):
    return remember(host, "Likes zqxmarkqz tea", "email").memory


@pytest.fixture
def pages(visit, claim, reviewer_staff, admin_staff):
    return [visit(f"/claims/{claim.pk}/", staff) for staff in (reviewer_staff, admin_staff)]


def test_of_two_opposite_decisions_at_once_one_counts_and_the_other_is_told(pages, claim):
    buttons = [
        page.get_by_role("button", name=name, exact=True)
        for page, name in zip(pages, ("Approve", "Reject"), strict=True)
    ]
    moment = pages[0].evaluate("Date.now() + 500")
    for button in buttons:
        button.evaluate(PRESS_AT, moment)
    for page in pages:
        undo, refusal = page.get_by_role("button", name="Undo"), page.get_by_text("has already decided this")
        expect(undo.or_(refusal).first).to_be_visible(timeout=30_000)
    lost = [page.get_by_text("has already decided this").count() > 0 for page in pages]
    decisions = AuditEvent.objects.filter(action__in=["claim.approve", "claim.reject"])
    assert (lost, Memory.objects.get().status, decisions.get().action) in [
        ([False, True], "active", "claim.approve"),
        ([True, False], "rejected", "claim.reject"),
    ]


def test_an_approval_after_a_colleagues_erasure_brings_nothing_back(pages, claim, visit):
    reviewing, erasing = pages
    erasing.goto(f"/owners/{claim.owner_id}/erase/")
    erasing.get_by_role("button", name="Erase everything").click()
    expect(erasing.get_by_text("Completed")).to_be_visible(timeout=30_000)
    reviewing.get_by_role("button", name="Approve", exact=True).click()
    expect(reviewing.get_by_text("no such").first).to_be_visible()
    assert (Owner.objects.count(), columns_holding("zqxmarkqz")) == (0, set())
    expect(visit(erasing.url, "auditor").get_by_text("Completed")).to_be_visible()
