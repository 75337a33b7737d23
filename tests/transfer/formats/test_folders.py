import os
import stat
import zipfile

import pytest

from memadmin.core import limits
from memadmin.core.errors import Invalid, TooLarge
from memadmin.models import Memory
from tests.fixtures.imports import held, left_out, zipped

PAGES = {
    "MEMORY.md": "\ufeff- [Tea](tea.md) — drinks\r\n",
    "tea.md": "---\nname: tea: green\nmetadata:\n  originSessionId: s1\n  modified: 2025-03-02\n---\n绿茶\n",
    "deep/empty.md": "",
}


@pytest.fixture
def folder(tmp_path):
    def make(files):
        for name, content in files.items():
            path = tmp_path / "root" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "root"

    return make


def test_pages_are_stored_byte_for_byte_with_their_run_and_time(load, folder):
    load(folder(PAGES), owner="ana", trust=True)
    assert dict(held("path", "text", status="active")) == {
        f"/memories/{n}": text for n, text in PAGES.items()
    }
    tea = Memory.objects.get(path="/memories/tea.md")
    assert (tea.run.name, tea.observed_at.date().isoformat()) == ("s1", "2025-03-02")


def test_a_changed_file_is_a_new_version(load, folder):
    load(folder(PAGES), owner="ana", trust=True)
    report = load(folder({"tea.md": PAGES["tea.md"] + "Oolong\n"}), owner="ana", trust=True)
    assert report.counts == {"stored": 1, "repeated": 2}
    assert held("status", path="/memories/tea.md") == [("active",), ("superseded",)]


def test_every_skipped_file_is_reported_and_no_link_is_followed(load, folder, tmp_path):
    root = folder(
        {"a.md": "A", ".git/config": "x", "logo.png": b"\x89PNG\x00\x01\x02\x03", "big.md": "x" * 2**21}
    )
    (tmp_path / "private.md").write_text("Private")
    (root / "link.md").symlink_to(tmp_path / "private.md")
    (root / "up").symlink_to(tmp_path)
    os.mkfifo(root / "pipe.md")
    report = load(root, owner="ana")
    assert held("path") == [("/memories/a.md",)]
    skipped = (".git", "big.md", "link.md", "logo.png", "pipe.md", "up")
    assert left_out(report) == [(name, "skipped") for name in skipped]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_page_in_another_encoding_is_converted_and_said_to_be(load, folder, encoding):
    report = load(folder({"a.md": "Café – 5 €".encode(encoding)}), owner="ana")
    assert held("text") == [("Café – 5 €",)]
    assert "a.md was converted" in report.warnings[0]


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_folder_of_projects_makes_an_owner_for_each(load, folder, as_zip):
    files = {
        "shop/memory/MEMORY.md": "S",
        "shop/session.jsonl": "{}",
        "blog/memory/a.md": "B",
        "x/MEMORY.md": "X",
    }
    report = load(
        zipped({f"projects/{name}": text for name, text in files.items()}) if as_zip else folder(files)
    )
    assert held("owner__external_id", "path") == [
        ("blog", "/memories/a.md"),
        ("shop", "/memories/MEMORY.md"),
        ("x", "/memories/MEMORY.md"),
    ]
    assert left_out(report) == [("shop/session.jsonl", "skipped")]


def test_a_projects_transcripts_and_conflict_copies_never_become_pages(load, folder):
    with pytest.raises(Invalid, match="no memory folder"):
        load(folder({"shop/s1.jsonl": "{}", "shop/s1/tool-results/a.txt": "Output"}), owner="ana")
    root = folder({"shop/memory/a.md": "A", "shop/memory/a.md.conflict-0123abcd": "B"})
    assert load(root / "shop", owner="ana").counts == {"claimed": 1, "skipped": 3}
    assert held("path") == [("/memories/a.md",)]


def test_one_folder_needs_an_owner(load, folder):
    with pytest.raises(Invalid, match="--owner"):
        load(folder(PAGES))


@pytest.mark.parametrize("name", ["../a.md", "x/../../a.md", "/etc/a.md", "..\\a.md", "C:\\a.md"])
def test_an_archive_with_a_path_that_leaves_it_is_refused_whole(load, name):
    with pytest.raises(Invalid, match="leaves it"):
        load(zipped({"MEMORY.md": "A", name: "B"}), owner="ana")
    assert held() == []


def test_an_archive_that_unpacks_too_large_is_refused_unread(load):
    archive = bytearray(zipped({"MEMORY.md": "A"}))
    size_at = archive.index(b"PK\x01\x02") + 24
    archive[size_at : size_at + 4] = (limits.UNPACKED_BYTES + 1).to_bytes(4, "little")
    with pytest.raises(TooLarge, match="500 MiB"):
        load(bytes(archive), owner="ana")


def test_an_archive_that_understates_its_size_or_is_cut_short_is_damaged(load):
    archive = bytearray(zipped({"MEMORY.md": "A" * 100_000}))
    size_at = archive.index(b"PK\x01\x02") + 24
    archive[size_at : size_at + 4] = (10).to_bytes(4, "little")
    for content in (archive, archive[:60], archive[:32] + archive[39:]):
        with pytest.raises(Invalid, match="damaged"):
            load(bytes(content), owner="ana")


def test_a_link_and_finder_litter_in_an_archive_are_not_pages(load):
    link = zipfile.ZipInfo("notes/link.md")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    report = load(zipped({"notes/a.md": "A", link: "../b", "__MACOSX/notes/._a.md": "x"}), owner="ana")
    assert held("path") == [("/memories/a.md",)]
    assert left_out(report) == [("link.md", "skipped")]


@pytest.mark.parametrize(("one", "other"), [("alpha.md", "Alpha.md"), ("Été/a.md", "été/b.md")])
def test_names_that_differ_only_in_case_are_kept_and_pointed_out(load, one, other):
    [together] = load(zipped({one: "A", other: "B"}), dry_run=True, owner="ana").warnings
    assert load(zipped({one: "A", "c.md": "C"}), owner="ana", trust=True).warnings == []
    assert load(zipped({other: "B", "c.md": "C"}), owner="ana", trust=True).warnings == [together]
    assert ("only in case" in together, held("text")) == (True, [("A",), ("B",), ("C",)])
