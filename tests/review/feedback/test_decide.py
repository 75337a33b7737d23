import pytest

from memadmin.access.actors import staff_actor
from memadmin.agent.feedback import report
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound
from memadmin.models import Feedback, Run, Suspect, TriageRecord
from memadmin.review.claims.today import get_today, set_capacity, todays_items
from memadmin.review.feedback import decide
from memadmin.review.memories.edit import MemoryInput
from memadmin.review.sources.queries import GroupBy, get_source_group, get_source_record
from memadmin.review.sources.ranking import list_sources
from memadmin.review.triage.rates import culprits_by_rule
from memadmin.review.undo import undo_operation
from tests.fixtures.cast import make_staff
from tests.fixtures.feedback import bad_run, chat
from tests.fixtures.memories import remember, statuses
from tests.fixtures.triage import say

pytestmark = pytest.mark.usefixtures("stays_sound")


def state():
    culprits = Suspect.objects.culprits().order_by("pk").values_list("memory__text", flat=True)
    return Feedback.objects.get().cause, list(culprits)


def test_any_undo_reverses_the_fix_and_the_blame_together(host, reviewer):
    fact = remember(host, "Lives in Lisbon", subject="city", evidence="I live in Lisbon").memory
    run = bad_run(host, memories=[fact.pk])
    decided = decide.correct_culprit(reviewer, run.pk, fact.pk, MemoryInput(text="Lives in Porto"))
    assert statuses() == [("Lives in Lisbon", "superseded"), ("Lives in Porto", "active")]
    assert state() == ("memory", ["Lives in Lisbon"])
    undo_operation(reviewer, [decided.operation])
    assert (statuses()[0], state()) == (("Lives in Lisbon", "active"), ("", []))
    assert Suspect.objects.get().named


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_run_waits_again_once_its_last_culprit_is_undone(host, reviewer, order):
    facts = [remember(host, text).memory for text in ("Keeps bees", "Keeps goats")]
    run = bad_run(host)
    done = [
        fix(reviewer, run.pk, fact.pk)
        for fix, fact in zip((decide.retract_culprit, decide.name_culprit), facts, strict=True)
    ]
    decide.undo_decision(reviewer, run.pk, done[order[0]].operation)
    assert state() == ("memory", [facts[order[1]].text])
    decide.undo_decision(reviewer, run.pk, Feedback.objects.get().operation)
    assert state() == ("", [])
    with pytest.raises(Conflict, match="already been undone"):
        decide.undo_decision(reviewer, run.pk, done[order[1]].operation)


def test_a_refused_fix_blames_nothing(host, reviewer):
    fact, run = remember(host, "Keeps bees").memory, bad_run(host)
    with pytest.raises(NotFound, match="not given"):
        decide.retract_culprit(reviewer, run.pk, remember(host, "Keeps goats").memory.pk)
    with pytest.raises(Invalid, match="says that already"):
        decide.correct_culprit(reviewer, run.pk, fact.pk, MemoryInput(text="Keeps bees"))
    report(host, "ana", "r9", "good")
    with pytest.raises(Conflict, match="not marked as bad"):
        decide.retract_culprit(reviewer, run.pk, fact.pk)
    assert (state(), {status for _, status in statuses()}) == (("", []), {"active"})


def test_a_colleague_can_neither_decide_it_again_nor_undo_it(host, reviewer, admin):
    run, colleague = bad_run(host), staff_actor(make_staff("reviewer", "Cora Colleague"))
    decided = decide.close_run(reviewer, run.pk, "other")
    with pytest.raises(Conflict, match="Remy Reviewer has already"):
        decide.close_run(colleague, run.pk, "rules")
    with pytest.raises(Forbidden):
        decide.undo_decision(colleague, run.pk, decided.operation)
    decide.undo_decision(admin, run.pk, decided.operation)
    assert state() == ("", [])


def test_a_culprit_stands_when_the_feedback_changes(host, reviewer):
    fact, run = remember(host, "Keeps bees").memory, bad_run(host)
    decide.retract_culprit(reviewer, run.pk, fact.pk)
    report(host, "ana", "r9", "bad", comment="And it was slow")
    assert state() == ("", ["Keeps bees"])
    decide.close_run(reviewer, run.pk, "other")
    assert state() == ("memory", ["Keeps bees"])


def test_taking_back_a_flag_leaves_no_outcome(host, reviewer):
    chat(host, "Hello")
    run = Run.objects.get()
    decide.flag_run(reviewer, run.pk)
    decide.unflag_run(reviewer, run.pk)
    chat(host)
    assert not Feedback.objects.exists()


def test_a_culprit_counts_against_its_triage_rule_and_gives_way_to_what_it_replaced(
    agent, reviewer, balanced
):
    say(agent, "Lives in Porto", subject="city")
    fact = say(agent, "Lives in Lisbon", subject="city", run="r2")
    run = bad_run(agent)
    decided = decide.retract_culprit(reviewer, run.pk, fact.pk)
    assert statuses() == [("Lives in Porto", "active"), ("Lives in Lisbon", "retracted")]
    assert culprits_by_rule(reviewer) == {"low-risk-facts": 1}
    assert TriageRecord.objects.get(memory=fact).verdict == "reversed"
    decide.undo_decision(reviewer, run.pk, decided.operation)
    assert (culprits_by_rule(reviewer), statuses()[1]) == ({}, ("Lives in Lisbon", "active"))


def test_a_culprit_counts_against_its_source(host, reviewer):
    fact = remember(host, "Has a trade account", "system", sender="crm@shop.example").memory
    remember(host, "Keeps bees", "email", sender="ana@example.com")
    decide.name_culprit(reviewer, bad_run(host).pk, fact.pk)
    assert get_source_record(reviewer, get_source_group(reviewer, GroupBy.SENDER, fact.pk)).bad_runs == 1
    worst = list_sources(reviewer, GroupBy.SENDER).sources[0]
    assert (worst.name, worst.blamed, worst.writes) == ("crm@shop.example", 1, 1)


@pytest.mark.parametrize(("claims", "places"), [(0, (6, 0)), (2, (4, 2)), (8, (3, 3))])
def test_bad_runs_share_the_days_capacity(host, admin, claims, places):
    set_capacity(admin, 6)
    runs = [bad_run(host, run=f"r{number}") for number in range(8)]
    for number in range(claims):
        remember(host, f"Keeps {number} hives", "agent", owner=f"c{number}")

    def today():
        day = get_today(admin)
        return day.made, day.kept.get("bad_runs", 0), len(list(todays_items(admin, day)))

    assert today() == (0, *places)
    for run in runs[: places[0]]:
        decide.close_run(admin, run.pk, "other")
    assert today() == (places[0], 0, places[1])
