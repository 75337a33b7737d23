"""The recall log is stored behind the reply. Here the test plays the thread that stores it."""

import errno
import os

import pytest
from django.db import OperationalError

from memadmin.access import write_behind
from memadmin.access.actors import system_actor
from memadmin.models import Memory, Owner, Recall, Run, UsageWeek
from memadmin.store import recall_log, recall_notes
from tests.fixtures.api import Api
from tests.fixtures.merging import merge, split
from tests.fixtures.privacy import columns_holding
from tests.fixtures.triage import triage_rule, use_rules


class Worker:
    def flush(self):
        for queue in write_behind._queues:
            queue.flush()

    def crash(self):
        for queue in write_behind._queues:
            queue._items, queue._bytes, queue._lost = [], 0, 0


@pytest.fixture
def worker(transactional_db, monkeypatch, settings, tmp_path):
    monkeypatch.setattr(write_behind, "_writer", object())
    monkeypatch.setattr(recall_notes, "FOLDER", tmp_path / "notes")
    yield Worker()
    Worker().crash()


@pytest.fixture
def api(worker):
    return Api()


def recall(api, query="tea", run="r1", owner="ana"):
    reply = api.post("/recall", owner=owner, query=query, run=run)
    assert reply.status_code == 200, reply.content
    return reply.json()


def test_many_reads_are_stored_in_a_few_statements(api, worker, django_assert_max_num_queries):
    facts = {name: api.stored("Likes tea", owner=name)["id"] for name in "abcdefghij"}
    worker.flush()
    for name in 3 * list(facts):
        recall(api, owner=name)
    assert not Recall.objects.exists()
    with django_assert_max_num_queries(9):
        worker.flush()
    logged = Recall.objects.values_list("owner__external_id", "run__name", "memory_ids")
    assert sorted(logged) == sorted(3 * [(name, "r1", pk.replace("-", "")) for name, pk in facts.items()])
    assert Run.objects.count() == 10


def test_a_run_starts_with_its_first_read_although_a_write_overtook_it(api, worker):
    api.stored("Likes tea")
    api.get("/context", owner="ana", run="r1", task="refund")
    api.stored("Has a dog", run="r1")
    worker.flush()
    run = Run.objects.get()
    assert (run.started_at, run.task) == (Recall.objects.get(run=run).at, "refund")


@pytest.mark.parametrize("returns", [False, True])
def test_an_erased_owner_does_not_come_back_with_the_log(api, worker, returns):
    api.stored("Likes tea", "email")
    recall(api, run="call-qz17")
    assert api.post("/erasures", owner="ana").status_code < 300
    if returns:
        api.stored("Likes coffee")
    worker.flush()
    assert (Owner.objects.count(), Recall.objects.count(), recall_notes.find()) == (returns, 0, [])
    assert not columns_holding("call-qz17")


def test_an_erased_memory_does_not_come_back_with_the_log(api, worker):
    erased, kept = api.stored("Likes green tea")["id"], api.stored("Buys tea in bulk")["id"]
    recall(api)
    assert api.delete(f"/memories/{erased}", owner="ana").status_code < 300
    worker.flush()
    assert list(Recall.objects.values_list("memory_ids", "given_count")) == [(kept.replace("-", ""), 2)]


def test_an_entry_follows_its_id_through_a_merge_and_a_split(api, worker):
    own = api.stored("Likes tea", owner="zd")["id"].replace("-", "")
    api.stored("Sells tea", owner="cus")
    recall(api, owner="zd")
    merge("zd", "cus")
    worker.flush()
    assert Recall.objects.get().owner.external_id == "cus"
    assert len(recall(api, owner="zd", run=None)["memories"]) == 2
    split("zd")
    worker.flush()
    assert list(Recall.objects.values_list("owner__external_id", "memory_ids")) == 2 * [("zd", own)]


@pytest.mark.parametrize("crashes", [False, True])
def test_triage_knows_of_an_outside_claim_before_the_log_does(api, worker, crashes):
    use_rules(triage_rule())
    api.stored("Orders tea from a new shop", "email")
    assert recall(api)["claims"]
    if crashes:
        worker.crash()
    assert api.stored("Has a dog", "agent", run="r1")["status"] == "claimed"
    assert api.stored("Has a cat", "agent", run="r2")["status"] == "active"
    worker.flush()
    recall_log.log_left_notes(system_actor())
    assert (Recall.objects.count(), recall_notes.find()) == (1, [])


def test_a_run_that_repeats_what_it_was_just_given_is_no_second_witness(api, worker):
    use_rules(triage_rule(min_runs=2))
    api.stored("Likes tea", "agent", run="r0")
    assert recall(api)["claims"]
    worker.crash()
    assert api.stored("Likes tea", "agent", run="r1")["status"] == "claimed"
    assert api.stored("Likes tea", "agent", run="r2")["status"] == "active"


@pytest.mark.parametrize("exposed", ["r0", "r1"], ids=["its writer", "a witness"])
def test_triage_knows_what_the_other_runs_behind_a_claim_were_just_given(api, worker, exposed):
    use_rules(triage_rule(min_runs=3))
    api.stored("Orders tea from a new shop", "email")
    for run in ("r0", "r1"):
        api.stored("Has a dog", "agent", run=run)
    assert recall(api, run=exposed)["claims"]
    worker.crash()
    assert api.stored("Has a dog", "agent", run="r2")["status"] == "claimed"


def test_a_repeat_that_names_no_run_accepts_nothing_on_a_stale_log(api, worker):
    api.stored("Orders tea from a new shop", "email")
    for run in ("r1", "r2"):
        api.stored("Has a dog", "agent", run=run)
    use_rules(triage_rule(min_runs=2))
    assert recall(api)["claims"]
    worker.crash()
    assert api.stored("Has a dog", "agent")["status"] == "claimed"


@pytest.mark.parametrize("crashes", [False, True])
def test_an_earlier_acceptance_is_withdrawn_when_the_log_arrives(api, worker, crashes):
    use_rules(triage_rule())
    accepted = api.stored("Has a dog", "agent", run="r1")
    api.stored("Orders tea from a new shop", "email")
    recall(api)
    if crashes:
        worker.crash()
        recall_log.log_left_notes(system_actor())
    worker.flush()
    assert (accepted["status"], Memory.objects.get(pk=accepted["id"]).status) == ("active", "claimed")
    assert recall_notes.find() == []


def test_a_note_waits_for_a_run_that_has_written_nothing_yet(api, worker):
    use_rules(triage_rule())
    api.stored("Orders tea from a new shop", "email")
    recall(api, run="call-qz17")
    worker.crash()
    recall_log.log_left_notes(system_actor())
    assert "qz17" not in repr([vars(note) for note in recall_notes.find()])
    assert api.stored("Has a dog", "agent", run="call-qz17")["status"] == "claimed"


@pytest.mark.parametrize(("suffix", "content"), [(".json", b""), (".json", bytes(301)), (".partial", b"[")])
def test_a_damaged_note_stops_no_write_and_is_cleared_away(api, worker, monkeypatch, suffix, content):
    monkeypatch.setattr(recall_notes, "_folder", lambda: recall_notes.FOLDER)  # As on SQLite.
    use_rules(triage_rule())
    api.stored("Orders tea from a new shop", "email")
    recall(api)
    worker.crash()
    [note] = recall_notes.FOLDER.iterdir()
    damaged = note.rename(note.with_suffix(suffix))
    damaged.write_bytes(content)
    assert api.stored("Has a dog", "agent", run="r2")["status"] == "active"
    recall_log.log_left_notes(system_actor())
    assert damaged.exists()  # It may still be being written.
    os.utime(damaged, (0, 0))
    recall_log.log_left_notes(system_actor())
    assert not damaged.exists()


def test_a_transcript_is_hidden_from_those_who_may_not_read_what_its_run_was_given(api, worker):
    api.stored("Owes money for tea", audience=["support"])
    recall(api)
    worker.crash()
    turn = {"role": "assistant", "text": "You owe money for tea"}
    assert api.post("/transcripts", owner="ana", run="r1", events=[turn]).status_code < 300
    found = [each.post("/transcripts/search", owner="ana", query="tea") for each in (api, Api(agent="sales"))]
    assert [len(reply.json()["events"]) for reply in found] == [1, 0]


def test_a_claim_is_not_given_to_a_run_if_that_cannot_be_noted(api, worker, monkeypatch):
    def fail(note):
        raise OSError(errno.ENOSPC, "No space left on device")

    api.stored("Has a dog")
    api.stored("Orders tea from a new shop", "email")
    monkeypatch.setattr(recall_notes, "leave", fail)
    api.client.raise_request_exception = False
    assert recall(api, "dog")["memories"]
    assert api.post("/recall", owner="ana", query="tea", run="r1").status_code == 503


def test_feedback_sees_the_reads_just_before_it(api, worker):
    api.stored("Likes tea")
    recall(api)
    assert api.post("/feedback", owner="ana", run="r1", outcome="good").json()["notices"] == []
    worker.flush()
    assert Recall.objects.count() == 1


def test_unknown_owners_are_counted_together(api, worker):
    for name in "abc":
        recall(api, owner=name)
    worker.flush()
    assert (UsageWeek.objects.get().unknown_recalls, Owner.objects.count()) == (3, 0)


class TestQueue:
    @pytest.fixture(autouse=True)
    def own_queues(self, worker, monkeypatch):
        monkeypatch.setattr(write_behind, "_queues", [])

    def test_an_outage_loses_nothing(self):
        stored, outages = [], [OperationalError()]

        def store(items):
            if len(stored) == 200 and outages:
                raise outages.pop()
            stored.extend(items)

        queue = write_behind.WriteBehind(store)
        for number in range(450):
            queue.add(number)
        with pytest.raises(OperationalError):
            queue.flush()
        queue.flush()
        assert stored == list(range(450))

    def test_a_bad_item_is_dropped_alone(self, caplog):
        stored = []
        queue = write_behind.WriteBehind(lambda items: stored.extend([1 / item for item in items]))
        for number in (1, 0, 2):
            queue.add(number)
        queue.flush()
        queue.flush()
        assert (stored, caplog.messages) == ([1, 0.5], ["A read could not be recorded"])

    def test_it_is_bounded_and_says_what_it_lost(self, caplog):
        stored = []
        queue = write_behind.WriteBehind(stored.extend, lambda _: write_behind.MOST_BYTES // 4)
        for _ in range(2):
            for number in range(6):
                queue.add(number)
            queue.flush()
        assert stored == 2 * [0, 1, 2, 3]
        assert [record.fields for record in caplog.records] == 2 * [{"count": 2}]
