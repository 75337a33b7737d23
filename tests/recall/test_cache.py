import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connections
from django.utils import timezone

from memadmin.access.lookups import find_owner
from memadmin.agent.recall import load_context, recall
from memadmin.core.judge import facts
from memadmin.core.sources import Source
from memadmin.core.text import terms
from memadmin.core.topics.classify import categories_of
from memadmin.models import Memory, sql
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.recall.cache import owners, passages, table
from memadmin.recall.cache.passages import Passages
from memadmin.recall.cache.postings import Postings
from memadmin.recall.search import search
from memadmin.review.memories.edit import retract_memory
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from memadmin.upkeep.runner import recheck
from tests.fixtures.cache import Process
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember
from tests.fixtures.merging import merge
from tests.fixtures.processes import wait_for
from tests.fixtures.triage import say, triage_rule, use_rules


def fill(host, count, owner="ana", word="lamp"):
    with owner_transaction(host, owner, "memory.write", create=True) as change:
        write_many(change, [Write(text=f"Owns {word} {n}", source=Source("user")) for n in range(count)])


def recalled(host, query, owner="ana"):
    return [item["text"] for item in recall(host, owner, query, limit=50, logged=False)["memories"]]


def lines(host):
    return load_context(host, "ana", logged=False)["index"]["lines_total"]


def test_only_what_changed_is_read_again(host, admin, rows_read):
    fill(host, 300)
    assert (len(recalled(host, "lamp")), lines(host), rows_read()) == (50, 300, 600)
    assert (recalled(host, "bees"), lines(host), rows_read()) == ([], 300, 0)
    bees = remember(host, "Keeps bees").memory
    assert (recalled(host, "bees"), lines(host), rows_read()) == (["Keeps bees"], 301, 2)
    retract_memory(admin, bees.pk)
    fill(host, 20, word="vase")
    assert (len(recalled(host, "vase bees")), lines(host), rows_read()) == (20, 320, 40)


def test_a_large_owner_who_is_read_in_batches_gets_the_same_answers(host, monkeypatch):
    fill(host, 30, word="ORD-12 lamp")
    fill(host, 30, word="ORD-34 lamp")
    answers = []
    for rows in (1_000, 7):
        for module, name in ((table, "_LARGE"), (table, "BATCH_ROWS"), (passages, "_SCANNED_AT_FIRST")):
            monkeypatch.setattr(module, name, rows)
        with Process():
            answers.append(recall(host, "ana", "lamp ORD-12", limit=50, logged=False)["memories"])
    assert answers[0] == answers[1]
    assert [item["relevance"] > 0.5 for item in answers[1]] == [True] * 30 + [False] * 20


def test_a_process_that_is_far_behind_reads_everything(host, rows_read):
    fill(host, 60)
    recalled(host, "lamp")
    for number in range(10):
        remember(host, f"Keeps bees {number}")
    assert (len(recalled(host, "bees")), rows_read()) == (10, 60 + 70)
    assert len(find_owner("ana").recent_changes) <= 2 * 70


def test_a_request_that_read_the_owner_earlier_does_not_start_again(host, rows_read):
    fill(host, 60)
    earlier = find_owner("ana")
    remember(host, "Keeps bees")
    recalled(host, "bees")
    assert (len(search(host, earlier, "bees", timezone.now()).active), rows_read()) == (1, 61)


def test_readers_and_times_share_one_copy_and_get_their_own_answers(host, rows_read):
    now, sales = timezone.now(), make_agent(name="sales")
    remember(host, "Bees for support", audience=["support"])
    remember(host, "Bees for a day", expires_at=now + timedelta(days=1))
    found = [
        {hit.memory.text for hit in search(reader, find_owner("ana"), "bees", now + timedelta(days)).active}
        for reader, days in ((host, 0), (sales, 0), (host, 2), (sales, 2), (sales, 0))
    ]
    both, first, second = {"Bees for support", "Bees for a day"}, {"Bees for support"}, {"Bees for a day"}
    assert (found, rows_read()) == ([both, second, first, set(), second], 2)


@pytest.mark.parametrize(
    "remove",
    [
        lambda admin: erase_owner(admin, "ana"),
        lambda admin: erase_memories(admin, "ana", [Memory.objects.get(text="Keeps bees").pk]),
        lambda admin: merge("ana", "cy"),
    ],
    ids=["owner", "memory", "merge"],
)
def test_a_sweep_frees_what_another_process_erased(host, admin, rows_read, remove):
    for owner in ("ana", "bo", "cy"):
        remember(host, f"Is called {owner}", owner=owner, mode="auto")
    remember(host, "Keeps bees", mode="auto")
    assert recalled(host, "bees") == ["Keeps bees"]
    with owners.borrow(ana := find_owner("ana"), Passages, (), None) as cached:
        held = weakref.ref(cached)
    del cached
    with Process():
        remove(admin)
        remember(host, "Has only written", owner="bo")
    assert ana.pk in owners.held_bytes()
    owners.sweep()
    assert (ana.pk in owners.held_bytes(), held()) == (False, None)
    assert find_owner("bo").pk in owners.held_bytes()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("outage", [False, True])
def test_the_sweep_runs_by_itself_and_keeps_nothing_that_it_cannot_check(
    host, admin, rows_read, monkeypatch, outage
):
    def refuse(*args, **options):
        raise OperationalError

    monkeypatch.setattr(owners, "SWEEP_SECONDS", 0.05)
    monkeypatch.setattr(owners, "_sweeper", None)
    remember(host, "Keeps bees")
    recalled(host, "bees")
    sweeper = owners._sweeper
    if outage:
        monkeypatch.setattr(sql, "rows", refuse)
    else:
        erase_owner(admin, "ana")
    sweeper.join(30)
    assert (owners.held_bytes(), sweeper.is_alive()) == ({}, False)


@pytest.mark.parametrize("work", ["triage", "upkeep"])
def test_a_process_that_holds_no_owner_still_forgets_the_texts_that_it_read(
    host, admin, rows_read, monkeypatch, work
):
    remember(host, "Keeps bees", mode="add")
    remember(host, "Keeps no bees", mode="add")
    monkeypatch.setattr(owners, "SWEEP_SECONDS", 0.05)
    monkeypatch.setattr(owners, "_sweeper", None)
    if work == "triage":
        use_rules(triage_rule())
        say(host, "Sells honey")
    else:
        recheck(admin, find_owner("ana").pk)
    wait_for(lambda: not owners._sweeper, 10)
    assert [kept.cache_info().currsize for kept in (categories_of, facts.read, terms.stem)] == [0, 0, 0]


def test_the_least_recently_used_owner_makes_room(host, rows_read, settings):
    for owner in ("ana", "bo", "cy"):
        fill(host, 30, owner)
    recalled(host, "lamp")
    settings.CACHE_MB = 2.5 * sum(owners.held_bytes().values()) / 2**20
    for owner in ("bo", "ana", "cy"):
        recalled(host, "lamp", owner)
    assert owners.held_bytes().keys() == {find_owner("ana").pk, find_owner("cy").pk}


def test_a_read_that_fails_halfway_leaves_nothing_behind(host, rows_read, monkeypatch):
    fill(host, 60)
    recalled(host, "lamp")
    remember(host, "Keeps bees")
    with monkeypatch.context() as patch:
        patch.setattr(Passages, "_put_in_order", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            recalled(host, "bees")
    assert (owners.held_bytes()[find_owner("ana").pk], recalled(host, "bees")) == (
        owners._ENTRY_BYTES,
        ["Keeps bees"],
    )


@pytest.mark.django_db(transaction=True)
def test_threads_read_a_cold_owner_once_and_each_finds_its_own_write(host, rows_read):
    fill(host, 400)
    together = threading.Barrier(4)

    def agent(name):
        try:
            together.wait(30)
            recalled(host, "lamp")
            for number in range(2):
                remember(host, text := f"Keeps {name} {number}")
                assert text in recalled(host, name)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(agent, ("bees", "hens", "goats", "ducks")))
    assert 408 <= rows_read() < 450


def test_postings_are_the_same_however_they_were_added():
    texts = [[f"a{n % 7}", f"b{n % 500}", f"a{n % 3}"] for n in range(9_000)]
    postings, added = Postings(), 0
    for size in (5_000, 1, 1, 300, 0, 2_000, 1, 1_697):
        postings.add(texts[added : (added := added + size)])
    for term in ("a1", "b499", "c"):
        assert postings.find(term).tolist() == [n for n, text in enumerate(texts) for t in text if t == term]
