import random
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memadmin.client import Forbidden, OwnerPaused
from memadmin.client.sync.folder import SyncError
from memadmin.models import AuditEvent, Memory, Owner
from memadmin.store import lifecycle
from tests.fixtures.clients import decide
from tests.fixtures.folders import LocalFolder, client_in_process, on_server
from tests.fixtures.memories import take_step

TEXT = "one\ntwo\nthree\nfour\nfive\n"
PATH = "/memories/a.md"
SECRET = "token: ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"


def test_files_go_up_and_come_down_byte_for_byte(trusted_folder, drafting_folder):
    files = {"MEMORY.md": "\ufeff- [A](sub/队列.md)\r\n", "sub/队列.md": "端口", "empty.md": ""}
    for name, text in files.items():
        trusted_folder.write(name, text)
    assert trusted_folder.sync() == dict.fromkeys(files, "sent")
    assert drafting_folder.sync() == dict.fromkeys(files, "fetched")
    assert drafting_folder.files() == on_server() == files
    page = Memory.objects.get(path="/memories/empty.md")
    assert (page.source_type, page.run.name[:5]) == ("system", "sync-")
    assert page.source_ref.endswith("/empty.md")
    events = AuditEvent.objects.count()
    assert trusted_folder.sync() == drafting_folder.sync() == {}
    assert AuditEvent.objects.count() == events


def test_without_trust_changes_wait_as_one_draft_and_an_approval_comes_down(drafting_folder):
    assert drafting_folder.put("a.md", "first") == {"a.md": "sent for review"}
    drafting_folder.put("a.md", TEXT)
    assert (on_server(), on_server("claimed"), drafting_folder.sync()) == ({}, {"a.md": TEXT}, {})
    decide("approve")
    assert drafting_folder.sync() == {}
    assert drafting_folder.files() == on_server() == {"a.md": TEXT}


def test_a_waiting_draft_follows_changes_to_its_page(drafting_folder, tool):
    tool.create(PATH, TEXT)
    drafting_folder.sync()
    drafting_folder.put("a.md", TEXT + "local\n")
    tool.replace(PATH, "five\n", "five\nremote\n")
    assert drafting_folder.sync() == {"a.md": "sent for review, updated (merged)"}
    tool.replace(PATH, "one", "ONE")
    decide("approve")
    assert drafting_folder.sync() == {"a.md": "updated"}
    assert drafting_folder.files() == on_server() == {"a.md": "ONE\ntwo\nthree\nfour\nfive\nremote\nlocal\n"}


def test_a_draft_that_ran_out_is_sent_again_and_not_lost(drafting_folder):
    drafting_folder.put("a.md", TEXT)
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert drafting_folder.sync() == {"a.md": "sent for review"}
    assert drafting_folder.files() == on_server("claimed") == {"a.md": TEXT}


def test_trust_takes_over_waiting_drafts_and_needs_the_vouch_scope(trusted_folder, drafting_folder):
    trusted_folder.write("a.md", TEXT)
    trusted_folder.sync(trust=False)
    assert trusted_folder.sync() == {"a.md": "sent"}
    assert (on_server(), on_server("claimed")) == ({"a.md": TEXT}, {})
    with pytest.raises(Forbidden, match="vouch"):
        drafting_folder.sync(trust=True)


def test_changes_to_different_lines_are_merged(trusted_folder, tool):
    trusted_folder.put("a.md", TEXT)
    tool.replace(PATH, "one", "ONE")
    assert trusted_folder.put("a.md", TEXT.replace("five", "FIVE")) == {"a.md": "sent, updated (merged)"}
    assert trusted_folder.files() == on_server() == {"a.md": "ONE\ntwo\nthree\nfour\nFIVE\n"}


@pytest.mark.parametrize("synced_before", [True, False])
def test_changes_to_the_same_line_are_both_kept(trusted_folder, tool, synced_before):
    tool.create(PATH, TEXT)
    if synced_before:
        trusted_folder.sync()
    tool.replace(PATH, "two", "theirs")
    assert trusted_folder.put("a.md", TEXT.replace("two", "mine")) == {"a.md": "updated (conflict)"}
    assert sorted(trusted_folder.files().values()) == [
        TEXT.replace("two", word) for word in ("mine", "theirs")
    ]
    assert (trusted_folder.sync(), on_server()) == ({}, {"a.md": TEXT.replace("two", "theirs")})


def test_deletions_travel_but_never_beat_an_edit(trusted_folder, tool):
    for name in "abcde":
        trusted_folder.put(f"{name}.md", name)
    (trusted_folder.path / "a.md").unlink()
    tool.do("delete", path="/memories/b.md")
    (trusted_folder.path / "c.md").unlink()
    tool.replace("/memories/c.md", "c", "edited there")
    trusted_folder.write("d.md", "edited here")
    tool.do("delete", path="/memories/d.md")
    tool.do("rename", old_path="/memories/e.md", new_path="/memories/f.md")
    trusted_folder.sync()
    assert (
        trusted_folder.files() == on_server() == {"c.md": "edited there", "d.md": "edited here", "f.md": "e"}
    )
    assert trusted_folder.put("a.md", "a") == {"a.md": "sent"}


def test_without_trust_a_deletion_withdraws_only_a_draft(drafting_folder, tool):
    tool.create(PATH, TEXT)
    drafting_folder.write("stays.md", "x")
    drafting_folder.put("b.md", "draft")
    for name in ("a.md", "b.md"):
        (drafting_folder.path / name).unlink()
    assert drafting_folder.sync() == {"a.md": "held", "b.md": "retracted"}
    assert (on_server(), drafting_folder.files()) == ({"a.md": TEXT}, {"stays.md": "x"})


def test_redaction_never_rewrites_a_local_file(trusted_folder, tool):
    local = f"one\n{SECRET}\nthree\n"
    trusted_folder.put("a.md", local)
    assert "Redacted" in trusted_folder.results[0].notices[0]
    assert (trusted_folder.sync(), trusted_folder.files()) == ({}, {"a.md": local})
    tool.replace(PATH, "one", "ONE\nmore")
    trusted_folder.sync()
    assert trusted_folder.files() == {"a.md": f"ONE\nmore\n{SECRET}\nthree\n"}
    tool.replace(PATH, "token", "key")
    assert trusted_folder.sync() == {"a.md": "updated (conflict)"}
    assert any(SECRET in text for text in trusted_folder.files().values())
    assert not Memory.objects.filter(text__contains="ghp_aB3").exists()


def test_a_dry_run_says_the_same_and_changes_nothing(trusted_folder, drafting_folder, tool):
    tool.create("/memories/b.md", "theirs")
    trusted_folder.write("a.md", "mine")
    events = AuditEvent.objects.count()
    foreseen = trusted_folder.sync(dry_run=True)
    assert drafting_folder.sync(dry_run=True) == {"b.md": "fetched"}
    assert not drafting_folder.path.exists()
    assert ([path.name for path in trusted_folder.path.iterdir()], AuditEvent.objects.count()) == (
        ["a.md"],
        events,
    )
    assert trusted_folder.sync() == foreseen == {"a.md": "sent", "b.md": "fetched"}


def test_a_key_that_only_reads_fetches_and_holds_local_changes(db, tmp_path, tool):
    tool.create(PATH, TEXT)
    folder = LocalFolder(tmp_path, client_in_process(["read"]), trust=False)
    assert folder.put("b.md", "mine") == {"a.md": "fetched", "b.md": "held"}


def test_a_folder_belongs_to_one_owner(trusted_folder):
    trusted_folder.put("a.md", TEXT)
    with pytest.raises(SyncError, match="'ana'"):
        trusted_folder.sync(owner="ben")


def test_a_paused_owner_changes_nothing_and_a_disputed_page_leaves(trusted_folder, admin):
    trusted_folder.put("a.md", TEXT)
    Owner.objects.update(paused_at=timezone.now())
    with pytest.raises(OwnerPaused):
        trusted_folder.sync()
    assert trusted_folder.files() == {"a.md": TEXT}
    Owner.objects.update(paused_at=None)
    take_step(admin, lifecycle.set_restricted, Memory.objects.get(), True)
    assert trusted_folder.sync() == {"a.md": "removed (withdrawn)"}
    take_step(admin, lifecycle.set_restricted, Memory.objects.get(), False)
    assert trusted_folder.sync() == {"a.md": "fetched"}


@pytest.mark.parametrize("seed", range(3))
def test_two_folders_converge_and_lose_no_line(trusted_folder, drafting_folder, seed):
    chance, written = random.Random(seed), set(TEXT.split())
    folders = [trusted_folder, drafting_folder]
    for name in ("a.md", "b.md"):
        trusted_folder.put(name, TEXT)
    drafting_folder.sync()
    for step in range(40):
        folder, name = chance.choice(folders), chance.choice(["a.md", "b.md"])
        if chance.random() < 0.5:
            lines = folder.files().get(name, "").splitlines(keepends=True)
            lines.insert(chance.randint(0, len(lines)), f"line {step}\n")
            folder.write(name, "".join(lines))
            written.add(f"line {step}")
        elif chance.random() < 0.7 or name not in on_server("claimed"):
            folder.sync()
        else:
            decide("approve", path=f"/memories/{name}")
    for folder in folders:
        folder.sync()
    for name in on_server("claimed"):
        decide("approve", path=f"/memories/{name}")
    for folder in folders:
        folder.sync()
        assert {name: text for name, text in folder.files().items() if "conflict" not in name} == on_server()
    assert {
        line for folder in folders for text in folder.files().values() for line in text.splitlines()
    } == written
    assert all(len(text.split("\n")) == len(set(text.split("\n"))) for text in on_server().values())
