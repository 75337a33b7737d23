import random
from collections import Counter
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from memadmin.access.actors import acting_at, staff_actor, system_actor
from memadmin.core.errors import Conflict, Forbidden
from memadmin.models import SpotCheck
from memadmin.review.memories.edit import retract_memory, set_pinned
from memadmin.review.triage import rates, spot_checks
from memadmin.review.undo import undo_operation
from memadmin.store.plan import PlanChanged
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.spot_checks import accept_facts, answer_check, checks_a_day, drawn
from tests.fixtures.triage import add_turn, say, statuses, triage_rule, use_rules

pytestmark = pytest.mark.usefixtures("stays_sound")


@pytest.fixture(autouse=True)
def _accepting(db):
    use_rules(triage_rule())


def tomorrow():
    return acting_at(system_actor(), timezone.now() + timedelta(days=1))


def test_every_acceptance_has_the_same_chance(agent):
    checks_a_day(2)
    facts, rng, times_drawn = accept_facts(agent, 8), random.Random(1), Counter()
    for _ in range(200):
        with transaction.atomic():
            assert spot_checks.draw(system_actor(), rng) == 2
            times_drawn.update(SpotCheck.objects.values_list("memory", flat=True))
            transaction.set_rollback(True)
    assert all(32 <= times_drawn[fact.pk] <= 68 for fact in facts)


def test_the_daily_number_holds_and_unanswered_checks_keep_their_places(agent, reviewer):
    checks_a_day(3)
    first = accept_facts(agent, 5)
    answer_check(reviewer, drawn()[0], wrong=False)
    accept_facts(agent, 5, start=5)
    assert spot_checks.draw(system_actor()) == 0
    assert spot_checks.draw(tomorrow()) == 1
    assert spot_checks.waiting(reviewer).count() == 3
    # Those that were passed over get no second chance, or the sample would lean to the old.
    assert SpotCheck.objects.latest("pk").memory not in first


def test_claims_shadow_results_and_withdrawn_acceptances_are_not_drawn(agent, reviewer):
    say(agent, "Likes tea", "email", owner="ben")
    say(agent, "Likes jazz", owner="cy"), add_turn(agent, "tool", "A result", owner="cy")
    kept = say(agent, "Likes hiking")
    use_rules(triage_rule(state="shadow"))
    say(agent, "Likes chess", owner="di")
    [check] = drawn()
    assert check.memory == kept
    add_turn(agent, "tool", "A result")
    assert not spot_checks.waiting(reviewer).exists()
    with pytest.raises(Conflict, match="claim again"):
        answer_check(reviewer, check, wrong=False)


def test_right_confirms_nothing_and_can_be_undone_by_its_author(agent, reviewer, auditor):
    fact = say(agent, "Likes hiking")
    [check] = drawn()
    with pytest.raises(Forbidden):
        answer_check(auditor, check, wrong=False)
    answer_check(reviewer, check, wrong=False)
    assert (statuses(fact), fact.accepted_by, fact.person_backed) == (["active"], "rule", False)
    colleague = staff_actor(make_staff("reviewer", "Cleo Colleague"))
    with pytest.raises(Conflict, match="Remy Reviewer has already answered"):
        answer_check(colleague, check, wrong=True)
    with pytest.raises(Forbidden):
        spot_checks.undo_answer(colleague, check.pk)
    spot_checks.undo_answer(reviewer, check.pk)
    assert (list(spot_checks.waiting(reviewer)), rates.rates_by_rule(reviewer)) == ([check], {})


@pytest.mark.parametrize("from_my_decisions", [False, True])
def test_wrong_rejects_the_fact_and_brings_back_what_it_replaced(agent, reviewer, from_my_decisions):
    older = say(agent, "Lives in Leeds", subject="town")
    newer = say(agent, "Moved to York", subject="town", run="r2")
    check = drawn()[1]
    assert statuses(older, newer) == ["superseded", "active"]
    operation = answer_check(reviewer, check, wrong=True).check.operation
    assert statuses(older, newer) == ["active", "rejected"]
    if from_my_decisions:
        undo_operation(reviewer, [operation])
    else:
        spot_checks.undo_answer(reviewer, check.pk)
    assert statuses(older, newer) == ["superseded", "active"]
    assert check in spot_checks.waiting(reviewer)


def test_a_fact_that_has_ended_still_counts_and_a_changed_one_is_shown_again(agent, reviewer):
    ended, pinned = accept_facts(agent, 2)
    checks = drawn()
    seen = spot_checks.plan_wrong(reviewer, pinned).stamp
    retract_memory(reviewer, ended.pk), set_pinned(reviewer, pinned.pk, True)
    with pytest.raises(PlanChanged):
        spot_checks.answer(reviewer, checks[1].pk, wrong=True, seen=seen)
    answer_check(reviewer, checks[0], wrong=True)
    assert statuses(ended, pinned) == ["retracted", "active"]
    assert rates.rates_by_rule(reviewer)["rule"].wrong == 1


def test_rates_are_kept_for_each_rule_and_each_agent(agent, reviewer):
    use_rules(triage_rule(id="sales", agents=("sales",)), triage_rule(id="rest"))
    accept_facts(agent, 3), accept_facts(make_agent(("write",), "sales"), 2, start=3)
    for number, check in enumerate(drawn()):
        answer_check(reviewer, check, wrong=number in (0, 3, 4))
    by_rule, by_agent = rates.rates_by_rule(reviewer), rates.rates_by_agent(reviewer)
    assert {name: (r.wrong, r.checked) for name, r in by_rule.items()} == {"rest": (1, 3), "sales": (2, 2)}
    assert by_agent == {"support": by_rule["rest"], "sales": by_rule["sales"]}


def test_the_turns_shown_hold_the_evidence(agent, reviewer):
    for number in range(20):
        add_turn(agent, "user", "I love hiking" if number == 9 else f"Turn {number}")
    turns = spot_checks.turns_around(reviewer, say(agent, "Likes hiking", evidence="i love hiking"))
    assert [turn.excerpt for turn in turns][-3:] == ["I love hiking", "Turn 10", "Turn 11"]


def test_a_fact_found_wrong_does_not_come_back_when_its_successor_falls(agent, reviewer):
    facts = [say(agent, f"Lives in {town}", subject="city") for town in ("Leeds", "York", "Hull")]
    for check in drawn()[1:]:
        answer_check(reviewer, check, wrong=True)
    assert statuses(*facts) == ["active", "superseded", "rejected"]
