import pytest

from memadmin.access.actors import system_actor
from memadmin.agent import feedback, recall
from memadmin.insights.outcomes import around_version
from memadmin.models import PlaybookVersion, Recall
from memadmin.rules.playbooks import import_playbook
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember
from tests.fixtures.privacy import approve, propose
from tests.fixtures.screens import days_ago


def change_rules(days, text):
    import_playbook(days_ago(system_actor(), days), "support", text)
    return PlaybookVersion.objects.latest("pk")


def chat(actor, run, outcome=None, owner="ana"):
    recall.load_context(actor, owner, run=run)
    if outcome:
        feedback.report(actor, owner, run, outcome)


def sides(version):
    found = around_version(version)
    return [(rate.good, rate.total) for rate in (found.first, found.second)]


@pytest.fixture(autouse=True)
def _known(host):
    remember(days_ago(host, 90), "Keeps bees")


def test_runs_go_by_the_version_that_they_loaded(host):
    change_rules(80, "- One")
    chat(days_ago(host, 70), "long before", "bad")
    chat(days_ago(host, 11), "before", "good")
    chat(days_ago(host, 10.1), "reported late")
    chat(days_ago(host, 10.1), "loads both")
    version = change_rules(10, "- Two")
    feedback.report(days_ago(host, 9), "ana", "reported late", "good")
    chat(days_ago(host, 9.9), "loads both", "bad")
    chat(days_ago(host, 9), "after", "bad")
    chat(days_ago(host, 9), "never reported")
    chat(days_ago(host, 8), "a stranger's, with no log", "good", owner="new")
    chat(days_ago(make_agent(name="sales"), 8), "another agent's", "good")
    change_rules(5, "- Three")
    chat(host, "under a later version", "good")
    assert sides(version) == [(2, 2), (1, 2)]
    Recall.objects.all().delete()
    assert sides(version) == [(2, 2), (1, 2)]


def test_a_first_version_is_compared_with_the_runs_before_it(host):
    chat(days_ago(host, 3), "before", "bad")
    version = change_rules(2, "- One")
    chat(host, "after", "good")
    assert sides(version) == [(0, 1), (1, 1)]


def test_one_customers_playbook_is_judged_on_their_runs(host):
    for number in range(20):
        chat(days_ago(host, 1), f"before {number}", "bad")
    chat(days_ago(host, 1), "somebody else", "good", owner="ben")
    version = approve(propose(host, "- Be formal"))
    for number in range(20):
        chat(host, f"after {number}", "good")
    assert (sides(version), around_version(version).verdict) == ([(0, 20), (20, 20)], "better")
