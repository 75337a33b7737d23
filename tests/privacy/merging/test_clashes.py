"""What a merge does where both owners have a fact, a page, a run or a playbook."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.models import Memory, Playbook, Proposal, Run
from memadmin.review import questions
from memadmin.store.conflicts.resolve import Answer, Question
from tests.fixtures.memories import remember
from tests.fixtures.merging import active, exported, merge, pages, split
from tests.fixtures.privacy import approve, columns_holding, propose


def question(reviewer):
    older = questions.marked_facts(reviewer).get()
    return Question(older, older.outdated_by, True)


@pytest.mark.parametrize("fields", [{"subject": "home town"}, {"key": "city"}, {"mode": "auto"}])
def test_clashing_facts_both_stay_and_become_a_question(api, reviewer, fields):
    api.stored("Lives in Oslo", owner="zd", **fields)
    api.stored("Lives in Bergen", owner="cus", **fields)
    assert api.post("/owners/merge", owner="zd", into="cus").json()["questions"] == 1
    assert active("cus") == ["Lives in Bergen", "Lives in Oslo"]
    assert (question(reviewer).older.text, question(reviewer).newer.text) == (
        "Lives in Oslo",
        "Lives in Bergen",
    )


def test_a_key_has_one_value_while_its_question_is_open(api):
    api.stored("Bergen", owner="zd", key="city", observed_at=timezone.now().isoformat())
    api.stored("Oslo", owner="cus", key="city", observed_at=(timezone.now() - timedelta(days=9)).isoformat())
    merge()
    got, searched = api.get("/values", owner="zd", key="city"), api.post("/values/search", owner="cus")
    assert [len(reply.json()["items"]) for reply in (got, searched)] == [1, 1]
    assert all("Bergen" in reply.text for reply in (got, searched))


@pytest.mark.parametrize("answer", list(Answer))
@pytest.mark.parametrize("fields", [{"subject": "pet"}, {"path": "/memories/pets.md"}])
def test_a_split_takes_back_any_answer_to_a_merges_question(host, reviewer, answer, fields):
    rows = [
        remember(host, text, owner=name, **fields).memory
        for name, text in (("zd", "A cat"), ("cus", "A dog"))
    ]
    merge()
    asked = question(reviewer)
    questions.answer(reviewer, asked.older.pk, answer, asked.plans[answer].stamp)
    assert len(active("cus")) == (2 if answer is Answer.BOTH else 1)
    split()
    for row in rows:
        now = Memory.objects.get(pk=row.pk)
        for name in (
            "owner_id",
            "status",
            "chain",
            "slot",
            "mode",
            "path",
            "supersedes_id",
            "outdated_by_id",
        ):
            assert getattr(now, name) == getattr(row, name), name


def test_facts_for_different_readers_are_neither_folded_nor_marked(api, reviewer):
    api.stored("Pays late", owner="zd", subject="billing")
    api.stored("Floor is 15%", owner="cus", subject="billing", audience=["sales"])
    api.stored("Likes tea", owner="zd")
    api.stored("Likes tea", owner="cus", audience=["sales"])
    merge()
    assert len(active("cus")) == 4
    assert sorted((m["text"], m["label"]) for m in api.get("/memories", owner="cus").json()["items"]) == [
        ("Likes tea", None),
        ("Pays late", None),
    ]


def test_a_fact_that_both_have_is_given_once_and_erased_under_both(api):
    for name in ("zd", "cus"):
        api.stored("Allergic to zqxlatex", owner=name, subject="allergy")
    merge()
    [kept] = api.get("/memories", owner="zd").json()["items"]
    api.delete(f"/memories/{kept['id']}", owner="zd")
    assert not Memory.objects.exists()


@pytest.mark.parametrize(
    ("theirs", "ours"), [("a.md", "a.md"), ("a", "a/b.md"), ("a/b.md", "a"), ("MEMORY.md", "MEMORY.md")]
)
def test_a_page_whose_path_is_taken_moves_aside_and_back(host, screen, theirs, ours):
    remember(host, "Theirs", owner="zd", path=f"/memories/{theirs}")
    remember(host, "Ours", owner="cus", path=f"/memories/{ours}")
    owner = merge().owner
    assert pages("zd") == {f"/memories/{ours}": "Ours", f"/memories/merged-1/{theirs}": "Theirs"}
    card = screen.get(f"/claims/cards/{owner.pk}/")
    assert all(text in card.text for text in ("Theirs", "Ours"))
    split()
    assert (pages("zd"), pages("cus")) == ({f"/memories/{theirs}": "Theirs"}, {f"/memories/{ours}": "Ours"})


def test_two_runs_with_one_name_both_stay_and_the_one_that_goes_on_has_the_stricter_marks(api):
    api.stored("From a web page", "web", owner="zd", run="chat")
    api.stored("Likes tea", owner="cus", run="chat")
    merge()
    assert (Run.objects.count(), Run.objects.get(name="chat").wrote_outside) == (2, True)
    split()
    assert sorted(Run.objects.values_list("owner__external_id", "name")) == [("cus", "chat"), ("zd", "chat")]


def test_the_rules_of_the_main_id_stay_in_force_and_the_others_are_proposed(api, host):
    approve(propose(host, "- Write in zqxnynorsk", owner="zd"))
    approve(propose(host, "- Be brief", owner="cus"))

    def rules(name):
        return api.get("/context", owner=name).json()["rules"]["owner"].split()

    merge()
    assert rules("zd") == ["-", "Be", "brief"]
    assert len(exported(api, "cus")["playbooks"]) == 2
    approve(Proposal.objects.get(status="pending"))
    assert "zqxnynorsk" in rules("cus")
    split()
    assert (rules("zd"), rules("cus")) == (["-", "Write", "in", "zqxnynorsk"], ["-", "Be", "brief"])
    assert "zqxnynorsk" not in json.dumps(exported(api, "cus"))
    merge()
    api.post("/erasures", owner="cus")
    assert not Playbook.objects.exists()
    assert not columns_holding("zqxnynorsk")
