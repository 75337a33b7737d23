import pytest
from django.urls import reverse

from memadmin.core.errors import Conflict
from memadmin.mcp.tools import format_written
from memadmin.models import Memory, TriageRecord
from memadmin.review.memories.accepted import confirm_accepted, reject_accepted
from memadmin.review.undo import undo_operation
from memadmin.web.portal.labels import confirmation_line
from tests.fixtures.triage import add_turn, reply_to, say, statuses

pytestmark = pytest.mark.usefixtures("balanced", "stays_sound")


def verdict_on(fact):
    record = TriageRecord.objects.get(memory=fact)
    return record.verdict, record.judged_by_id


def test_a_confirmed_fact_no_longer_rests_on_its_rule_or_its_run(host, reviewer):
    fact = say(host, "Likes jazz")
    confirm_accepted(reviewer, fact.pk)
    add_turn(host, "tool", "3 results")
    assert (statuses(fact), fact.accepted_by, fact.person_backed) == (["active"], "", True)
    assert verdict_on(fact) == ("upheld", reviewer.staff_id)
    with pytest.raises(Conflict, match="no longer rests"):
        reject_accepted(reviewer, fact.pk)


def test_undoing_a_confirmation_makes_it_an_acceptance_again(host, reviewer):
    fact = say(host, "Likes jazz")
    undo_operation(reviewer, [confirm_accepted(reviewer, fact.pk).operation])
    assert (statuses(fact), fact.accepted_by, fact.person_backed) == (["active"], "low-risk-facts", False)
    assert verdict_on(fact) == ("", None)


def test_rejecting_brings_back_what_it_replaced_and_can_be_undone(host, reviewer):
    old, new = (say(host, f"Lives in {town}", subject="city") for town in ("Leeds", "York"))
    rejected = reject_accepted(reviewer, new.pk)
    assert (statuses(old, new), verdict_on(new)[0]) == (["active", "rejected"], "reversed")
    undo_operation(reviewer, [rejected.operation])
    assert (statuses(old, new), verdict_on(new)[0]) == (["superseded", "active"], "")


def test_it_is_never_shown_as_confirmed(host, screen):
    reply = reply_to(host, "Likes jazz")
    fact = Memory.objects.get()
    assert "not confirmed by a person" in format_written(reply)
    assert confirmation_line(fact) == "Accepted automatically. No person has confirmed it"
    for url in (reverse("memory", args=[fact.pk]), reverse("owner", args=[fact.owner_id])):
        assert "Accepted by a triage rule" in screen.get(url).text
    screen.post(reverse("memory_decide", args=[fact.pk]))
    assert "Accepted by a triage rule" not in screen.get(reverse("owner", args=[fact.owner_id])).text


def test_a_barred_claims_page_says_why(host, screen):
    claim = say(host, "Likes jazz", run=None)
    assert "It names no run" in screen.get(reverse("claim", args=[claim.pk])).text
