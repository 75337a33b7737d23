import json
import threading
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from memadmin.access.actors import system_actor
from memadmin.audit.chain import seal_all
from memadmin.models import Erasure, Memory, Owner, PlaybookVersion, PortalSession
from memadmin.privacy import requests
from memadmin.privacy.backups.create import write_backup
from memadmin.privacy.erasure import shared_rules
from memadmin.privacy.erasure.erase import erase_memories, erase_owner, erase_rule_line
from memadmin.privacy.ledger.file import ledger_path
from memadmin.privacy.ledger.replay import require_replayed
from memadmin.review.global_search import matching_ids
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.undo import undo_transitions
from tests.fixtures.memories import remember, take_step
from tests.fixtures.privacy import approve, columns_holding, plant_owner, propose

pytestmark = pytest.mark.django_db(transaction=True)
SYSTEM = system_actor()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def test_a_restore_gives_back_every_row_and_a_working_database(host, admin, file, tmp_path):
    plant_owner("zqxmarkqz")
    remember(host, "Tabs\tand \\N,\u2028“quotes” and 队列\r\n", metadata={"n": None, "f": 0.1})
    seal_all(SYSTEM)
    call_command("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    remember(host, "Written after the backup")
    seal_all(SYSTEM)

    call_command("restore", file, "--yes")

    write_backup(SYSTEM, tmp_path / "again.zip")
    before, after = members(file), members(tmp_path / "again.zip")
    for name in before.keys() - {"manifest.json"}:
        old, new = set(before[name].split(b"\n")), set(after[name].split(b"\n"))
        assert old <= new if "audit" in name or "ledgerplace" in name else old == new, name
    assert not PortalSession.objects.exists()
    call_command("audit", "verify")
    latest = remember(host, "Written after the restore").memory
    assert matching_ids("restore", 5)[0] == [latest.pk]
    assert matching_ids("zqxmarkqz", 5)[0]


def test_a_backup_is_one_snapshot_and_stops_no_writer(host, file):
    remember(host, "Before")

    def write_meanwhile(_rows):
        def write():
            remember(host, "During", owner=f"owner-{Owner.objects.count()}")
            connection.close()

        writer = threading.Thread(target=write)
        writer.start()
        writer.join()

    write_backup(SYSTEM, file, write_meanwhile)
    assert Owner.objects.count() > 10
    tables = json.loads(members(file)["manifest.json"])["tables"]
    assert [tables[f"memadmin_{name}"]["rows"] for name in ("owner", "memory", "transition")] == [1, 1, 1]


def test_replay_reaches_what_the_backup_holds_in_an_earlier_shape(host, admin, file):
    old = remember(host, "Works at Quorn", subject="job").memory
    remember(host, "# About\nShe lives in Zembla now\n", path="/memories/about.md")
    remember(host, "- [Health](health.md) — wheezes\n- Stays\n", path="/memories/MEMORY.md")
    approve(propose(host, "- Ben Xanth pays late", owner="ben", shared=True))
    held = requests.log_request(admin, "ben")
    requests.hold_request(admin, held.pk, "identity")
    write_backup(SYSTEM, file)
    # None of these three is in the backup, but their traces are.
    later = [
        remember(host, "Works at Borealis", subject="employer", supersedes=old.pk).memory,
        remember(host, "Lives in Zembla").memory,
        remember(host, "Asthma\n", path="/memories/health.md").memory,
    ]
    erase_memories(admin, "ana", [row.pk for row in later], everywhere=True)
    requests.withdraw_request(admin, held.pk)
    erase_owner(admin, "ben")
    erase_rule_line(admin, shared_rules.waiting_reviews(admin).get().pk)
    receipts = set(Erasure.objects.values_list("pk", flat=True))

    call_command("restore", file, "--yes")

    assert [word for word in ("Quorn", "Zembla", "wheezes", "Xanth") if columns_holding(word)] == []
    assert set(Memory.objects.values_list("text", flat=True)) == {"# About\nShe [erased] now\n", "- Stays\n"}
    assert PlaybookVersion.objects.get().text == ""
    assert set(Erasure.objects.values_list("pk", flat=True)) == receipts
    assert not requests.open_requests(admin).exists()


def test_a_claim_that_went_alone_goes_alone_again(host, admin, file):
    remember(host, "Prefers email", subject="channel")
    claim = remember(host, "Prefers SMS", "email", subject="channel").memory
    approval = take_step(admin, lifecycle.activate, claim)
    write_backup(SYSTEM, file)
    with owner_transaction(admin, "ana", "operation.undo") as change:
        undo_transitions(change, approval)
    erase_memories(admin, "ana", [claim.pk])
    call_command("restore", file, "--yes")
    assert Memory.objects.get().text == "Prefers email"


def test_a_backup_from_before_the_latest_migrations_is_brought_up_to_date(host, file):
    remember(host, "Likes tea")
    write_backup(SYSTEM, file)
    manifest = json.loads(members(file)["manifest.json"])
    later = {key for key in MigrationLoader(connection).graph.nodes if key[0] == "sessions"}
    manifest["migrations"] = [key for key in manifest["migrations"] if tuple(key) not in later]
    rewrite(file, {"manifest.json": json.dumps(manifest)})
    call_command("restore", file, "--yes")
    assert "django_session" in connection.introspection.table_names()
    assert Memory.objects.get().text == "Likes tea"


def test_a_refused_restore_changes_nothing(host, file, tmp_path):
    remember(host, "In the backup")
    write_backup(SYSTEM, file)
    remember(host, "After it")
    whole, manifest = file.read_bytes(), json.loads(members(file)["manifest.json"])

    def refused(cause, *options):
        with pytest.raises(CommandError, match=cause):
            call_command("restore", file, *options)
        assert Memory.objects.count() == 2
        file.write_bytes(whole)

    refused("Add --yes")
    file.write_bytes(whole[: len(whole) // 2])
    refused("not a whole memadmin backup", "--yes")
    rewrite(file, {"tables/memadmin_memory.jsonl": b""})
    refused("damaged in the table memadmin_memory", "--yes")
    rewrite(file, {"manifest.json": json.dumps(manifest | {"migrations": [["memadmin", "9999_future"]]})})
    refused("newer version", "--yes")
    with pytest.raises(CommandError, match="already exists"):
        call_command("backup", file)


def test_a_lost_ledger_or_key_must_be_accepted_by_name(host, file, settings):
    remember(host, "A fact")
    erase_owner(SYSTEM, "ana")
    write_backup(SYSTEM, file)
    ledger = ledger_path().read_bytes()
    ledger_path().unlink()
    settings.FINGERPRINT_KEY = "another-" + "9876543210" * 5
    with pytest.raises(CommandError, match="ledger"):
        call_command("restore", file, "--yes", "--accept-key")
    with pytest.raises(CommandError, match="--accept-key"):
        call_command("restore", file, "--yes", "--rebuild-ledger")
    call_command("restore", file, "--yes", "--rebuild-ledger", "--accept-key")
    assert ledger_path().read_bytes() == ledger
    require_replayed()
