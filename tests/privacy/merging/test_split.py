import io
import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner
from memadmin.audit.actions import Action
from memadmin.core.sources import Source
from memadmin.models import FeedbackComment, Memory, Owner, Recall, Repeat
from memadmin.privacy.export import export_owner
from memadmin.store import delete, lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import edit
from tests.fixtures.memories import remember, take_step
from tests.fixtures.merging import active, merge, pages, split

INDEX = "/memories/MEMORY.md"


@pytest.fixture
def merged(host):
    remember(host, "Lives in Oslo", owner="zd", subject="home town")
    remember(host, "Likes tea", owner="cus")
    merge()


def test_what_was_written_since_goes_with_the_id_that_it_was_written_under(api, merged):
    api.stored("Has a cat", owner="zd")
    api.stored("Has a bike", owner="cus")
    api.get("/context", owner="zd", run="r1")
    plan = split()
    assert (active("zd"), active("cus")) == (["Has a cat", "Lives in Oslo"], ["Has a bike", "Likes tea"])
    assert plan.leaked_runs == 1
    given = Recall.objects.get(owner=find_owner("zd")).memory_ids.split()
    assert set(given) == {row.pk.hex for row in find_owner("zd").memories.all()}


def test_staff_can_send_a_later_fact_the_other_way(host, merged):
    remember(host, "Has a cat", owner="zd")
    bike = remember(host, "Has a bike", owner="cus").memory
    split(leaves=[str(bike.pk)])
    assert (active("zd"), active("cus")) == (["Has a bike", "Lives in Oslo"], ["Has a cat", "Likes tea"])


def test_a_fact_that_the_other_id_replaced_comes_back(host, merged):
    remember(host, "Lives in Bergen", owner="cus", subject="home town")
    split()
    assert (active("zd"), active("cus")) == (["Lives in Oslo"], ["Likes tea", "Lives in Bergen"])


def test_a_fact_that_its_own_id_replaced_in_the_end_stays_history(host, merged):
    remember(host, "Lives in Bergen", owner="cus", subject="home town")
    remember(host, "Lives in Bodø", owner="zd", subject="home town")
    split()
    assert (active("zd"), active("cus")) == (["Lives in Bodø"], ["Likes tea", "Lives in Bergen"])


def test_a_fact_that_arrived_after_the_others_newer_one_is_believed(host, merged):
    earlier = timezone.now() - timedelta(days=3)
    remember(host, "Lives in Bergen", owner="cus", subject="home town", observed_at=earlier)
    split()
    assert active("cus") == ["Likes tea", "Lives in Bergen"]


def test_what_staff_corrected_or_retracted_stays_so_and_with_its_owner(host, reviewer, merged):
    with owner_transaction(reviewer, find_owner("cus"), Action.MEMORY_CORRECT) as change:
        edit(change, Memory.objects.get(text="Lives in Oslo"), Source("staff"), text="Lives in Oslo, Norway")
    take_step(reviewer, lifecycle.retract, Memory.objects.get(text="Likes tea"))
    split()
    assert (active("zd"), active("cus")) == (["Lives in Oslo, Norway"], [])


def test_a_write_that_only_repeated_the_others_fact_becomes_a_fact_of_its_own(host, merged):
    remember(host, "Likes tea", owner="zd", ref="ticket-7", run="r1")
    split()
    own = Memory.objects.get(owner=find_owner("zd"), text="Likes tea")
    assert (own.status, own.source_ref, own.run.name, own.run.owner_id) == (
        "active",
        "ticket-7",
        "r1",
        own.owner_id,
    )
    assert "ticket-7" not in json.dumps(export_owner(host, "cus"))
    assert not Repeat.objects.exists()


def test_an_untrusted_repeat_becomes_no_more_than_a_claim(host, merged):
    remember(host, "Likes tea", "email", owner="zd")
    split()
    assert Memory.objects.get(owner=find_owner("zd"), text="Likes tea").status == "claimed"


def test_a_folded_twin_outlasts_the_purge_of_history(host):
    for name in ("zd", "cus"):
        remember(host, "Allergic to latex", owner=name)
    with owner_transaction(system_actor(), merge().owner, Action.UPKEEP_RUN) as change:
        delete.purge_history(change, timezone.now() + timedelta(days=1))
    split()
    assert active("zd") == active("cus") == ["Allergic to latex"]


def test_each_keeps_its_own_lines_of_a_page_that_both_edited(host):
    remember(host, "# Notes\n- Has diabetes", owner="cus", path=INDEX)
    remember(host, "Anything", owner="zd")
    merge()
    remember(host, "# Notes\n- Has diabetes\n- Wants a tent", owner="zd", path=INDEX)
    remember(host, "# Notes\n- Has diabetes\n- Wants a tent\n- Pays by card", owner="cus", path=INDEX)
    split()
    assert (pages("zd"), pages("cus")) == (
        {INDEX: "- Wants a tent"},
        {INDEX: "# Notes\n- Has diabetes\n- Pays by card"},
    )
    assert "diabetes" not in json.dumps(export_owner(host, "zd"))
    assert "Wants a tent" not in json.dumps(export_owner(host, "cus"))


def test_an_address_leaves_with_the_id_that_it_was_given_for(api):
    api.put("/owners", owner="zd", name="Ana")
    api.put("/owners", owner="cus", email="ben@example.com")
    assert merge().owner.name == "Ana"
    assert api.put("/owners", owner="zd", email="ana@example.com").json()["email"] == "ana@example.com"
    split()
    assert sorted(Owner.objects.values_list("external_id", "name", "email")) == [
        ("cus", "", "ben@example.com"),
        ("zd", "Ana", "ana@example.com"),
    ]


@pytest.mark.parametrize(("leaving", "groups"), [("a", ["a", "bc"]), ("b", ["ab", "c"])])
def test_in_a_chain_of_merges_an_id_leaves_with_those_that_were_merged_into_it(host, leaving, groups):
    for name in "abc":
        remember(host, name, owner=name, subject="letter")
    merge("a", "b")
    merge("a", "c")
    assert active("a") == ["a", "b", "c"]
    split(leaving)
    for group in groups:
        assert all(active(name) == sorted(find_owner(name).external_ids) == list(group) for name in group)


def test_the_judge_knows_whose_facts_are_whose_after_a_merge_and_a_split(host):
    remember(host, "Lives in Oslo", owner="zd", mode="auto")
    remember(host, "Likes tea", owner="cus", mode="auto")
    remember(host, "Has a bike", owner="cus", mode="auto")
    merge()
    assert remember(host, "The customer lives in Oslo", owner="cus", mode="auto").outcome == "repeated"
    split()
    remember(host, "Lives in Bergen", owner="cus", mode="auto")
    assert active("zd") == ["Lives in Oslo"]


def test_syncing_one_ids_import_does_not_end_the_others_rows(db, tmp_path):
    def load(*rows):
        file = tmp_path / "rows.jsonl"
        file.write_text(
            "\n".join(json.dumps({"id": pk, "owner": name, "text": text}) for pk, name, text in rows)
        )
        call_command("import", file, "--store", "crm", "--trust", "--sync", "--yes", stdout=io.StringIO())

    rows = [("1", "zd", "Has a cat"), ("1", "cus", "Drinks coffee"), ("2", "zd", "Owns a boat")]
    load(*rows)
    merge()
    load(*rows[:2])
    assert active("cus") == ["Drinks coffee", "Has a cat"]


def test_an_export_restores_with_its_ids_and_can_still_be_split(host, tmp_path, merged):
    remember(host, "Has a cat", owner="zd")
    before = export_owner(host, "cus")
    (file := tmp_path / "export.json").write_text(json.dumps(before))
    Owner.with_merged.all().delete()
    call_command("import", file, "--restore", stdout=io.StringIO())
    assert export_owner(host, "zd") == before
    split()
    assert (active("zd"), active("cus")) == (["Has a cat", "Lives in Oslo"], ["Likes tea"])


def test_the_preview_lists_the_comments_that_a_split_deletes(api, merged):
    for owner, run in (("cus", "both"), ("zd", "both"), ("cus", "own")):
        api.stored(f"Said by {owner} in {run}", owner=owner, run=run)
    for run in ("both", "own"):
        api.post("/feedback", owner="cus", run=run, outcome="bad", comment=f"About {run}")
    assert [row.text for row in split().comments] == ["About both"]
    assert [row.text for row in FeedbackComment.objects.all()] == ["About own"]
