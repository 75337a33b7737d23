"""Approving a claim where several facts share a subject, or where the judge has a say."""

import html
import re

import pytest
from django.test import Client

from memadmin.core.judge import Reason
from memadmin.models import Memory
from memadmin.store import lifecycle
from tests.fixtures.conflicts import fresh, one_value
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.portal import sign_in_owner
from tests.fixtures.screens import press

OLD, NEW = "Lives in Leeds", "Moved to Bristol, now lives in Bristol"


@pytest.fixture
def pair(host):
    """A fact that was stored after the claim arrived, but observed before it: approving can only mark it."""
    claim = remember(host, NEW, "agent", mode="auto").memory
    observed_at = claim.observed_at.replace(day=1, year=claim.observed_at.year - 1)
    return remember(host, OLD, mode="auto", observed_at=observed_at).memory, claim


def decide(screen, claim, action, page=None, **typed):
    page = page or screen.get(f"/claims/{claim.pk}/")
    hidden = dict(re.findall(r'name="(seen\w*|replace)" value="([^"]*)"', page.text))
    return screen.post(f"/claims/{claim.pk}/{action}/", hidden | typed, follow=True)


def marks():
    return list(Memory.objects.outdated().values_list("text", "outdated_by__text"))


def test_staff_see_what_approving_marks_and_undo_takes_the_mark_off(screen, pair):
    page = screen.get(f"/claims/{pair[1].pk}/")
    assert "Approving marks it as possibly outdated" in page.text
    page = decide(screen, pair[1], "approve", page)
    assert (marks(), "It marked 1 fact" in page.text) == ([(OLD, NEW)], True)
    press(screen, page, "Undo")
    assert (marks(), fresh(pair[1]).status) == ([], "claimed")


def test_an_edited_claim_marks_by_its_new_words(screen, pair):
    decide(screen, pair[1], "approve", text="Moved to Bath, now lives in Bath")
    assert marks() == [(OLD, "Moved to Bath, now lives in Bath")]


def test_a_conflict_that_only_the_edit_has_is_shown_first(screen, host):
    remember(host, OLD, mode="auto")
    claim = remember(host, "Likes green tea", "email", mode="auto").memory
    page = decide(screen, claim, "approve", text=NEW)
    assert (page.status_code, "May conflict with" in page.text, marks()) == (409, True, [])
    decide(screen, claim, "approve", page, text=NEW)
    assert marks() == [(OLD, NEW)]


def test_a_conflict_that_arrived_since_is_shown_first(screen, host):
    claim = remember(host, NEW, "email", mode="auto").memory
    page = screen.get(f"/claims/{claim.pk}/")
    remember(host, OLD, mode="auto")
    page = decide(screen, claim, "approve", page)
    assert (page.status_code, "approving marks the claim" in page.text) == (409, True)
    assert "marked as possibly outdated by a later fact" in decide(screen, claim, "approve", page).text
    assert marks() == [(NEW, OLD)]


def test_bulk_approval_shows_the_conflict_and_then_marks_it(screen, pair):
    def approve_ticked(page):
        ticked = re.findall(r'type="checkbox"[^>]*name="claim"[^>]* value="([^"]*)"', page.text)
        return screen.post("/claims/bulk/", {"claim": ticked, "decision": "approve"}, follow=True)

    page = approve_ticked(screen.get("/claims/"))
    assert (OLD in page.text, fresh(pair[1]).status) == (True, "claimed")
    approve_ticked(page)
    assert marks() == [(OLD, NEW)]


def test_an_agent_s_confirmation_marks(api, pair):
    api.post(f"/memories/{pair[1].pk}/confirm", owner="ana")
    assert marks() == [(OLD, NEW)]


def test_the_customer_sees_the_conflict_before_confirming(pair):
    portal = sign_in_owner(Client(), pair[0].owner)
    page = portal.get(f"/me/memories/{pair[1].pk}/")
    assert OLD in page.text
    url = f"/me/memories/{pair[1].pk}/confirm/"
    assert (portal.post(url).status_code, marks()) == (409, [])
    portal.post(url, dict(re.findall(r'name="(seen)" value="([^"]*)"', page.text)))
    assert marks() == [(OLD, NEW)]


def test_the_judge_s_reason_is_shown_and_stays_with_what_is_replaced(screen, host):
    old = remember(host, OLD, mode="auto").memory
    claim = remember(host, NEW, "email", mode="auto").memory
    assert Reason(claim.judge_reason).label in html.unescape(screen.get(f"/claims/{claim.pk}/").text)
    decide(screen, claim, "approve")
    assert (fresh(old).judge_reason, fresh(claim).judge_reason) == (claim.judge_reason, "")


def test_a_replace_claim_shows_and_ends_every_fact_of_its_subject(screen, host):
    texts = ["Speaks Dutch", "Speaks Polish", "Speaks Czech"]
    for text, mode in zip(texts, ("replace", "add", "add"), strict=True):
        remember(host, text, subject="language", mode=mode)
    claim = remember(host, "Only Welsh", "email", subject="Language").memory
    portal = sign_in_owner(Client(), claim.owner)
    for page in (screen.get(f"/claims/{claim.pk}/"), portal.get(f"/me/memories/{claim.pk}/")):
        assert page.text.lower().count("would replace") == 3
    assert "It replaced 3 memories" in decide(screen, claim, "approve").text
    assert statuses() == [*((text, "superseded") for text in texts), ("Only Welsh", "active")]


@pytest.mark.parametrize("mode", ["replace", "auto"])
@pytest.mark.parametrize("typed", [{}, {"text": "Moved to Bath, now lives in Bath"}])
def test_keep_both_replaces_and_marks_nothing_for_good(screen, host, reviewer, mode, typed):
    old = remember(host, OLD, subject="home", mode=mode).memory
    take_step(reviewer, lifecycle.set_pinned, old, True)
    claim = remember(host, NEW, "email", subject="home", mode=mode).memory
    decide(screen, claim, "keep-both", **typed)
    for text in (OLD, typed.get("text", NEW)):
        assert remember(host, text, subject="home", mode="auto").outcome == "repeated"
    first, second = Memory.objects.filter(status="active").order_by("pk")
    assert (first.pinned, second.pinned, first.chain == second.chain) == (True, False, False)
    assert (second.text, second.mode, second.source_type, marks()) == (
        typed.get("text", NEW),
        "add",
        "email",
        [],
    )


def test_keep_both_is_undone_whole_and_leaves_a_rival_waiting(screen, host):
    remember(host, "Has a son", subject="children")
    rival, claim = (remember(host, text, "email", subject="children").memory for text in ("Twins", "A girl"))
    fields = ("status", "chain", "mode", "slot")
    before = list(Memory.objects.order_by("pk").values(*fields))
    page = decide(screen, claim, "keep-both")
    assert [status for _, status in statuses()] == ["active", "claimed", "active"]
    press(screen, page, "Undo")
    assert list(Memory.objects.order_by("pk").values(*fields)) == before
    assert fresh(rival).queued


def test_keep_both_is_not_offered_with_nothing_to_keep_or_for_a_subject_with_one_value(screen, host):
    alone = remember(host, "Gold", "email", subject="plan").memory
    assert "keep-both" not in screen.get(f"/claims/{alone.pk}/").text
    remember(host, "Silver", subject="plan", owner="ben")
    claim = remember(host, "Gold", "email", subject="plan", owner="ben").memory
    page = screen.get(f"/claims/{claim.pk}/")
    one_value("plan")
    assert "keep-both" not in screen.get(f"/claims/{claim.pk}/").text
    assert (decide(screen, claim, "keep-both", page).status_code, fresh(claim).status) == (409, "claimed")


@pytest.mark.parametrize("mode", ["auto", "replace"])
def test_keep_both_spares_a_rival_claim_which_then_replaces_nothing(screen, host, mode):
    first, second = (remember(host, text, "agent", subject="home", mode=mode).memory for text in (OLD, NEW))
    assert "Approving closes it" in screen.get(f"/claims/{second.pk}/").text
    decide(screen, second, "keep-both")
    assert statuses() == [(OLD, "claimed"), (NEW, "active")]
    decide(screen, first, "approve")
    assert (statuses(), marks()) == ([(OLD, "active"), (NEW, "active")], [])
