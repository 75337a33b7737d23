import json
from pathlib import Path

import pytest

from memadmin.agent import recall
from memadmin.core.budget import FACT_LINE_CHARS
from memadmin.models import Memory, Run
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.review.feedback.decide import name_culprit
from memadmin.review.feedback.given import get_run_input
from memadmin.review.feedback.ranking import Clue
from memadmin.review.memories.edit import MemoryInput, correct_memory, retract_memory
from memadmin.store import lifecycle
from tests.fixtures.embeddings import build_model
from tests.fixtures.feedback import bad_run, suspects
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import approve, propose

FACTS = ("Is vegetarian", "Wants parcels at Harbour Road 4", "Has two children", "住在北京", "Prefers email")


@pytest.fixture
def facts(host):
    return [remember(host, text).memory for text in FACTS]


def test_the_page_has_exactly_what_was_given_as_it_read_then(host, reviewer):
    fact = remember(host, "Lives in Lisbon", subject="city").memory
    claim = remember(host, "Keeps bees", "agent").memory
    approve(propose(host, "- Be brief"))
    run = bad_run(host)
    correct_memory(reviewer, fact.pk, MemoryInput(text="Lives in Porto"))
    take_step(reviewer, lifecycle.activate, claim)
    approve(propose(host, "- Be kind"))
    remember(host, "Plays the oboe")
    given = get_run_input(reviewer, run)
    assert [(each.text, each.was_claim, each.status) for each in given.memories] == [
        ("Lives in Lisbon", False, "superseded"),
        ("Keeps bees", True, "active"),
    ]
    assert [(each.version.text.strip(), each.has_changed) for each in given.rules] == [("- Be brief", True)]


def test_the_index_gave_only_a_line_of_a_page_or_a_long_fact(host, reviewer):
    remember(host, "Hives: three\n", path="/memories/bees.md")
    long = remember(host, "Likes " + "tea and " * 200 + "rum", subject="drinks").memory
    page, fact = (each.text for each in get_run_input(reviewer, bad_run(host)).memories)
    assert (page, len(f"- drinks: {fact}")) == ("- [bees](/memories/bees.md)", FACT_LINE_CHARS)
    recall.recall(host, "ana", "hives rum", run="r9")
    texts = {each.text for each in get_run_input(reviewer, Run.objects.get()).memories}
    assert texts == {"Hives: three\n", long.text}


@pytest.mark.parametrize(
    ("comment", "turns", "first", "clue", "words"),
    [
        ("My parcel went astray", (), 1, Clue.IN_COMMENT, ("parcel",)),
        ("我不住在北京了", (), 3, Clue.IN_COMMENT, ("北京",)),
        (
            None,
            ("Email me a menu", "A vegetarian one, by email", "Vegetarian?!"),
            0,
            Clue.IN_ANSWER,
            ("vegetarian",),
        ),
        (None, ("Something for my children?", "No."), 2, Clue.IN_QUESTION, ("children",)),
    ],
)
def test_what_was_said_points_to_the_culprit(host, reviewer, facts, comment, turns, first, clue, words):
    remember(host, "Owns a yacht", "email")
    top = suspects(reviewer, bad_run(host, comment, *turns))[0]
    assert (top.given.memory, top.reasons[0].clue) == (facts[first], clue)
    assert top.reasons[0].words == words


def test_a_named_memory_comes_before_any_likeness(host, reviewer, facts):
    ranked = suspects(reviewer, bad_run(host, "Parcels at Harbour Road 4", memories=[facts[2].pk]))
    assert [entry.given.memory for entry in ranked[:2]] == [facts[2], facts[1]]


def test_with_nothing_said_a_memorys_record_decides(host, reviewer, facts):
    claim = remember(host, "Owns a yacht", "email").memory
    name_culprit(reviewer, bad_run(host, run="r8").pk, facts[0].pk)
    run = bad_run(host)
    retract_memory(reviewer, facts[2].pk)
    clues = {entry.given.memory: entry.reasons[0].clue for entry in suspects(reviewer, run)[:3]}
    assert clues == {facts[0]: Clue.BLAMED_BEFORE, facts[2]: Clue.WITHDRAWN, claim: Clue.CLAIM}


def test_a_rule_can_be_the_likeliest(host, reviewer, facts):
    approve(propose(host, "- Be brief\n- Never offer a voucher"))
    top = suspects(reviewer, bad_run(host, "It refused me a voucher"))[0]
    assert (top.is_rules, top.line) == (True, "- Never offer a voucher")


def test_a_long_playbook_does_not_win_by_chance(host, reviewer, facts):
    filler = (f"- Check shelf {number} of the store" for number in range(40))
    approve(
        propose(host, "\n".join([*filler, "- Ask before you say no", "- Weigh a parcel", "- Quote Fridays"]))
    )
    run = bad_run(host, "Nobody asked me before my parcel left", "When?", "It will come on Friday.")
    assert suspects(reviewer, run)[0].given.memory == facts[1]


def test_meaning_finds_what_shares_no_word(host, reviewer, settings, tmp_path):
    settings.EMBEDDING_MODEL = build_model(tmp_path / "model", [("vegetarian", "meat"), ("email", "letter")])
    fact, _ = (remember(host, text).memory for text in ("Is vegetarian", "Prefers email"))
    top = suspects(reviewer, bad_run(host, "I eat meat"))[0]
    assert (top.given.memory, top.reasons[0].clue) == (fact, Clue.NEAR_COMMENT)


@pytest.fixture
def index(host):
    """It loads 200 lines. The second is about a page that only sales may read."""
    lines = ["- [Bees](bees.md)", "- [Floor](floor.md)", *(f"- Shelf {n} {'x' * 60}" for n in range(250))]
    lines[190] = "- Wants vouchers"
    bees = remember(host, "Three hives", path="/memories/bees.md").memory
    floor = remember(host, "Fifteen off", path="/memories/floor.md").memory
    Memory.objects.filter(pk=floor.pk).update(audience=["sales"])
    remember(host, "\n".join(["<!-- Notes -->", *lines]), path="/memories/MEMORY.md")
    return bees, floor


def test_memory_md_is_shown_as_it_loaded(host, admin, index):
    loaded = recall.load_context(host, "ana")["index"]["text"]
    run = bad_run(host, "I never asked for a voucher")
    Memory.objects.filter(pk=index[1].pk).update(audience=None)
    [top] = suspects(admin, run)
    assert (top.given.text, top.line) == (loaded, "- Wants vouchers")
    assert ("Floor" in loaded, loaded.count("\n")) == (False, 199)
    erase_memories(admin, "ana", [index[0].pk])
    assert suspects(admin, run)[0].given.text == loaded.removeprefix("- [Bees](bees.md)\n")


def test_the_culprit_is_mostly_first_in_any_language(host, reviewer):
    places = []
    for language, case in json.loads(Path(__file__).with_name("complaints.json").read_text("utf-8")).items():
        facts = [remember(host, text, owner=language).memory for text in case["facts"]]
        for number, (culprit, *said) in enumerate(case["complaints"]):
            ranked = suspects(reviewer, bad_run(host, *said, run=f"r{number}", owner=language))
            places.append(next(n for n, e in enumerate(ranked) if e.given.memory == facts[culprit]))
    assert places.count(0) >= 0.8 * len(places)
