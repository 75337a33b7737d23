"""Marks, modes and folded wordings in erasure, export and restore."""

import json

import pytest

from memadmin.access.actors import system_actor
from memadmin.models import Memory, Owner, Repeat
from memadmin.privacy.export import export_owner
from memadmin.store.conflicts.revert import folded_wordings
from memadmin.transfer.restore import restore_export
from tests.fixtures.conflicts import PARAPHRASE, ask, fold, fresh, store_wording
from tests.fixtures.memories import remember
from tests.fixtures.soundness import assert_marks_are_gone


def test_erasing_a_fact_takes_its_wordings(api, host):
    fact, _ = fold(host, evidence="zq1x1z", metadata={"note": "zq1x2z"})
    api.delete(f"/memories/{fact.pk}", owner="ana")
    assert not Repeat.objects.exists()
    assert_marks_are_gone({"zq1x1z", "zq1x2z"})


@pytest.mark.parametrize(
    ("everywhere", "left"), [("true", "[erased] allergic to peanuts"), ("false", PARAPHRASE)]
)
def test_a_wording_that_mentions_an_erased_memory_is_blanked_or_reported(api, host, everywhere, left):
    _, repeat = fold(host)
    other = remember(host, "The customer is", mode="add").memory
    reply = api.delete(f"/memories/{other.pk}", owner="ana", everywhere=everywhere).json()
    assert Repeat.objects.get(pk=repeat.pk).text == left
    assert (reply["counts"].get("mentions", 0), reply["mentions_left"]) == (
        (1, 0) if everywhere == "true" else (0, 1)
    )


def test_a_wording_that_was_stored_on_its_own_is_erased_with_its_new_row(api, host, reviewer):
    fact, repeat = fold(host, evidence="zq1x1z")
    store_wording(reviewer, repeat)
    api.delete(f"/memories/{Memory.objects.get(text=PARAPHRASE).pk}", owner="ana")
    assert fresh(fact).status == "active"
    assert_marks_are_gone({"zq1x1z"})


def test_export_and_restore_keep_marks_modes_and_wordings(host, tmp_path):
    fact, repeat = fold(host, "email", evidence="She said so")
    older, newer = ask(host)
    exported = export_owner(system_actor(), "ana")
    stored = list(
        Memory.objects.order_by("pk").values("mode", "slot", "shared_slot", "index_line", "judge_reason")
    )
    (path := tmp_path / "ana.json").write_text(json.dumps(exported))
    Owner.objects.all().delete()
    restore_export(system_actor(), path)
    assert list(Memory.objects.order_by("pk").values(*stored[0])) == stored
    assert (fresh(older).outdated_by_id, Owner.objects.get().outdated_count) == (newer.pk, 1)
    assert list(folded_wordings(fact).values_list("text", "evidence", "judge_reason")) == [
        (PARAPHRASE, "She said so", repeat.judge_reason)
    ]
    assert export_owner(system_actor(), "ana") == exported
