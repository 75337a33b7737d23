from dataclasses import replace

import pytest

from memadmin.access.actors import system_actor
from memadmin.access.policy import current_policy
from memadmin.models import Memory
from memadmin.operations.mail import send_digests
from memadmin.review.feedback.decide import name_culprit, retract_culprit
from memadmin.review.triage import spot_checks
from memadmin.upkeep.policy.triage_rules import pause_past_limit, watch_rules
from tests.fixtures.feedback import bad_run
from tests.fixtures.spot_checks import accept_facts, answer_check, drawn
from tests.fixtures.triage import say, triage_rule, use_rules

RULES = (triage_rule(id="other", agents=("sales",)), triage_rule())


@pytest.fixture(autouse=True)
def _accepting(db):
    use_rules(*RULES)


def go_wrong(agent, reviewer, count, start=0):
    accept_facts(agent, count, start)
    for check in drawn():
        answer_check(reviewer, check, wrong=True)


def test_the_job_draws_checks(agent):
    accept_facts(agent, 2)
    watch_rules(system_actor())
    assert spot_checks.waiting(system_actor()).count() == 2


def test_a_rule_past_its_limit_pauses_and_starts_afresh_when_resumed(agent, reviewer):
    go_wrong(agent, reviewer, 2)
    assert pause_past_limit(reviewer) == []
    go_wrong(agent, reviewer, 1, start=2)
    assert pause_past_limit(reviewer) == [RULES[1]]
    assert current_policy().triage_rules == (RULES[0], replace(RULES[1], state="paused"))
    assert (say(agent, "Likes chess").status, pause_past_limit(reviewer)) == ("claimed", [])
    use_rules(*RULES)
    go_wrong(agent, reviewer, 2, start=3)
    assert pause_past_limit(reviewer) == []
    go_wrong(agent, reviewer, 1, start=5)
    assert pause_past_limit(reviewer) == [RULES[1]]


def test_a_higher_limit_takes_more_to_pass(agent, reviewer):
    use_rules(triage_rule(error_limit=50))
    go_wrong(agent, reviewer, 5)
    assert pause_past_limit(reviewer) == []


def test_admins_are_mailed_once_for_each_pause_even_after_the_day_s_digest(
    smtp_inbox, agent, reviewer, admin_staff
):
    for start in (0, 3):
        use_rules(*RULES)
        go_wrong(agent, reviewer, 3, start)
        watch_rules(system_actor())
        assert [send_digests(system_actor()), send_digests(system_actor())] == [1, 0]
    assert {(m["To"], m["Subject"]) for m in smtp_inbox} == {
        ("ada@example.com", "Waiting in memadmin: 1 triage rule has paused itself")
    }
    assert "/settings/triage/" in smtp_inbox[0].get_content()


@pytest.mark.parametrize(
    ("accepted", "blame", "pauses"),
    [(4, retract_culprit, True), (20, retract_culprit, False), (4, name_culprit, False)],
)
def test_bad_runs_pause_a_rule_if_they_alone_are_past_its_limit(agent, reviewer, accepted, blame, pauses):
    accept_facts(agent, accepted)
    facts = Memory.objects.order_by("pk")[:3]
    for number, fact in enumerate(facts):
        assert pause_past_limit(reviewer) == []
        blame(reviewer, bad_run(agent, run=f"bad{number}", owner=fact.owner.external_id).pk, fact.pk)
    assert pause_past_limit(reviewer) == [RULES[1]] * pauses
    use_rules(*RULES)
    assert pause_past_limit(reviewer) == []
