"""Guarantee 4, for other systems: no receipt is complete before they are, and no id is kept after."""

import random

import pytest
from django.test import Client

from memadmin.access.actors import system_actor
from memadmin.models import Erasure, ErasureNotice
from memadmin.operations.webhooks import deliver_due
from memadmin.privacy.backups.create import write_backup
from memadmin.privacy.backups.format import open_backup
from memadmin.privacy.backups.restore import restore_backup
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.privacy.ledger.repair import verify_ledger
from memadmin.privacy.merging.merge import merge_owners
from memadmin.privacy.systems import acknowledgements
from memadmin.privacy.systems.ids import read_ids
from memadmin.privacy.systems.registry import add_system
from tests.fixtures.memories import remember
from tests.fixtures.privacy import columns_holding, files_holding
from tests.fixtures.systems import acknowledge, imported_from, standing

pytestmark = pytest.mark.django_db(transaction=True)
SYSTEM = system_actor()


def restore(path):
    with open_backup(path) as backup:
        return restore_backup(SYSTEM, backup)


def person(host, rng, number):
    """Someone with one to three ids, each with an imported row. Returns what a system has to be sent."""
    owners = [f"zq{number}id{each}qz" for each in range(rng.randint(1, 3))]
    for owner in owners:
        imported_from("mem0", f"row-{owner}", remember(host, f"Order {rng.random()}", owner=owner).memory)
    for owner in owners[1:]:
        merge_owners(SYSTEM, owner, owners[0])
    return {"owners": owners, "foreign_ids": {"mem0": [f"row-{owner}" for owner in owners]}}


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_and_across_a_restore(seed, host, officer, receiver, task, tmp_path):
    rng = random.Random(seed)
    people = [person(host, rng, number) for number in range(4)]
    steps = ["erase"] * 4 + ["deliver", "acknowledge", "confirm"] * 3
    rng.shuffle(steps)
    steps.insert(rng.randrange(5), "backup")
    steps.insert(rng.randrange(9, 14), "restore")
    steps += ["deliver", *["acknowledge", "confirm"] * 4]
    erased, done = {}, set()
    for step in steps:
        if step == "erase":
            someone = people.pop()
            erased[str(erase_owner(officer, rng.choice(someone["owners"])).pk)] = someone
        elif step == "backup":
            write_backup(SYSTEM, tmp_path / "backup.zip")
        elif step == "restore":
            restore(tmp_path / "backup.zip")
        elif step == "deliver":
            receiver.status, before = rng.choice([204, 500]), len(receiver)
            for notice in receiver.system.notices.filter(acknowledged_at=None):
                acknowledgements.send_again(officer, notice.pk)
            deliver_due(SYSTEM)
            sent = {message["data"]["receipt"]: message["data"] for message in receiver[before:]}
            assert sent.keys() == {pk for pk in erased if (pk, "CRM") not in done}
            assert all(erased[pk].items() <= data.items() for pk, data in sent.items())
        elif step == "acknowledge":
            if message := next((m for m in receiver if (m["data"]["receipt"], "CRM") not in done), None):
                assert acknowledge(message).status_code == 204
                done.add((message["data"]["receipt"], "CRM"))
        elif notice := task.notices.filter(acknowledged_at=None).first():
            acknowledgements.confirm(officer, notice.pk)
            done.add((str(notice.erasure_id), "Archive"))
        for pk in erased:
            states = {
                name: "acknowledged" if (pk, name) in done else "waiting" for name in ("Archive", "CRM")
            }
            is_done = "waiting" not in states.values()
            assert standing(Erasure.objects.get(pk=pk)) == ("completed" if is_done else "pending", states)
            page = Client().get(f"/me/receipts/{pk}/").text
            assert ("Everything is deleted" in page, "id0qz" in page) == (is_done, False)
        if step == "erase":
            for owner in someone["owners"]:
                assert columns_holding(owner) == files_holding(owner) == set()
    assert len(done) == 8
    assert not ErasureNotice.objects.exclude(sealed_ids=None).exists()
    assert columns_holding("id0qz") == files_holding("id0qz") == set()
    assert verify_ledger(SYSTEM).in_file == verify_ledger(SYSTEM).in_database


def test_a_backup_that_lacks_the_system_still_waits_for_it(host, tmp_path):
    remember(host, "Likes tea")
    write_backup(SYSTEM, tmp_path / "backup.zip")
    add_system(SYSTEM, "task", "Archive")
    receipt = erase_owner(SYSTEM, "ana")
    assert restore(tmp_path / "backup.zip") == 1
    assert standing(receipt) == ("pending", {"": "waiting"})
    assert read_ids(receipt.notices.get(), SYSTEM.now()).owners == ["ana"]


def test_a_backup_that_lacks_some_ids_sends_none(host, receiver, tmp_path):
    fact = remember(host, "Likes tea").memory
    write_backup(SYSTEM, tmp_path / "backup.zip")
    imported_from("mem0", "m-1", fact)
    receipt = erase_owner(SYSTEM, "ana")
    restore(tmp_path / "backup.zip")
    assert deliver_due(SYSTEM) == 0
    assert (standing(receipt)[0], receipt.notices.get().ids_incomplete) == ("pending", True)
