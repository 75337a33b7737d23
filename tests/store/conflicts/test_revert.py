from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.access.policy import current_policy
from memadmin.core.errors import Conflict
from memadmin.models import Memory, Refusal, Repeat
from memadmin.review.memories.verdicts import reinstate_memory
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.conflicts.revert import Reinstatement, folded_wordings
from tests.fixtures.conflicts import ALLERGY, PARAPHRASE, fold, fresh, one_value, store_wording
from tests.fixtures.memories import remember, statuses, take_step

STATE = ("status", "chain", "mode", "slot", "pinned", "supersedes", "replaces", "expires_at", "judge_reason")


def allergies(host, *texts, **fields):
    return [remember(host, text, subject="allergy", **fields).memory for text in texts]


def take_back(actor, replaced):
    plan = Reinstatement(fresh(replaced), current_policy(), actor.now()).plan
    return reinstate_memory(actor, replaced.pk, plan.stamp)


def chains():
    rows = list(Memory.objects.order_by("pk"))
    return [
        [row.text for row in rows if row.chain == chain] for chain in dict.fromkeys(r.chain for r in rows)
    ]


def pinned():
    return list(
        Memory.objects.filter(pinned=True, status="active").order_by("pk").values_list("text", flat=True)
    )


@pytest.mark.parametrize("mode", ["replace", "auto"])
def test_both_become_active_and_erasing_one_leaves_the_other(api, host, reviewer, mode):
    texts = "Lives in Leeds", "Moved to Bristol, now lives in Bristol"
    old, new = (remember(host, text, subject="home", mode=mode).memory for text in texts)
    take_back(reviewer, old)
    assert statuses() == [(text, "active") for text in texts]
    api.delete(f"/memories/{new.pk}", owner="ana")
    assert statuses() == [(texts[0], "active")]


def test_the_pin_goes_back_and_undo_puts_all_back(host, reviewer):
    [peanuts] = allergies(host, "Peanuts")
    take_step(reviewer, lifecycle.set_pinned, peanuts, True)
    [pollen] = allergies(host, "Pollen")
    before = list(Memory.objects.order_by("pk").values(*STATE))
    applied = take_back(reviewer, peanuts)
    assert (pinned(), fresh(pollen).expires_at is None) == (["Peanuts"], False)
    undo_operation(reviewer, [applied.operation])
    assert list(Memory.objects.order_by("pk").values(*STATE)) == before


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_pin_that_passed_through_two_facts_ends_with_the_first(host, reviewer, order):
    rows = allergies(host, "Peanuts")
    take_step(reviewer, lifecycle.set_pinned, rows[0], True)
    rows += allergies(host, "Pollen", "Cats")
    for position in order:
        take_back(reviewer, rows[position])
    assert (pinned(), chains()) == (["Peanuts"], [["Peanuts"], ["Pollen"], ["Cats"]])


def test_a_fact_that_was_pinned_for_its_own_sake_stays_pinned(host, reviewer):
    [peanuts] = allergies(host, "Peanuts")
    take_step(reviewer, lifecycle.set_pinned, peanuts, True)
    [pollen] = allergies(host, "Pollen")
    for wanted in (False, True):
        take_step(reviewer, lifecycle.set_pinned, pollen, wanted)
    take_back(reviewer, peanuts)
    assert pinned() == ["Peanuts", "Pollen"]


def test_each_of_several_replaced_facts_takes_its_own_earlier_versions(host, reviewer):
    for typo in allergies(host, "Peanutz", "Pollem", mode="add"):
        remember(host, {"Peanutz": "Peanuts", "Pollem": "Pollen"}[typo.text], supersedes=typo.pk)
    allergies(host, "Cats")
    take_back(reviewer, Memory.objects.get(text="Pollen"))
    assert chains() == [["Peanutz", "Peanuts", "Cats"], ["Pollem", "Pollen"]]


def test_what_an_approved_claim_replaced_comes_back(host, reviewer):
    [peanuts], [claim] = allergies(host, "Peanuts"), allergies(host, "Pollen", source="email")
    take_step(reviewer, lifecycle.activate, claim)
    take_back(reviewer, peanuts)
    assert chains() == [["Peanuts"], ["Pollen"]]


def test_a_trusted_fact_that_arrived_late_can_come_back_but_a_closed_claim_cannot(host, reviewer):
    [claim] = allergies(host, "Cats", source="email")
    allergies(host, "Peanuts")
    [late] = allergies(host, "Pollen", observed_at=timezone.now() - timedelta(days=9))
    take_back(reviewer, late)
    assert statuses() == [("Cats", "superseded"), ("Peanuts", "active"), ("Pollen", "active")]
    with pytest.raises(Conflict, match="not a replaced fact"):
        reinstate_memory(reviewer, claim.pk, "")


def test_a_fact_that_outlived_its_term_starts_a_new_one_but_not_past_its_own_end(host, reviewer):
    long_ago = acting_at(host, timezone.now() - timedelta(days=500))
    [lasting] = allergies(long_ago, "Peanuts")
    [passing] = allergies(long_ago, "Pollen", expires_at=long_ago.now() + timedelta(days=30))
    [current] = allergies(long_ago, "Cats")
    take_step(acting_at(reviewer, long_ago.now()), lifecycle.set_pinned, current, True)
    with pytest.raises(Conflict, match="its own end"):
        take_back(reviewer, passing)
    take_back(reviewer, lasting)
    assert fresh(lasting).status_as_of(timezone.now()) == "active"


def test_it_is_refused_for_a_subject_with_one_value_or_a_text_that_is_active_again(host, reviewer):
    first, second, _ = allergies(host, "Peanuts", "Pollen", "Peanuts")
    with pytest.raises(Conflict, match="same text"):
        take_back(reviewer, first)
    one_value("allergy")
    with pytest.raises(Conflict, match="one value"):
        take_back(reviewer, second)


@pytest.mark.parametrize(
    ("source", "status"), [("user", "active"), ("email", "claimed"), ("agent", "claimed")]
)
def test_a_wording_is_stored_with_its_own_source_and_trust(host, reviewer, source, status):
    said = timezone.now() - timedelta(days=2)
    fact, repeat = fold(
        host, source, ref="m-7", run="r2", evidence="I said so", observed_at=said, metadata={"a": 1}
    )
    store_wording(reviewer, repeat)
    assert statuses() == [(ALLERGY, "active"), (PARAPHRASE, status)]
    row = Memory.objects.get(text=PARAPHRASE)
    assert (row.source_type, row.source_ref, row.run.name, row.agent_id) == (
        source,
        "m-7",
        "r2",
        host.agent_id,
    )
    assert (row.subject, row.evidence, row.metadata, row.observed_at) == (
        "allergies",
        "I said so",
        {"a": 1},
        said,
    )
    assert (row.written_by, row.chain == fact.chain, fresh(fact).repeats) == (None, False, 0)
    assert not folded_wordings(fact).exists()
    assert not folded_wordings(row).exists()


def test_a_stored_wording_is_not_folded_again(host, reviewer):
    store_wording(reviewer, fold(host)[1])
    assert remember(host, PARAPHRASE, subject="allergies", mode="auto").memory.text == PARAPHRASE
    assert not Memory.objects.outdated().exists()


def test_undo_gives_the_wording_back_so_that_it_can_be_stored_again(host, reviewer):
    fact, repeat = fold(host)
    undo_operation(reviewer, [store_wording(reviewer, repeat).operation])
    assert (list(folded_wordings(fact)), fresh(fact).repeats, fresh(fact).mode) == ([repeat], 1, "auto")
    store_wording(reviewer, repeat)
    with pytest.raises(Conflict, match="already been stored"):
        store_wording(reviewer, repeat)
    assert [status for _, status in statuses()] == ["active", "retracted", "active"]


def test_a_wording_that_was_rejected_since_is_refused_and_not_held_against_its_source(host, reviewer):
    _, repeat = fold(host, "email")
    claim = remember(host, PARAPHRASE, "web", subject="allergies", mode="add").memory
    take_step(reviewer, lifecycle.reject, claim)
    with pytest.raises(Conflict, match="rejected"):
        store_wording(reviewer, repeat)
    assert (Refusal.objects.count(), Repeat.objects.get().memory.text) == (0, ALLERGY)
