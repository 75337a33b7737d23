import json
import os
import shutil
import socket
import unicodedata

import pytest
from django.utils import timezone

from memadmin.client.sync.folder import SyncError, locked_folder
from memadmin.models import Memory, Refusal
from memadmin.store import fingerprints
from tests.fixtures.clients import new_key
from tests.fixtures.folders import on_server
from tests.fixtures.processes import wait_for


@pytest.mark.parametrize("how", ["missing", "empty", "only its state"])
def test_a_folder_without_its_files_retracts_nothing(trusted_folder, how):
    trusted_folder.put("a.md", "text")
    if how == "only its state":
        (trusted_folder.path / "a.md").unlink()
    else:
        shutil.rmtree(trusted_folder.path)
    if how == "empty":
        trusted_folder.path.mkdir()
    assert trusted_folder.sync() == {"a.md": "fetched"}
    assert trusted_folder.files() == on_server() == {"a.md": "text"}


def test_symlinks_are_neither_read_nor_written_through_nor_taken_for_deletions(
    trusted_folder, tool, tmp_path
):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private.md").write_text("private")
    trusted_folder.write("stays.md", "x")
    trusted_folder.put("a.md", "text")
    (trusted_folder.path / "a.md").unlink()
    (trusted_folder.path / "a.md").symlink_to(outside / "private.md")
    (trusted_folder.path / "sub").symlink_to(outside)
    tool.create("/memories/sub/new.md", "from the server")
    tool.replace("/memories/a.md", "text", "edited")
    assert trusted_folder.sync() == {"a.md": "skipped", "sub": "skipped"}
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"private.md": "private"}
    assert on_server() == {"stays.md": "x", "a.md": "edited", "sub/new.md": "from the server"}


@pytest.mark.parametrize("name", ["../out.md", "sub/../../out.md", "link/out.md"])
def test_no_name_leads_out_of_the_folder(tmp_path, name):
    with locked_folder(tmp_path / "inside", create=True) as folder:
        (tmp_path / "inside/link").symlink_to(tmp_path)
        with pytest.raises((SyncError, OSError)):
            folder.write(name, b"x")
    assert [path.name for path in tmp_path.iterdir()] == ["inside"]


def test_a_page_cannot_plant_a_hidden_file(trusted_folder, tool):
    tool.create("/memories/.git/hooks/pre-commit", "x")
    tool.create("/memories/.memadmin-sync.json", "{}")
    assert set(trusted_folder.sync().values()) == {"skipped"}
    assert [path.name for path in trusted_folder.path.iterdir()] == [".memadmin-sync.json"]
    assert json.loads((trusted_folder.path / ".memadmin-sync.json").read_text())["owner"] == "ana"


def test_an_editors_backups_stay_at_home(trusted_folder):
    for name in ("a.md~", "#a.md#"):
        trusted_folder.write(name, "x")
    assert trusted_folder.sync() == {"a.md~": "skipped", "#a.md#": "skipped"}


def test_each_file_that_cannot_go_is_named_and_the_rest_go(trusted_folder):
    trusted_folder.write("large.md", "x" * (2**20 + 1))
    trusted_folder.write("50%25.md", "x")
    trusted_folder.write("nul.md", "a\x00b")
    (trusted_folder.path / "latin.md").write_bytes(b"caf\xe9")
    os.mkfifo(trusted_folder.path / "pipe")
    assert trusted_folder.put("good.md", "x") == {
        **dict.fromkeys(["large.md", "50%25.md", "pipe"], "failed"),
        **dict.fromkeys(["nul.md", "latin.md"], "skipped"),
        "good.md": "sent",
    }
    assert all(result.notices for result in trusted_folder.results if result.outcome != "sent")


def test_a_decomposed_name_is_the_same_file(trusted_folder, tool):
    name = unicodedata.normalize("NFD", "café.md")
    trusted_folder.put(name, "one")
    tool.replace("/memories/café.md", "one", "two")
    trusted_folder.sync()
    assert trusted_folder.files() == {name: "two"}


def test_watching_sends_a_refused_file_again_only_when_it_changes(trusted_folder):
    trusted_folder.put("a.md", "one")
    fingerprints.block("sender", socket.gethostname(), timezone.now())
    stuck = {}
    for text in ("two", "two", "three"):
        trusted_folder.write("a.md", text)
        assert trusted_folder.sync(stuck) == {"a.md": "failed"}
    assert Refusal.objects.count() == 2


def test_a_damaged_state_file_is_named(trusted_folder):
    trusted_folder.write(".memadmin-sync.json", "{")
    with pytest.raises(SyncError, match="Delete it"):
        trusted_folder.sync()


@pytest.mark.unmigrated
def test_the_command_needs_no_database_and_watches(live_server, embedded, tmp_path, tool):
    folder, env = (
        tmp_path / "memory",
        {"MEMADMIN_URL": live_server.url, "MEMADMIN_KEY": new_key(), "NO_PROXY": "*"},
    )
    tool.create("/memories/a.md", "one")
    report = json.loads(embedded.output("sync", folder, "--owner", "ana", "--json", **env))
    assert report == {"dry_run": False, "files": [{"file": "a.md", "outcome": "fetched", "notices": []}]}
    refused = embedded.run("sync", folder, "--owner", "ana", **env | {"MEMADMIN_KEY": "wrong"})
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "key is unknown" in refused.stderr

    watching = embedded.start(
        "sync", folder, "--owner", "ana", "--trust", "--watch", "--interval", "0.1", **env
    )
    tool.replace("/memories/a.md", "one", "two")
    wait_for(lambda: "a.md: updated" in watching.output or watching.log)
    (tmp_path / "b.md").write_text("mine")
    (tmp_path / "b.md").rename(folder / "b.md")
    wait_for(lambda: "b.md: sent" in watching.output or watching.log)
    watching.stop()
    assert on_server() == {"a.md": "two", "b.md": "mine"}
    assert not embedded.data_dir.exists()


def test_the_owner_is_named_once(trusted_folder):
    trusted_folder.write("a.md", "one")
    with pytest.raises(SyncError, match="--owner"):
        trusted_folder.sync(owner=None)
    trusted_folder.sync()
    trusted_folder.write("a.md", "two")
    assert trusted_folder.sync(owner=None) == {"a.md": "sent"}


@pytest.mark.parametrize("typed", ["./a.md", "trusted/a.md", "{folder}/a.md"])
def test_a_held_file_is_allowed_by_any_of_its_paths(trusted_folder, typed, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    trusted_folder.put("a.md", "one")
    trusted_folder.client.erase_memory(str(Memory.objects.get().pk), owner="ana")
    trusted_folder.sync()
    assert trusted_folder.put("a.md", "two") == {"a.md": "held"}
    assert trusted_folder.sync(allow=["b.md"]) == {"a.md": "held", "b.md": "failed"}
    assert trusted_folder.sync(allow=[typed.format(folder=trusted_folder.path)]) == {"a.md": "sent"}
