from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memadmin.agent import recall
from memadmin.core.errors import Erased, Forbidden, Invalid, NotFound
from memadmin.core.judge.facts import read
from memadmin.core.judge.subjects import subject_words
from memadmin.models import Erasure, Memory, Owner, PlaybookVersion, Recall, Reservation, RuleReview, Run
from memadmin.privacy import receipts
from memadmin.privacy.erasure import delete, shared_rules
from memadmin.privacy.erasure.erase import erase_memories, erase_owner, erase_rule_line, keep_rule_line
from memadmin.privacy.erasure.preview import preview_memories
from memadmin.privacy.ledger.file import ledger_size
from memadmin.store import lifecycle
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import approve, as_owner, columns_holding, owner_named, propose

INDEX = "/memories/MEMORY.md"


def texts(**wanted):
    return list(Memory.objects.filter(**wanted).order_by("pk").values_list("text", flat=True))


def page(host, name, text, source="user", **fields):
    return remember(host, text, source, path=f"/memories/{name}", **fields).memory


@pytest.mark.parametrize("chosen", [0, 1])
def test_a_chain_goes_whole_and_the_old_version_does_not_return(host, chosen):
    versions = [
        remember(host, f"Works at {place}", subject="employer").memory for place in ("Acme", "Borealis")
    ]
    remember(host, "Works at Cobalt", "email", subject="employer")
    remember(host, "Has a cat")
    erase_memories(host, "ana", [versions[chosen].pk])
    assert texts() == ["Has a cat"]
    owner = owner_named()
    assert (owner.active_count, owner.superseded_count, owner.queued_count, owner.lines_total) == (1, 0, 0, 1)


def test_a_claim_that_was_never_active_goes_alone(host, reviewer_staff):
    remember(host, "Prefers email", subject="channel")
    claim = remember(host, "Prefers SMS", "email", subject="channel").memory
    Reservation.objects.create(memory=claim, owner=claim.owner, staff=reviewer_staff, until=host.now())
    erase_memories(host, "ana", [claim.pk])
    assert texts(status="active") == texts() == ["Prefers email"]
    assert not Reservation.objects.exists()


def test_a_draft_takes_its_runs_earlier_edits_but_not_the_page_or_its_link(host):
    page(host, "trip.md", "Lisbon\n")
    page(host, "MEMORY.md", "- [Trip](trip.md)\n")
    page(host, "trip.md", "Lisbon\nPlanted\n", "web", run="r1")
    draft = page(host, "trip.md", "Lisbon\nPlanted twice\n", "web", run="r1")
    erase_memories(host, "ana", [draft.pk])
    assert texts() == ["Lisbon\n", "- [Trip](trip.md)\n"]


def test_a_page_takes_its_line_out_of_every_version_of_the_index(host):
    health = page(host, "health.md", "---\nname: Ailments\n---\nAsthma\n")
    page(host, "trip.md", "Lisbon\n")
    page(host, "MEMORY.md", "- [Health](health.md) — wheezes\r\n- [Trip](trip.md)\r\n")
    page(
        host,
        "MEMORY.md",
        "# Ana\n- [Trip](trip.md)\n- [[Ailments]] wheezes\n- [More](./health.md#top) wheezes",
    )
    receipt = erase_memories(host, "ana", [health.pk])
    assert texts(path=INDEX) == ["- [Trip](trip.md)\r\n", "# Ana\n- [Trip](trip.md)"]
    assert receipt.counts["index_lines"] == 3
    assert owner_named().lines_total == 2
    assert recall.recall(host, "ana", "wheezes")["memories"] == []


def test_a_renamed_page_takes_its_versions_and_links_under_the_old_name(host):
    old = page(host, "old.md", "Asthma\n")
    page(host, "MEMORY.md", "- [Old](old.md)\n- Stays\n")
    new = page(host, "new.md", "Asthma\n", supersedes=old.pk)
    page(host, "MEMORY.md", "- [New](new.md)\n- Stays\n")
    erase_memories(host, "ana", [new.pk])
    assert texts() == ["- Stays\n", "- Stays\n"]


def test_a_later_page_at_the_same_path_keeps_its_own_line(host):
    first = page(host, "notes.md", "Asthma\n")
    page(host, "MEMORY.md", "- [Health](notes.md)\n")
    take_step(host, lifecycle.retract, first)
    page(host, "notes.md", "Lisbon\n")
    page(host, "MEMORY.md", "- [Trip](notes.md)\n")
    erase_memories(host, "ana", [first.pk])
    assert texts() == ["", "Lisbon\n", "- [Trip](notes.md)\n"]


def test_the_recall_log_forgets_it_and_keeps_the_rest(host):
    facts = [remember(host, f"Drinks tea number {n}", run="r1").memory for n in range(14)]
    recall.load_context(host, "ana", run="r2")
    erase_memories(host, "ana", [fact.pk for fact in facts[:6] + facts[7:13]])
    assert set(Recall.objects.get().memory_ids.split(" ")) == {facts[6].pk.hex, facts[13].pk.hex}
    assert dict(Run.objects.values_list("name", "wrote_erased")) == {"r1": True, "r2": False}


@pytest.fixture
def quoted(host):
    fact = remember(host, "Lives in Porto.", subject="home").memory
    remember(host, "She LIVES IN PORTO with a dog")
    remember(host, "Lives in Portofino")
    remember(host, "Is a nurse", evidence="a nurse who lives in Porto", metadata={"seen": ["Lives in Porto"]})
    page(host, "about.md", "# About\nLives in Porto, near the river\n")
    approve(propose(host, "- Mind that she lives in Porto"))
    remember(host, "Lives in Porto", owner="ben")
    return fact


def test_other_places_with_the_same_text_are_listed_and_left(host, reviewer, quoted):
    assert sorted(mention.place for mention in preview_memories(reviewer, [quoted.pk]).left) == [
        "memory: evidence, metadata",
        "memory: text",
        "memory: text",
        "playbook version: text",
        "proposal: new",
    ]
    assert erase_memories(host, "ana", [quoted.pk]).mentions_left == 5
    assert "She LIVES IN PORTO with a dog" in texts()


def test_other_places_can_go_in_the_same_step(host, quoted):
    receipt = erase_memories(host, "ana", [quoted.pk], everywhere=True)
    assert (receipt.counts["memories"], receipt.counts["mentions"], receipt.mentions_left) == (2, 4, 0)
    assert texts() == [
        "Lives in Portofino",
        "Is a nurse",
        "# About\n[erased], near the river\n",
        "Lives in Porto",
    ]
    nurse = Memory.objects.get(text="Is a nurse")
    assert (nurse.evidence, nurse.metadata) == ("a nurse who [erased]", {"seen": ["[erased]"]})
    assert PlaybookVersion.objects.get().text == "- Mind that she [erased]\n"
    assert recall.recall(host, "ana", "porto")["memories"] == []


def test_an_erased_text_stays_out_until_the_owner_says_it_again(host):
    said_at = host.now()
    erase_memories(host, "ana", [remember(host, "Lives in Porto").memory.pk])
    with pytest.raises(Erased):
        remember(host, "lives in porto.", "email")
    with pytest.raises(Erased):
        remember(host, "Lives in Porto", observed_at=said_at)
    assert remember(host, "Lives in Porto", "email", owner="ben").outcome == "claimed"
    assert remember(host, "Lives in Porto").outcome == "stored"


def test_one_unknown_id_among_several_erases_none(host):
    own, theirs = remember(host, "Mine").memory, remember(host, "Theirs", owner="ben").memory
    with pytest.raises(NotFound):
        erase_memories(host, "ana", [own.pk, theirs.pk])
    assert (texts(), ledger_size(), Erasure.objects.count()) == (["Mine", "Theirs"], 0, 0)


def test_an_owner_is_matched_exactly(host):
    for name in ("acme", "acme-corp", "ACME", "acme "):
        remember(host, "A fact", owner=name)
    for pattern in ("acme%", "acm_", "*"):
        assert erase_owner(host, pattern).counts == {"memories": 0}
    assert erase_owner(host, "acme").counts["memories"] == 1
    assert set(Memory.objects.values_list("owner__external_id", flat=True)) == {"acme-corp", "ACME", "acme "}
    assert Owner.objects.count() == 3


@pytest.mark.parametrize("name", [None, "", "  "])
def test_an_empty_or_missing_owner_is_refused(host, name):
    remember(host, "A fact")
    with pytest.raises(Invalid, match="owner"):
        erase_owner(host, name)
    assert texts() == ["A fact"]


def test_after_an_owners_erasure_only_new_conversations_are_remembered(host):
    remember(host, "Before", run="old")
    recall.load_context(host, "ana", run="only-read")
    erase_owner(host, "ana")
    earlier = host.now() - timedelta(hours=1)
    for refused in ({"run": "old"}, {"run": "only-read"}, {"observed_at": earlier}, {"imported": True}):
        with pytest.raises(Erased):
            remember(host, "After", **refused)
    assert not Owner.objects.exists()
    assert remember(host, "After", run="new").outcome == "stored"


def test_stop_remembering_survives_a_second_erasure(host):
    erase_owner(host, "ana", stop_remembering=True)
    erase_owner(host, "ana")
    with pytest.raises(Erased, match="not to be remembered"):
        remember(host, "After", run="new")


def test_who_may_erase(host, agent, reviewer, auditor):
    fact = remember(host, "A fact").memory
    remember(host, "Theirs", owner="ben")
    strangers = (agent, auditor, make_agent(owner="ben"), as_owner("ben"))
    for actor in (*strangers, reviewer):
        with pytest.raises(Forbidden):
            erase_owner(actor, "ana")
    for actor in strangers:
        with pytest.raises(Forbidden):
            erase_memories(actor, "ana", [fact.pk])
    assert erase_memories(reviewer, "ana", [fact.pk]).closed_by_id == reviewer.id


def test_the_statements_of_an_owners_erasure_do_not_grow_with_their_memories(
    host, django_assert_max_num_queries
):
    erase_owner(host, "first")
    remember(host, "Fact", run="r1", owner="ben")
    with CaptureQueriesContext(connection) as for_one:
        erase_owner(host, "ben")
    for number in range(50):
        remember(host, f"Fact {number}", run="r1")
    with django_assert_max_num_queries(len(for_one)):
        assert erase_owner(host, "ana").counts["memories"] == 50


def test_shared_rules_from_an_erased_owner_wait_for_an_admin(host, admin, reviewer):
    approve(propose(host, "- Be brief", owner="ben", shared=True))
    approve(propose(host, "- Zelda Quorn pays late\n- Offer a call back", shared=True))
    approve(propose(host, "- Sign off warmly", owner=None))
    propose(host, "- Never approved", shared=True)
    receipt = erase_owner(admin, "ana")
    waiting = {
        line: review for review, line in shared_rules.with_lines(list(shared_rules.waiting_reviews(admin)))
    }
    assert set(waiting) == {"- Zelda Quorn pays late", "- Offer a call back"}
    assert receipts.serialize_receipt(receipt)["rules_awaiting_review"] == 2
    with pytest.raises(Forbidden):
        erase_rule_line(reviewer, waiting["- Zelda Quorn pays late"].pk)

    keep_rule_line(admin, waiting["- Offer a call back"].pk)
    assert erase_rule_line(admin, waiting["- Zelda Quorn pays late"].pk).counts["playbook_versions"] == 2

    assert columns_holding("Quorn") == columns_holding("Never approved") == set()
    assert (
        PlaybookVersion.objects.latest("number").text
        == "- Be brief\n- Offer a call back\n- Sign off warmly\n"
    )
    assert not RuleReview.objects.exists()


@pytest.mark.parametrize("whole_owner", [False, True])
def test_the_judge_keeps_no_text_after_an_erasure(host, whole_owner):
    memory = remember(host, "Has epilepsy", subject="health", mode="auto").memory
    assert read.cache_info().currsize
    if whole_owner:
        erase_owner(host, "ana")
    else:
        erase_memories(host, "ana", [memory.pk])
    assert read.cache_info().currsize == subject_words.cache_info().currsize == 0


def test_an_owners_fingerprints_are_the_same_however_many_are_sorted_at_once(host, monkeypatch):
    for number in range(10):
        remember(host, f"Has visited shop number {number}")
    at_once = delete.ledger_target_for_owner(owner_named(), False)["fingerprints"]
    monkeypatch.setattr(delete, "_SORTED_AT_ONCE", 3)
    assert delete.ledger_target_for_owner(owner_named(), False)["fingerprints"] == sorted(at_once)
    assert len(at_once) == 20
