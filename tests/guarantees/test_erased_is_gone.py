"""Guarantee 4: what is erased is gone, from history, evidence, search indexes and derived text too."""

import logging
import threading

import pytest
from django.db import connection

from memadmin.access.actors import key_actor, system_actor
from memadmin.access.api_keys import add_key
from memadmin.core.enums import Scope
from memadmin.core.errors import Erased
from memadmin.models import Memory, Owner
from memadmin.privacy import inventory
from memadmin.privacy.backups.create import write_backup
from memadmin.privacy.backups.format import open_backup
from memadmin.privacy.backups.restore import restore_backup
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.export import export_owner
from memadmin.privacy.owner_details import set_details
from tests.fixtures.memories import remember
from tests.fixtures.merging import merge
from tests.fixtures.privacy import columns_holding, files_holding, owner_named, plant_memory, plant_owner

pytestmark = pytest.mark.django_db(transaction=True)
MARKER, OTHER = "zqxmarkqz", "wvykeptvw"
SYSTEM = system_actor()
# Hashes and numbers: they go with their row, and cannot hold a marker.
OPAQUE = {"slot", "shared_slot", "digest", "vector", "turns", "system_digests"}


def assert_gone(marker):
    assert sqlite_vacuum.vacuum_now(SYSTEM)
    assert columns_holding(marker) == set()
    assert files_holding(marker) == set()


def restore(path):
    with open_backup(path) as backup:
        return restore_backup(SYSTEM, backup)


def test_an_owner_leaves_no_column_no_byte_and_no_log(api, caplog):
    caplog.set_level(logging.DEBUG, "memadmin")
    host, ids = key_actor(add_key(SYSTEM, "support", Scope)[0]), (f"visitor-{MARKER}", f"id-{MARKER}")
    for each in ids:
        remember(host, "Has two ids", owner=each, run=f"shared-{MARKER}")
        set_details(host, each, name=MARKER)
    merge(*ids)
    name, neighbour = plant_owner(MARKER), plant_owner(OTHER)
    owner, before = owner_named(name), export_owner(SYSTEM, neighbour)
    tables = (inventory.OWNER, *inventory.ABOUT_AN_OWNER)
    personal = {
        f"{table.model._meta.db_table}.{field}"
        for table in tables
        for field in table.personal_fields
        if field not in OPAQUE
    }
    assert personal - columns_holding(MARKER) == set()
    assert [table.name for table in tables if not table.rows_of(owner).exists()] == []
    assert files_holding(MARKER) or connection.vendor != "sqlite"

    receipt = api.post("/erasures", owner=name).json()

    assert_gone(MARKER)
    assert not any(table.rows_of(owner).exists() for table in tables)
    assert api.get(f"/erasures/{receipt['id']}", owner=name).json()["status"] == "completed"
    assert caplog.records
    assert MARKER not in repr([vars(record) for record in caplog.records if record.name != "django.request"])
    assert export_owner(SYSTEM, neighbour) == before


def test_one_memory_leaves_no_column_and_no_byte(api, host):
    kept = remember(host, "Likes green tea").memory
    fact = plant_memory(host, "ana", MARKER)
    assert len(columns_holding(MARKER)) >= 15

    assert api.delete(f"/memories/{fact.pk}", owner="ana").json()["counts"]["memories"] == 2

    assert_gone(MARKER)
    assert columns_holding(fact.pk.hex) - {"memadmin_auditevent.target_id"} == set()
    assert list(Memory.objects.all()) == [kept]


def test_restoring_an_earlier_backup_brings_back_neither(host, tmp_path):
    name, neighbour = plant_owner(MARKER), plant_owner(OTHER)
    fact, before = plant_memory(host, "ana", "jjxfactxjj"), export_owner(SYSTEM, neighbour)
    write_backup(SYSTEM, tmp_path / "before.zip")
    erase_owner(SYSTEM, name)
    erase_memories(SYSTEM, "ana", [fact.pk])

    assert restore(tmp_path / "before.zip") == 2

    assert_gone(MARKER)
    assert_gone("jjxfactxjj")
    assert export_owner(SYSTEM, neighbour) == before
    with pytest.raises(Erased):
        remember(host, "Still talking", owner=name, run=f"run-{MARKER}")


def test_a_recalled_marker_is_in_no_list_search_recall_or_index(api):
    api.stored(f"Codeword is {MARKER}")
    assert api.recalled(MARKER, run="r1") == [f"Codeword is {MARKER}"]

    api.post("/erasures", owner="ana")

    assert api.recalled(MARKER, run="r1") == []
    assert api.get("/memories", owner="ana", status="all").json()["items"] == []
    assert api.get("/context", owner="ana").json()["index"]["text"] == ""
    assert api.get("/export", owner="ana").getvalue().count(MARKER.encode()) == 0
    assert_gone(MARKER)
    assert not Owner.objects.exists()


@pytest.mark.sqlite_only
def test_a_stale_copy_in_the_files_unused_space_goes_too(host):
    """SQLite leaves one now and then as it rebalances pages, despite `secure_delete`. This makes one for sure."""
    remember(host, "Likes tea", evidence=f"{MARKER} " * 700)
    remember(host, f"{MARKER}\n" * 20_000, path="/memories/long.md")
    remember(host, "Likes coffee", owner="ben")
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete=OFF")
        Memory.objects.update(evidence="", text="Gone")
        cursor.execute("PRAGMA secure_delete=ON")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert files_holding(MARKER)
    erase_owner(SYSTEM, "ana")
    assert_gone(MARKER)


def test_writers_that_race_an_erasure_leave_nothing(host):
    writers, begun, refused = 4, threading.Semaphore(0), []

    def keep_writing(number):
        try:
            for count in range(2_000):
                remember(host, f"{MARKER} {number} {count}", owner=MARKER, run=f"run-{number}")
                if count == 0:
                    begun.release()
                threading.Event().wait(0.002)
        except Erased:
            refused.append(number)
        finally:
            connection.close()

    threads = [threading.Thread(target=keep_writing, args=(number,)) for number in range(writers)]
    for thread in threads:
        thread.start()
    for _ in threads:
        assert begun.acquire(timeout=60)
    erase_owner(SYSTEM, MARKER)
    for thread in threads:
        thread.join()

    assert len(refused) == writers
    assert_gone(MARKER)
