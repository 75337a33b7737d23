from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memadmin.agent.recall import recall
from memadmin.core.policy import Policy
from memadmin.core.sources import Source
from memadmin.models import Memory, Owner, PolicyVersion
from memadmin.store.change import owner_transaction
from memadmin.store.lifecycle import set_pinned
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.memories import remember, take_step
from tests.fixtures.screens import days_ago
from tests.fixtures.upkeep import active_texts, apply, lint, open_finding, page, page_text


def test_each_dangling_link_is_a_finding_and_the_fixes_apply_one_after_another(host, reviewer):
    page(
        host,
        "deploy-notes.md",
        "---\nname: Rollout\n---\nSee [[gone]] and [[gone]], `[[code]]`, [[Rollout]].\n",
    )
    page(
        host,
        "MEMORY.md",
        "- [D](deploy-notes.md)\r\n- [Old](old.md) — gone\r\nAlso [x](deploy-note.md), [y](a.rs)\r\n",
    )
    assert lint() == {"dangling_link": 4}
    for _ in range(4):
        apply(reviewer, open_finding("dangling_link"))
    assert lint() == {}
    assert page_text("MEMORY.md") == "- [D](deploy-notes.md)\r\nAlso [x](deploy-notes.md), [y](a.rs)\r\n"
    assert page_text("deploy-notes.md").endswith("See gone and gone, `[[code]]`, [[Rollout]].\n")


def test_a_page_is_an_orphan_only_beside_an_index_that_does_not_link_it(host, reviewer):
    page(host, "sub/a b.md", "---\nname: Alpha\ndescription: The first\n---\n")
    assert lint() == {}
    page(host, "MEMORY.md", "We also have sub/a b.md")
    assert lint() == {"orphan_page": 1}
    apply(reviewer, open_finding("orphan_page"))
    assert page_text("MEMORY.md").endswith("b.md\n- [Alpha](sub/a%20b.md) — The first\n")
    assert lint() == {}


def test_the_fix_for_an_index_over_budget_moves_sections_out_and_loses_no_line(host, reviewer):
    lines = [f"- {name} {n}" if n else f"## {name}" for name in ("Build", "Tests") for n in range(120)]
    page(host, "MEMORY.md", "\n".join(["# Project", *lines, ""]))
    assert lint() == {"over_budget": 1}
    assert open_finding("over_budget").detail == {"lines_total": 241, "lines_lost": 41}
    apply(reviewer, open_finding("over_budget"))
    assert lint() == {}
    assert not Owner.objects.get().over_budget
    assert set(lines) <= set("\n".join(active_texts()).split("\n"))


def test_a_page_is_oversized_past_100_kb(host):
    page(host, "a.md", "é " * 33_333)
    assert lint() == {}
    page(host, "b.md", "é " * 33_334)
    assert lint() == {"oversized_page": 1}


def test_duplicates_are_found_whatever_their_subjects_and_the_pinned_one_stays(host, reviewer):
    remember(host, "Postgres runs on port 5432", subject="database")
    pinned = remember(host, "postgres runs on  port 5432.").memory
    take_step(reviewer, set_pinned, pinned, True)
    remember(host, "Postgres runs on port 5432", "email", subject="a claim")
    remember(host, "Postgres runs on port 5432", owner="bob")
    for subject in ("newsletter", "paperless"):
        remember(host, "Yes", subject=subject, owner="bob")
    assert lint() == {"duplicate": 1}
    apply(reviewer, open_finding("duplicate"))
    assert list(Memory.objects.filter(owner=pinned.owner, status="active")) == [pinned]


def facts(actor, *lines):
    for line in lines:
        subject, _, text = line.rpartition("|")
        remember(actor, text, subject=subject)


@pytest.mark.parametrize(
    "pair",
    [
        ("Lives in Porto", "The customer now lives in Lisbon."),
        ("city|Lives in Porto", "home town|Lives in Lisbon"),
        ("employer|Works at Acme", "Works for Globex"),
        ("Postgres runs on port 5432", "database|Postgres listens on port 5433"),
        ("Her favourite colour is blue", "Favourite colour is green"),
        ("contact channel|Prefers email", "Prefers SMS"),
        ("Prefers dark mode", "Prefers light mode"),
        ("Is vegetarian", "Is not vegetarian"),
        ("Eats fish", "Doesn't eat fish"),
        ("delivery day|Mondays", "preferred delivery days|Fridays"),
    ],
)
def test_two_answers_to_one_question_conflict_and_the_newer_stays(host, reviewer, pair):
    facts(host, *pair)
    assert lint() == {"conflict": 1}
    apply(reviewer, open_finding("conflict"))
    assert active_texts() == [pair[1].rpartition("|")[2]]


@pytest.mark.parametrize(
    "lines",
    [
        ("Likes tea", "Likes coffee"),
        ("Lives in Porto", "Lives in Porto, Portugal"),
        ("Lives in Porto", "Her sister lives in Lisbon"),
        ("Lives in Porto", "Lives in a flat"),
        ("Works at Acme", "Works at night"),
        ("Maria|Lives in Porto", "Rui|Lives in Lisbon"),
        ("Order 1001 was delivered", "Order 1002 was delivered"),
        ("Postgres runs on port 5432", "Redis runs on port 6379"),
        ("staging|Postgres runs on port 5432", "production|Postgres runs on port 5433"),
        ("Prefers email for invoices", "Prefers SMS for alerts"),
        ("Prefers email", "Prefers window seats"),
        ("home phone|555 0100", "work phone|555 0199"),
        ("The plan is working", "The plan is Pro"),
        (
            "Rui is excited about helping his aunt with her summer market stall",
            "Rui is now in the rowing club and is excited about helping the juniors",
        ),
    ],
)
def test_facts_that_can_both_be_true_do_not_conflict(host, lines):
    facts(host, *lines)
    assert lint() == {}


def test_equal_values_of_different_things_are_not_duplicates(host):
    facts(host, "billing address|12 Elm Street", "shipping address|12 Elm Street", "Maria|Is 40", "Rui|Is 40")
    assert lint() == {}


def test_a_paraphrase_is_a_duplicate_and_the_pinned_wording_stays(host, reviewer):
    remember(host, "Allergic to peanuts")
    take_step(reviewer, set_pinned, remember(host, "The user has a peanut allergy").memory, True)
    assert lint() == {"duplicate": 1}
    apply(reviewer, open_finding("duplicate"))
    assert active_texts() == ["The user has a peanut allergy"]


def test_a_fact_goes_cold_unless_it_is_recalled_or_pinned(host, reviewer):
    for text in ("Keeps bees", "Sails a dinghy", "Allergic to nuts"):
        last = remember(days_ago(host, 200), text).memory
    take_step(reviewer, set_pinned, last, True)
    recall(days_ago(host, 170), "ana", "dinghy")
    assert lint() == {"cold": 1}
    assert open_finding("cold").memory.text == "Keeps bees"
    with time_machine.travel(timezone.now() + timedelta(days=11)):
        assert lint() == {"cold": 2}
        recall(host, "ana", "bees")
    with time_machine.travel(timezone.now() + timedelta(days=13)):
        assert lint() == {"cold": 1}


def test_a_fact_about_to_expire_is_asked_about_and_can_be_renewed_or_retracted(host, reviewer):
    for text in ("Keeps bees", "Sails a dinghy"):
        remember(days_ago(host, 360), text)
    remember(host, "Away this week", expires_at=timezone.now() + timedelta(hours=1))
    recall(host, "ana", "bees dinghy")
    assert lint() == {"cold": 2}
    renewed = apply(reviewer, open_finding("cold"))
    other = open_finding("cold")
    apply(reviewer, other, retracting=str(other.memory_id))
    assert lint() == {}
    assert renewed.memory.expires_at > timezone.now() + timedelta(days=364)
    assert other.memory.status == "retracted"


@pytest.mark.parametrize(
    ("count", "source", "run", "found"),
    [(50, "user", "r", 0), (51, "user", "r", 1), (51, "system", "r", 0), (201, "user", None, 1)],
)
def test_an_agent_that_stores_everything_is_over_logging(host, count, source, run, found):
    writes = [Write(text=f"Said {n}", source=Source(source), kind="episodic", run=run) for n in range(count)]
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        write_many(change, writes)
    assert lint().get("over_logging", 0) == found


def test_a_fact_that_reads_like_a_rule_is_found_but_a_page_may_hold_habits(host):
    facts(host, "Always offer a refund before troubleshooting", "She always pays on time")
    page(host, "habits.md", "Always run the tests first.")
    assert lint() == {"reads_like_rule": 1}
    assert open_finding("reads_like_rule").memory.text.startswith("Always offer")


def test_what_todays_policy_would_redact_is_a_secret(host, reviewer):
    remember(host, "Write to ana@example.com after six", subject="contact")
    assert lint() == {}
    PolicyVersion.objects.create(
        number=1, values=Policy(redact=("email",)).to_json(), created_at=timezone.now()
    )
    assert lint() == {"secret": 1}
    finding = apply(reviewer, open_finding("secret"))
    assert "example.com" not in str([finding.detail, finding.edits])
    assert active_texts() == ["Write to [redacted email] after six"]
    assert lint() == {}
