"""Guarantee 4, for other systems: no receipt is complete before they are, and no id is kept after."""

import random
from itertools import product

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
STEPS = ("erase", "acknowledge", "confirm")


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


def history(rng):
    """Someone for each way that their three steps can fall around a backup and a restore, in a random order."""
    ways = [way for way in product(range(3), repeat=3) if way[0] == min(way)]
    for phase, ending in enumerate(["backup", "restore", "deliver"]):
        steps = [("deliver", None)]
        for number, way in enumerate(ways):
            due = [step for step, when in zip(STEPS, way, strict=True) if when == phase]
            earliest = 0
            for step in due:
                steps.insert(place := rng.randint(earliest, len(steps)), (step, number))
                earliest = place + 1 if step == "erase" else earliest
        yield from [*steps, ("deliver", None), (ending, None)]


def check_receipt(pk, done):
    states = {name: "acknowledged" if (pk, name) in done else "waiting" for name in ("Archive", "CRM")}
    is_done = "waiting" not in states.values()
    assert standing(Erasure.objects.get(pk=pk)) == ("completed" if is_done else "pending", states)
    page = Client().get(f"/me/receipts/{pk}/").text
    assert ("Everything is deleted" in page, "id0qz" in page) == (is_done, False)


# One long history, not several short ones, since each restore runs every migration.
def test_in_any_order_and_across_a_restore(host, officer, receiver, task, tmp_path):
    rng = random.Random(0)
    steps = list(history(rng))
    people = {number: person(host, rng, number) for step, number in steps if step == "erase"}
    receipts, done = {}, set()
    for step, number in steps:
        if step == "erase":
            receipts[number] = str(erase_owner(officer, rng.choice(people[number]["owners"])).pk)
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
            waiting = {pk: people[each] for each, pk in receipts.items() if (pk, "CRM") not in done}
            assert sent.keys() == waiting.keys()
            assert all(waiting[pk].items() <= data.items() for pk, data in sent.items())
        elif step == "acknowledge":
            deliver_due(SYSTEM)
            message = next(each for each in receiver if each["data"]["receipt"] == receipts[number])
            assert acknowledge(message).status_code == 204
            done.add((receipts[number], "CRM"))
        else:
            acknowledgements.confirm(officer, task.notices.get(erasure=receipts[number]).pk)
            done.add((receipts[number], "Archive"))
        answered = ErasureNotice.objects.exclude(acknowledged_at=None).values_list("erasure", "system__name")
        assert {(str(pk), name) for pk, name in answered} == done
        for each, pk in receipts.items():
            if each == number or step in ("backup", "restore"):
                check_receipt(pk, done)
                if step in ("erase", "restore"):
                    assert columns_holding(f"zq{each}id") == files_holding(f"zq{each}id") == set()
    assert len(done) == 2 * len(people) == 28
    assert not ErasureNotice.objects.exclude(sealed_ids=None).exists()
    assert columns_holding("id0qz") == files_holding("id0qz") == set()
    assert verify_ledger(SYSTEM).in_file == verify_ledger(SYSTEM).in_database


def test_a_backup_that_lacks_a_system_or_some_ids_waits_for_a_person(host, receiver, tmp_path):
    fact = remember(host, "Likes tea").memory
    write_backup(SYSTEM, tmp_path / "backup.zip")
    add_system(SYSTEM, "task", "Archive")
    imported_from("mem0", "m-1", fact)
    receipt = erase_owner(SYSTEM, "ana")
    assert restore(tmp_path / "backup.zip") == 1
    assert deliver_due(SYSTEM) == 0
    assert standing(receipt) == ("pending", {"": "waiting", "CRM": "waiting"})
    assert receiver.system.notices.get().ids_incomplete
    assert read_ids(receipt.notices.get(system__name=""), SYSTEM.now()).owners == ["ana"]
