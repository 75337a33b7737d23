import json

import pytest

from memadmin.access.actors import system_actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Memory, Owner, Run
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.systems.registry import add_system
from tests.fixtures.memories import remember

SYSTEM = system_actor()


def id_of(folder):
    return json.loads((folder.path / ".memadmin-sync.json").read_text())["folder"]


@pytest.fixture
def folder(trusted_folder):
    trusted_folder.write("b.md", "Has a dog")
    trusted_folder.put("a.md", "Likes tea")
    add_system(SYSTEM, "folder", "Laptop", folder=id_of(trusted_folder))
    return trusted_folder


def test_the_next_sync_removes_the_files_and_acknowledges(folder):
    Run.objects.update(name="no longer known")
    receipt = erase_owner(SYSTEM, "ana")
    assert receipt.notices.get().sealed_ids is None
    folder.sync(dry_run=True)
    assert receipt.awaits_systems
    folder.sync()
    assert (folder.files(), receipt.awaits_systems, Owner.objects.exists()) == ({}, False, False)


@pytest.mark.parametrize("name", ["never-sent.md", "a.md~", "gone.md.conflict-0123abcd"])
def test_it_does_not_while_a_file_may_hold_a_copy(folder, name):
    folder.write(name, "Likes tea, and more")
    receipt = erase_owner(SYSTEM, "ana")
    assert folder.sync()["."] == "held"
    assert name in folder.results[-1].notices[0]
    assert receipt.awaits_systems
    (folder.path / name).unlink()
    assert folder.sync() == {}
    assert not receipt.awaits_systems


def test_only_its_own_customers_pages_concern_it(folder, host):
    remember(host, "# Ben", owner="ben", path="/memories/a.md")
    assert not erase_owner(SYSTEM, "ben").awaits_systems
    assert not erase_memories(SYSTEM, "ana", [remember(host, "Likes jazz").memory.pk]).awaits_systems
    receipt = erase_memories(SYSTEM, "ana", [Memory.objects.get(path="/memories/a.md").pk])
    assert receipt.awaits_systems
    folder.sync()
    assert (folder.files(), receipt.awaits_systems) == ({"b.md": "Has a dog"}, False)


def test_a_folder_cannot_acknowledge_for_another_system(folder, drafting_folder, task):
    drafting_folder.sync()
    receipt = erase_owner(SYSTEM, "ana")
    drafting_folder.sync()
    every = [str(notice.pk) for notice in receipt.notices.all()]
    assert folder.client.acknowledge_erasures(every, folder=id_of(drafting_folder)).acknowledged == 0
    assert folder.client.acknowledge_erasures(every, folder=id_of(folder)).acknowledged == 1
    assert task.notices.get().acknowledged_at is None


def test_a_mistyped_or_repeated_id_is_refused(folder):
    with pytest.raises(Invalid, match="Sync it first"):
        add_system(SYSTEM, "folder", "Desktop", folder=id_of(folder)[:-1])
    with pytest.raises(Conflict, match="registered already"):
        add_system(SYSTEM, "folder", "Desktop", folder=id_of(folder))
