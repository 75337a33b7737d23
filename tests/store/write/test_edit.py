from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.core.sources import Source
from memadmin.models import Memory
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import edit
from tests.fixtures.memories import remember, statuses, take_step


def edited(actor, memory, **fields):
    with owner_transaction(actor, memory.owner, "memory.correct") as change:
        return edit(change, memory, Source("staff"), **fields)


@pytest.mark.parametrize("text", ["Surname is McDonald", "Surname is mcdonald.", "Surname is  mcdonald"])
def test_an_edit_of_case_or_punctuation_is_a_new_version(host, reviewer, text):
    old = remember(host, "Surname is mcdonald", subject="name").memory
    assert edited(reviewer, old, text=text).outcome == "stored"
    assert statuses() == [("Surname is mcdonald", "superseded"), (text, "active")]


def test_a_write_that_names_what_it_corrects_is_not_folded_but_its_retry_is(api):
    old = api.stored("Surname is mcdonald")
    replies = [api.write("Surname is McDonald", supersedes=old["id"]).json() for _ in range(2)]
    assert [reply["outcome"] for reply in replies] == ["stored", "repeated"]
    assert statuses() == [("Surname is mcdonald", "superseded"), ("Surname is McDonald", "active")]


def test_an_edit_keeps_what_it_did_not_change(host, reviewer):
    until = timezone.now() + timedelta(days=3)
    fields = {"subject": "trip", "evidence": "Said so", "metadata": {"ticket": 7}, "expires_at": until}
    new = edited(reviewer, remember(host, "Is in Rome", **fields).memory, text="In Rome").memory
    assert {name: getattr(Memory.objects.get(pk=new.pk), name) for name in fields} == fields


def test_an_edit_that_changes_nothing_writes_nothing(host, reviewer):
    old = remember(host, "Is in Rome").memory
    take_step(reviewer, lifecycle.set_restricted, old, True)
    written = edited(reviewer, old, text="Is in Rome", subject="")
    assert (written.outcome, written.memory.restricted, Memory.objects.count()) == ("repeated", True, 1)


def test_evidence_beside_an_unchanged_text_is_kept(host, reviewer):
    old = remember(host, "Is in Rome").memory
    assert edited(reviewer, old, evidence="By phone").memory.evidence == "By phone"


def test_rewording_keeps_the_dates_and_the_claims_against_it(host, reviewer):
    old = remember(host, "Lives in the city of Rome", subject="home").memory
    remember(host, "Lives in Milan", "email", subject="home")
    new = edited(reviewer, old, text="Lives in Rome", rewords=True).memory
    assert (new.expires_at, new.confirmed_at, new.observed_at) == (
        old.expires_at,
        old.confirmed_at,
        old.observed_at,
    )
    assert [status for _, status in statuses()] == ["superseded", "claimed", "active"]


@pytest.mark.parametrize("subject", ["daughter", ""])
def test_a_claim_that_leaves_its_subject_replaces_nothing_there(host, reviewer, subject):
    remember(host, "Has a son", subject="children")
    claim = remember(host, "Has a daughter", "email", subject="children").memory
    assert edited(reviewer, claim, subject=subject).memory.subject == subject
    assert [status for _, status in statuses()] == ["active", "superseded", "active"]


def test_a_fact_that_leaves_its_subject_leaves_the_claims_there_open(host, reviewer):
    fact = remember(host, "Has a son", subject="children").memory
    remember(host, "Has a daughter", "email", subject="children")
    edited(reviewer, fact, subject="son")
    assert [status for _, status in statuses()] == ["superseded", "claimed", "active"]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Abroad for the next nine days", 9),
        ("Away for the next three days", 2),
        ("Lives abroad for good", None),
    ],
)
def test_an_end_that_was_read_from_the_text_follows_a_correction(host, reviewer, text, days):
    said = timezone.now() - timedelta(days=1)
    old = remember(host, "Abroad for the next three days", mode="auto", observed_at=said).memory
    written = edited(reviewer, old, text=text)
    end = written.memory.fixed_expiry
    assert bool(written.notices) == (end != old.fixed_expiry)
    assert (end and (end.date() - timezone.now().date()).days) == days


def test_an_end_that_was_given_as_a_date_outlives_a_correction(host, reviewer):
    end = timezone.now() + timedelta(days=20)
    old = remember(host, "Abroad for the next three days", mode="auto", expires_at=end).memory
    assert edited(reviewer, old, text="Lives abroad").memory.fixed_expiry == end
