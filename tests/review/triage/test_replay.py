import pytest

from memadmin.agent.memories import deny
from memadmin.core.policy import Policy
from memadmin.core.triage.decision import Barrier
from memadmin.models import Memory, Transition
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.triage import replay as module
from memadmin.review.triage.replay import replay
from memadmin.review.undo import undo_operation
from memadmin.store.claim_impact import get_claim_impact
from tests.fixtures.triage import say, triage_rule


def decide(reviewer, claim, step):
    return step(reviewer, claim.pk, seen=get_claim_impact(claim, reviewer.now()).stamp).operation


def replayed(admin, *rules):
    return replay(admin, Policy(), Policy(triage_rules=rules))


@pytest.fixture
def rejected(host, reviewer):
    """A history from before any rule. Returns the one claim that staff rejected and a rule could accept."""
    subjects = ["hobby", "hobby", "hobby", "drink", "drink"]
    good, bad, denied, undone, _waiting = (
        say(host, f"Likes number {n}", subject=subject, owner=f"c{n}") for n, subject in enumerate(subjects)
    )
    decide(reviewer, good, approve_claim), decide(reviewer, bad, reject_claim)
    deny(host, "c2", str(denied.pk))
    undo_operation(reviewer, [decide(reviewer, undone, reject_claim)])
    decide(reviewer, say(host, "Likes rum", "email", owner="mailed"), reject_claim)
    say(host, "Likes tea", "user", owner="trusted")
    return bad


def test_a_rule_is_replayed_on_decisions_from_before_any_rule(admin, rejected):
    steps = Transition.objects.count()
    whole = replayed(admin, triage_rule())
    result = whole.of_rule["rule"]
    assert (whole.claims, whole.queued_before, whole.queued_after) == (6, 6, 1)
    assert (result.acted, result.approved, result.by_staff, result.by_customers, result.undecided) == (
        5,
        1,
        1,
        1,
        2,
    )
    assert [claim.text for claim in result.rejected] == ["Likes number 2", rejected.text]
    assert (result.barred, result.barriers[Barrier.OUTSIDE_TEXT]) == (1, 1)
    assert (Transition.objects.count(), Memory.objects.exclude(accepted_by="").count()) == (steps, 0)


@pytest.mark.parametrize(("state", "acted", "earlier"), [("live", 2, 3), ("shadow", 5, 0), ("off", 5, 0)])
def test_an_earlier_live_rule_takes_its_claims_first(admin, rejected, state, acted, earlier):
    first = triage_rule("queue", "first", subjects=("hobby",), state=state)
    result = replayed(admin, first, triage_rule()).of_rule["rule"]
    assert (result.acted, result.taken_earlier) == (acted, earlier)


def test_decisions_are_not_crowded_out_by_newer_claims_that_wait(admin, host, rejected, monkeypatch):
    monkeypatch.setattr(module, "LATEST", 4)
    for number in range(5):
        say(host, "Likes chess", owner=f"new-{number}")
    assert rejected in replayed(admin, triage_rule()).of_rule["rule"].rejected


def test_it_takes_few_queries(admin, host, django_assert_max_num_queries):
    for number in range(25):
        say(host, "Likes chess", owner=f"c{number}", evidence="I like chess")
    say(host, "# Notes", path="/memories/notes.md")
    with django_assert_max_num_queries(18):
        assert replayed(admin, triage_rule()).of_rule["rule"].acted == 25
