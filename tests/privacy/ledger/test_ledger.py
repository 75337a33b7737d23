import threading

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from memadmin.access.actors import system_actor
from memadmin.core.errors import Conflict, Erased, Unavailable
from memadmin.models import Erasure, LedgerPlace, Memory, Owner
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.ledger.file import append_line, ledger_path, ledger_size
from memadmin.privacy.ledger.repair import LedgerStatus, rebuild_ledger, verify_ledger
from memadmin.privacy.ledger.replay import replay_ledger, replay_missing_entries, require_replayed
from memadmin.privacy.receipts import entry_for, new_request
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.undo import undo_transitions
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import files_holding

SYSTEM = system_actor()


def interrupted(erase, *args):
    """The ledger has its line, and the commit never comes."""
    with transaction.atomic():
        receipt = erase(SYSTEM, *args)
        transaction.set_rollback(True)
    return receipt


@pytest.fixture
def two_erased(host):
    for name in ("ana", "ben"):
        remember(host, "A fact", owner=name)
        erase_owner(SYSTEM, name)
    return ledger_path().read_bytes()


def test_an_interrupted_erasure_finishes_at_the_next_start(host):
    remember(host, "A fact", run="r1")
    begun = interrupted(erase_owner, "ana")
    remember(host, "Written before anyone noticed", run="r2")
    replay_ledger()
    assert not Owner.objects.exists()
    assert Erasure.objects.get(pk=begun.pk).counts == begun.counts
    for run in ("r1", "r2"):
        with pytest.raises(Erased):
            remember(host, "More", run=run)
    assert replay_missing_entries() == 0


def test_the_next_request_or_erasure_finishes_it_too(host, api):
    first, second = (remember(host, text).memory for text in ("Likes tea", "Likes coffee"))
    require_replayed()
    interrupted(erase_memories, "ana", [first.pk])
    assert api.recalled("likes") == ["Likes coffee"]
    interrupted(erase_memories, "ana", [second.pk])
    erase_owner(SYSTEM, "ben")
    assert not Memory.objects.exists()
    assert verify_ledger(SYSTEM) == LedgerStatus(in_file=3, in_database=3)


def test_a_line_that_was_cut_short_is_dropped(two_erased):
    ledger_path().write_bytes(two_erased + b'{"previous":"ab')
    replay_ledger()
    assert ledger_path().read_bytes() == two_erased


def test_a_short_ledger_stops_everything_until_it_is_rebuilt(two_erased, api):
    ledger_path().write_bytes(two_erased.splitlines(keepends=True)[0])
    refused = api.get("/memories", owner="ana")
    assert (refused.status_code, refused.json()["code"]) == (503, "unavailable")
    assert "memadmin ledger rebuild" in refused.json()["detail"]
    assert api.client.get("/me/").status_code == api.client.get("/owners/").status_code == 503
    with pytest.raises(CommandError, match="shorter"):
        call_command("export", owner="ana", to="-")
    with pytest.raises(CommandError, match="--yes"):
        call_command("ledger", "rebuild")

    call_command("ledger", "rebuild", "--yes")

    assert ledger_path().read_bytes() == two_erased
    assert api.get("/memories", owner="ana").status_code == 200


def test_another_key_stops_everything_until_it_is_accepted(two_erased, settings):
    settings.FINGERPRINT_KEY = "another-" + "9876543210" * 5
    with pytest.raises(Unavailable, match="MEMADMIN_FINGERPRINT_KEY"):
        require_replayed()
    call_command("ledger", "accept-key", "--yes")
    require_replayed()


def test_an_altered_ledger_is_noticed(two_erased):
    first, second = two_erased.splitlines(keepends=True)
    ledger_path().write_bytes(first + second.replace(b'"memories":1', b'"memories":2'))
    with pytest.raises(Unavailable, match="not the one"):
        replay_ledger()
    ledger_path().write_bytes(first.replace(b'"memories":1', b'"memories":2') + second)
    with pytest.raises(Unavailable, match="Line 2"):
        verify_ledger(SYSTEM)


def test_a_whole_ledger_is_never_rebuilt(two_erased):
    interrupted(erase_owner, "cleo")
    with pytest.raises(Conflict, match="left alone"):
        rebuild_ledger(SYSTEM)
    assert replay_missing_entries() == 1


def test_nothing_is_erased_if_the_ledger_cannot_be_written(host, settings, tmp_path):
    remember(host, "A fact")
    (tmp_path / "link").symlink_to(tmp_path / "unmounted" / "ledger")
    settings.LEDGER_DIR = tmp_path / "link"
    with pytest.raises(Unavailable, match="MEMADMIN_LEDGER_DIR"):
        erase_owner(SYSTEM, "ana")
    assert Memory.objects.exists()


def test_the_check_adds_no_query_to_a_request(two_erased, django_assert_num_queries):
    with django_assert_num_queries(0):
        require_replayed()


def test_erasures_at_the_same_moment_take_turns(transactional_db, host):
    names = [f"owner-{number}" for number in range(6)]
    for name in names:
        remember(host, "A fact", owner=name)

    def erase(name):
        erase_owner(SYSTEM, name)
        connection.close()

    threads = [threading.Thread(target=erase, args=(name,)) for name in names]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert verify_ledger(SYSTEM) == LedgerStatus(6, 6)
    assert LedgerPlace.objects.get().size == ledger_size()


@pytest.mark.sqlite_only
def test_a_request_is_pending_while_a_reader_holds_the_old_pages(transactional_db, api, monkeypatch):
    monkeypatch.setattr(sqlite_vacuum, "CHECKPOINT_TRIES", 1)
    api.stored("Codeword zqxmarkqz")
    reader = connection.copy()
    with reader.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        cursor.execute("SELECT count(*) FROM memadmin_memory")
        receipt = api.post("/erasures", owner="ana").json()
        assert not sqlite_vacuum.vacuum_now(SYSTEM)
        assert api.get(f"/erasures/{receipt['id']}").json()["status"] == "pending"
        assert files_holding("zqxmarkqz")
    reader.close()

    sqlite_vacuum.background.wake()
    for thread in threading.enumerate():
        if thread.name == "clear-erased":
            thread.join(60)
    assert api.get(f"/erasures/{receipt['id']}").json()["status"] == "completed"
    assert not files_holding("zqxmarkqz")


def test_a_replay_spares_a_fact_that_left_the_chain_after_the_backup(host, admin):
    home = remember(host, "Lives in Porto", subject="home").memory
    claim = remember(host, "Works in Braga", "email", subject="work").memory
    approval = take_step(admin, lifecycle.activate, claim, home)
    with transaction.atomic():
        with owner_transaction(admin, "ana", "operation.undo") as change:
            undo_transitions(change, approval)
        erase_memories(admin, "ana", [home.pk])
        assert Memory.objects.get().text == "Works in Braga"
        transaction.set_rollback(True)
    replay_missing_entries()
    assert Memory.objects.get().text == "Works in Braga"


def test_an_entry_of_0_1_0_still_takes_the_chains_that_it_names(host):
    texts = (("Oslo", "city"), ("Dr Lund in Oslo", "dentist"), ("Dr Berg in Bergen", "dentist"))
    rows = [remember(host, text, subject=subject).memory for text, subject in texts]
    remember(host, "Is a nurse", evidence="A nurse in Oslo")
    target = {
        "memories": [str(row.pk) for row in rows],
        "chains": sorted({str(row.chain) for row in rows}),
        "alone": [],
        "index_lines": {},
        "everywhere": True,
        "mentions": {"rows": [], "phrases": []},
        "mentions_left": 0,
        "fingerprints": [],
    }
    request = new_request(SYSTEM, "memory", rows[0].owner, host.now())
    append_line(entry_for(SYSTEM, request, host.now(), {"memories": 3}, target).to_line(""))
    assert replay_missing_entries() == 1
    assert Memory.objects.get().evidence == "A nurse in [erased]"


@pytest.mark.django_db(transaction=True)
def test_a_request_does_not_wait_for_an_erasure_to_commit(host, monkeypatch):
    remember(host, "Has a dog")
    erase_owner(SYSTEM, "bo")
    require_replayed()
    seen = []

    def request():
        require_replayed()
        seen.append(Memory.objects.count())
        connection.close()

    def append_and_serve(line):
        append_line(line)
        beside.start()
        beside.join(20)

    beside = threading.Thread(target=request)
    monkeypatch.setattr("memadmin.privacy.ledger.file.append_line", append_and_serve)
    monkeypatch.setattr("memadmin.privacy.ledger.replay._COMMIT_SECONDS", 600)
    erase_owner(SYSTEM, "ana")
    beside.join()
    assert (seen, Memory.objects.count()) == ([1], 0)
