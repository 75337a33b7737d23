from datetime import UTC, datetime, timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.agent import feedback, memories, recall, values
from memadmin.api.mem0 import reading
from memadmin.api.mem0.filters import Filter
from memadmin.core.errors import Conflict
from memadmin.core.stats.rates import Verdict
from memadmin.core.text.days import week_of
from memadmin.insights import figures, usage
from memadmin.insights.figures import get_insights, update_insights
from memadmin.insights.weeks import ALL_AGENTS
from memadmin.models import Feedback, OwnerEdit, Recall
from memadmin.privacy.erasure.erase import erase_memories, erase_owner, execute_request
from memadmin.privacy.portal.actions import correct_memory, deny_claim, dispute_memory, set_paused
from memadmin.privacy.requests import log_request
from memadmin.store.change import owner_transaction
from memadmin.upkeep.runner import purge
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember
from tests.fixtures.privacy import as_owner
from tests.fixtures.screens import days_ago


def whole(weeks=12, agent=None):
    return get_insights(system_actor(), weeks).of(agent.agent_id if agent else ALL_AGENTS)


def run_job():
    update_insights(days_ago(system_actor(), -0.01))


@pytest.fixture
def used(host):
    """Four memories: one found by a search, one only loaded, and two that came later. One recall of two is empty."""
    then = days_ago(host, 7)
    found = remember(then, "Keeps bees").memory
    remember(then, "Likes tea")
    context = recall.load_context(then, "ana", run="r1")
    recall.recall(then, "ana", "bees", run="r1")
    recall.recall(host, "ana", "zebras")
    remember(host, "Rides daily")
    remember(make_agent(name="sales"), "Owns a van")
    remember(host, "A note", kind="working", task="t")
    remember(host, "A claim", "email")
    size = len(context["text"].encode())
    return found, {
        "memories": 4,
        "recalled": 2,
        "searched": 1,
        "recalls": 2,
        "empty_recalls": 1,
        "contexts": 1,
        "context_bytes": size,
    }


def test_the_figures_are_the_same_before_and_after_the_job(used, host):
    last_week = week_of(timezone.now() - timedelta(days=7))
    for _ in range(3):
        assert +whole().counts == used[1]
        week = get_insights(system_actor()).of(host.agent_id, last_week)
        assert (week.recalled_share, week.searched_share, week.empty_share) == (1, 0.5, 0)
        assert whole(agent=host).counts["memories"] == 3
        run_job()


def test_a_loaded_memory_that_a_search_finds_later_is_counted_once(used, host):
    run_job()
    recall.recall(host, "ana", "tea")
    recall.load_context(host, "ana")
    for _ in range(2):
        assert (whole().counts["recalled"], whole().counts["searched"]) == (4, 2)
        run_job()


def test_a_first_conversation_counts_by_every_door(host):
    recall.recall(host, "ana", "bees", run="r1")
    values.search_values(host, "ana", query="bees")
    reading.list_memories(host, Filter(lambda _: True, frozenset(["ana"])), slice(9), latest_only=False)
    remember(host, "Keeps bees", run="r1")
    feedback.report(host, "ana", "r1", "good")
    recall.recall(host, "ana", "bees")
    set_paused(as_owner(), True)
    recall.recall(host, "ana", "bees")
    for more in range(3):
        counts = whole(agent=host).counts
        assert (counts["recalls"], counts["empty_recalls"], counts["unknown_recalls"]) == (
            4 + more,
            3 + more,
            3 + more,
        )
        run_job()
        recall.recall(host, "ben", "bees")
    assert (whole().outcomes.first.total, whole().outcomes.second.total) == (1, 0)


def test_purging_the_log_changes_nothing(used):
    run_job()
    with owner_transaction(days_ago(system_actor(), -200), "ana", "upkeep.run") as change:
        purge(change)
    assert not Recall.objects.exists()
    assert +whole().counts == used[1]


def test_erasing_a_memory_does_not_turn_its_recall_into_an_empty_one(used):
    erase_memories(system_actor(), "ana", [used[0].pk])
    assert (whole().counts["empty_recalls"], whole().counts["memories"], whole().edits) == (1, 3, 0)


def test_a_run_had_memory_though_it_was_erased_before_the_report(host):
    wrong = remember(host, "Lives in Faro").memory
    recall.load_context(host, "ana", run="r1")
    erase_memories(as_owner(), None, [wrong.pk])
    feedback.report(host, "ana", "r1", "bad")
    assert (whole().outcomes.first.total, whole().outcomes.second.total) == (0, 1)


def test_an_erased_owner_leaves_only_counts(used, host):
    feedback.report(host, "ana", "r1", "good")
    run_job()
    assert whole().runs == 1
    erase_owner(as_owner(), None)
    after = whole()
    assert (after.runs, after.recalled_share, after.empty_share, after.counts["deleted_all"]) == (
        0,
        None,
        0.5,
        1,
    )


def test_customers_edits_count_against_the_agent_that_wrote_the_memory(host):
    sales = make_agent(name="sales")
    wrong, unwanted = remember(host, "Lives in Faro").memory, remember(sales, "Owns a van").memory
    correct_memory(as_owner(), wrong.pk, "Lives in Faro")
    correct_memory(as_owner(), wrong.pk, "Lives in Porto")
    for _ in range(2):
        dispute_memory(as_owner(), unwanted.pk)
    erase_memories(as_owner(), None, [unwanted.pk])
    erase_owner(system_actor(), "ana")
    assert whole(agent=host).counts == {"corrected": 1}
    assert whole(agent=sales).counts == {"disputed": 1, "deleted": 1}


def test_a_denial_counts_once_by_either_door(host):
    sales = make_agent(name="sales")
    first, second = (remember(sales, text, "email").memory for text in ("Is a pilot", "Owns a van"))
    deny_claim(as_owner(), first.pk)
    memories.deny(host, "ana", str(second.pk))
    with pytest.raises(Conflict):
        memories.deny(host, "ana", str(second.pk))
    assert whole(agent=sales).counts == {"disputed": 2}


def test_erasures_that_are_passed_on_count_once_each(host, admin):
    versions = [remember(host, f"Lives in {city}", subject="city").memory.pk for city in ("Faro", "Porto")]
    erase_memories(host, "ana", versions)
    for _ in range(2):
        erase_owner(host, "ana")
    feedback.report(host, "ben", "r1", "good")
    execute_request(admin, log_request(admin, "ben").pk)
    assert (whole(agent=host).counts["deleted"], whole().counts["deleted_all"]) == (1, 2)


def test_an_upgrade_counts_earlier_edits_from_the_audit_log(host):
    wrong, unwanted = remember(host, "Lives in Faro").memory, remember(host, "Owns a van").memory
    correct_memory(as_owner(), wrong.pk, "Lives in Porto")
    erase_memories(as_owner(), None, [unwanted.pk])
    OwnerEdit.objects.all().delete()
    upgrade = import_module("memadmin.migrations.0027_insights")
    upgrade.count_earlier_edits(apps, SimpleNamespace(connection=connection))
    assert set(OwnerEdit.objects.values_list("kind", "agent")) == {
        ("corrected", host.agent_id),
        ("deleted", None),
    }


def test_the_job_leaves_an_entry_whose_neighbours_may_not_have_committed(used, host):
    update_insights(system_actor())
    early = Recall.objects.latest("pk")
    early.pk = type(early.pk)(int=early.pk.int - 1)
    early.save()
    run_job()
    assert whole().counts["recalls"] == 3


def test_a_backlog_is_admitted_and_then_counted_in_steps(used, monkeypatch):
    monkeypatch.setattr(usage, "STEP", 2)
    assert get_insights(system_actor()).read_until
    run_job()
    assert get_insights(system_actor()).read_until is None
    assert +whole().counts == used[1]


def test_a_week_ends_at_midnight_utc_whatever_the_readers_zone(host):
    monday = datetime(2026, 3, 2, tzinfo=UTC)
    for number, moment in enumerate((monday - timedelta(seconds=1), monday)):
        then = acting_at(host, moment)
        remember(then, f"Fact {number}")
        recall.recall(then, "ana", "fact", run=f"r{number}")
        feedback.report(then, "ana", f"r{number}", "good")
    with timezone.override("Pacific/Auckland"):
        found = get_insights(acting_at(system_actor(), monday), 4)
    weeks = [found.of(ALL_AGENTS, week) for week in found.weeks]
    assert [(week.runs, week.counts["recalls"], week.counts["memories"]) for week in weeks[1:]] == [
        (0, 0, 0),
        (1, 1, 1),
        (1, 1, 1),
    ]


def test_runs_are_grouped_by_customer_across_weeks_and_agents(host):
    sales = make_agent(name="sales")
    remember(host, "Keeps bees")
    for number in range(24):
        then = days_ago((host, sales)[number % 2], number)
        recall.load_context(then, "ana", run=f"r{number}")
        feedback.report(then, "ana", f"r{number}", "good")
        feedback.report(then, f"new-{number}", "r", "bad")
    Feedback.objects.filter(run__name="r0").update(with_memory=None)
    outcomes = whole().outcomes
    assert (outcomes.second.good, outcomes.second.groups, outcomes.first.good, outcomes.first.groups) == (
        23,
        1,
        0,
        24,
    )
    assert outcomes.verdict is Verdict.TOO_LITTLE
    assert (whole(agent=sales).runs, get_insights(system_actor()).unknown_runs) == (24, 1)


def test_a_busy_store_is_counted_by_the_job_and_read_in_one_query(
    used, host, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(figures, "BUSY", 3)
    run_job()
    remember(host, "Plays chess")
    with django_assert_max_num_queries(1):
        assert whole().counts["memories"] == 4
    update_insights(days_ago(system_actor(), -0.1))
    assert whole().counts["memories"] == 5
