from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, owner_actor, system_actor
from memadmin.agent.recall import load_context, recall
from memadmin.core.errors import Forbidden, Invalid
from memadmin.models import Recall, RecallScore
from memadmin.privacy.portal.actions import dispute_memory
from memadmin.review.claims.assignment import hand_over
from memadmin.review.claims.card import Choice
from memadmin.review.claims.groups import Alike
from memadmin.review.claims.harm import score_recalls
from memadmin.review.claims.today import get_today, reserve_next_item, set_capacity, todays_items
from memadmin.review.undo import undo_operation
from tests.fixtures.cards import claimed, work_card
from tests.fixtures.conflicts import ask
from tests.fixtures.memories import remember
from tests.fixtures.review import at_once
from tests.fixtures.screens import days_ago
from tests.fixtures.spot_checks import accept_facts, answer_check, drawn

SENSITIVE = "Refunds go to bank account"


def owners(actor):
    return [item.memory.owner.external_id for item in todays_items(actor, get_today(actor))]


def test_today_holds_the_capacity_less_what_was_decided(agent, admin, reviewer):
    for name in "abcde":
        claimed(agent, f"Has a dog called {name}", owner=name)
        claimed(agent, f"Plays in the band {name}", owner=name)
    assert owners(reviewer) == list("abcde")
    set_capacity(admin, 3)
    assert owners(reviewer) == list("abc")
    work_card(admin, owner="e")
    operation = work_card(reviewer, owner="a").operation
    assert (owners(reviewer), get_today(reviewer).made) == (["b"], 2)
    undo_operation(reviewer, [operation])
    assert owners(reviewer) == list("ab")
    assert owners(acting_at(reviewer, timezone.now() + timedelta(days=1))) == list("abc")


def test_the_day_starts_at_the_team_s_midnight(agent, admin):
    set_capacity(admin, 5, "Pacific/Auckland")
    noon = datetime.now(UTC).replace(hour=12) + timedelta(days=1)
    claimed(agent, "Has a dog")
    work_card(acting_at(admin, noon - timedelta(hours=3)))
    made = [get_today(acting_at(admin, noon + timedelta(hours=hours))).made for hours in (-2.5, 1)]
    assert made == [1, 0]


def test_spot_checks_take_up_to_a_quarter_of_the_day(agent, admin, balanced):
    accept_facts(agent, 3)
    checks = drawn()
    for name in "abcdefgh":
        claimed(agent, f"{SENSITIVE} {name}", owner=name)
    set_capacity(admin, 8)
    assert (get_today(admin).kept, len(owners(admin))) == ({"spot_checks": 2}, 6)
    answer_check(admin, checks[0], wrong=False)
    day = get_today(admin)
    assert (day.made, day.kept, len(owners(admin))) == (1, {"spot_checks": 1}, 6)


def test_only_an_admin_sets_a_capacity_and_it_is_at_least_one(admin, reviewer):
    with pytest.raises(Forbidden):
        set_capacity(reviewer, 5)
    with pytest.raises(Invalid):
        set_capacity(admin, 0)


def test_the_order_is_by_risk_and_by_recall(agent, host, reviewer):
    claimed(agent, "Likes tea", owner="idle")
    claimed(agent, "Plays the cello", owner="recalled", run="own")
    claimed(agent, SENSITIVE, owner="risky")
    ask(host, owner="asked")
    recall(agent, "recalled", "cello", run="own")
    score_recalls(system_actor())
    assert owners(reviewer) == ["risky", "asked", "idle", "recalled"]
    for _ in range(20):
        load_context(agent, "recalled", run="one")
    score_recalls(system_actor())
    assert owners(reviewer) == ["risky", "asked", "recalled", "idle"]
    for number in range(20):
        recall(agent, "recalled", "cello", run=f"run-{number}")
    score_recalls(system_actor())
    assert (owners(reviewer)[0], RecallScore.objects.get().runs) == ("recalled", 21)
    score_recalls(acting_at(system_actor(), timezone.now() + timedelta(days=8)))
    assert owners(reviewer)[-1] == "recalled"


def test_a_recall_that_is_logged_late_still_counts(agent):
    for owner in ("late", "prompt"):
        claimed(agent, "Plays the cello", owner=owner)
        recall(agent, owner, "cello", run="one")
    late = Recall.objects.get(owner__external_id="late")
    Recall.objects.filter(pk=late.pk).delete()
    score_recalls(system_actor())
    late.save()
    score_recalls(system_actor())
    assert RecallScore.objects.count() == 2


def test_a_risky_claim_is_not_starved_by_riskier_ones(agent, host, admin):
    remember(days_ago(host, 9), "Lives in Porto", subject="city", owner="old")
    remember(days_ago(agent, 5), "Lives in Faro", "agent", subject="city", owner="old")
    for number in range(8):
        claimed(agent, f"{SENSITIVE} {number}", owner=f"new-{number}")
    set_capacity(admin, 5)
    for _ in range(4):
        top = next(todays_items(admin, get_today(admin))).memory
        work_card(admin, {top.pk: Choice.REJECT}, top.owner.external_id)
    assert owners(admin) == ["old"]


def test_a_dispute_is_in_today_even_when_the_day_is_full(host, admin):
    set_capacity(admin, 1)
    claimed(host, "Has a dog")
    claimed(host, "Likes jazz", owner="bo")
    work_card(admin)
    fact = remember(host, "Likes tea", owner="cy").memory
    dispute_memory(owner_actor(fact.owner), fact.pk)
    assert owners(admin) == ["cy"]


def test_what_was_handed_over_comes_first_for_its_holder_and_for_nobody_else(agent, admin, reviewer):
    claimed(agent, SENSITIVE)
    hand_over(reviewer, claimed(agent, "Likes tea", owner="bo").pk, admin.staff_id)
    assert (owners(admin), owners(reviewer)) == (["bo", "ana"], ["ana"])


def test_a_sender_or_a_text_across_customers_is_one_item_and_crowds_out_nothing(agent, reviewer):
    for number in range(60):
        claimed(
            agent, f"Won prize {number}", 0, "email", sender="Win <WIN@x.example>", owner=f"o{number % 3}"
        )
    for name in "abc":
        claimed(agent, "Wants our newsletter", owner=name)
    for name in "de":
        claimed(agent, "Likes tea", 0, "email", sender="two@x.example", owner=name)
        claimed(agent, "Likes jazz", 0, "email", sender="two@x.example", owner=name)
    items = list(todays_items(reviewer, get_today(reviewer)))
    assert [item.group and item.group.by for item in items] == [Alike.SENDER, Alike.TEXT, None, None]


@pytest.mark.django_db(transaction=True)
def test_two_reviewers_are_given_different_customers(agent, reviewer, admin):
    for name in ("ana", "ana", "bo"):
        claimed(agent, f"Said so at {timezone.now()}", owner=name)
    day = get_today(admin)
    given = at_once(lambda: reserve_next_item(reviewer, day), lambda: reserve_next_item(admin, day))
    assert {item.memory.owner.external_id for item in given} == {"ana", "bo"}


@pytest.mark.parametrize(("source", "kinds"), [("agent", ["card"] * 3), ("web", ["group"] * 2)])
def test_customers_who_made_the_same_move_come_as_cards(agent, reviewer, source, kinds):
    for name in "abc":
        claimed(agent, "Lives in Porto", 5, source, subject="city", owner=name)
        claimed(agent, "Lives in Lisbon", 1, source, subject="city", owner=name)
    assert [item.kind for item in todays_items(reviewer, get_today(reviewer))] == kinds
