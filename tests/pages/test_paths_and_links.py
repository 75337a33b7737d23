"""Names that differ only in case, and links to a page that is renamed."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from django.urls import reverse

from memadmin.client.sync.folder import Folder
from memadmin.client.sync.names import set_aside
from memadmin.core.markdown.links import Move, PageSet
from memadmin.models import Memory
from memadmin.review.undo import undo_operation
from memadmin.transfer.folder_export import export_folder
from tests.fixtures.folders import on_server


@pytest.mark.parametrize(
    ("first", "second", "collide"),
    [
        ("alpha.md", "Alpha.md", True),
        ("Über.md", "über.md", True),
        ("a/x.md", "A/x.md", True),
        ("notes", "Notes/x.md", True),
        ("notes/x.md", "Notes", True),
        ("a/x.md", "A/y.md", False),
        ("a_b.md", "axb.md", False),
    ],
)
def test_a_name_that_differs_only_in_case_gets_a_notice(tool, first, second, collide):
    tool.create(f"/memories/{first}", "one")
    reply = tool.do("create", path=f"/memories/{second}", file_text="two")
    assert (f"differs only in case from /memories/{first}" in reply) is collide
    assert len(tool.active()) == 2


def test_sync_passes_the_notice_on(trusted_folder):
    trusted_folder.put("alpha.md", "one")
    assert trusted_folder.put("Alpha.md", "two") == {"Alpha.md": "sent"}
    assert "differs only in case" in trusted_folder.results[0].notices[0]


def spelt_on_disk(root, name):
    for segment in name.split("/"):
        entries = root.iterdir() if root.is_dir() else ()
        root = next((entry for entry in entries if entry.name.lower() == segment.lower()), root / segment)
    return root


@pytest.fixture
def laptop(trusted_folder, monkeypatch):
    """A synced folder on a disk that ignores case."""
    parent, root = Folder._parent, trusted_folder.path

    @contextmanager
    def ignoring_case(self, name, **options):
        with parent(self, spelt_on_disk(root, name).relative_to(root).as_posix(), **options) as found:
            yield found

    monkeypatch.setattr(Folder, "_parent", ignoring_case)
    return trusted_folder


PAGES = {"Alpha.md": "upper", "alpha.md": "lower", "Notes/a.md": "A", "notes/b.md": "B"}
ASIDE = set_aside("alpha.md")
ON_A_LAPTOP = {"Alpha.md": "upper", ASIDE: "lower", "Notes/a.md": "A", f"{set_aside('notes')}/b.md": "B"}


@pytest.fixture
def owner(tool):
    return [tool.create(f"/memories/{name}", text) for name, text in PAGES.items()][-1].owner


def test_sync_keeps_both_on_a_disk_that_ignores_case(owner, laptop):
    assert set(laptop.sync().values()) == {"fetched"}
    assert (laptop.files(), laptop.sync()) == (ON_A_LAPTOP, {})
    assert laptop.put(ASIDE, "edited") == {"alpha.md": "sent"}
    assert on_server() == PAGES | {"alpha.md": "edited"}
    (laptop.path / ASIDE).unlink()
    assert laptop.sync() == {"alpha.md": "retracted"}
    assert on_server()["Alpha.md"] == laptop.files()["Alpha.md"] == "upper"


def test_a_folder_copied_to_such_a_disk_retracts_nothing(owner, trusted_folder, request):
    trusted_folder.sync()
    assert trusted_folder.files() == PAGES
    (trusted_folder.path / "alpha.md").unlink()
    (trusted_folder.path / "notes/b.md").rename(trusted_folder.path / "Notes/b.md")
    (trusted_folder.path / "notes").rmdir()
    request.getfixturevalue("laptop").sync()
    assert PAGES.items() <= on_server().items()
    assert trusted_folder.files()[ASIDE] == "lower"


def test_an_export_keeps_both_on_any_disk(owner, admin, tmp_path, monkeypatch):
    def exported(folder):
        notices = export_folder(admin, owner, folder).notices
        files = {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.md")}
        return files, len(notices)

    assert exported(tmp_path / "linux") == (PAGES, 1)
    for name in ("touch", "mkdir"):
        make = getattr(Path, name)
        monkeypatch.setattr(
            Path, name, lambda at, make=make, **how: make(spelt_on_disk(at.parent, at.name), **how)
        )
    files, notices = exported(tmp_path / "laptop")
    assert (sorted(files.values()), len({name.lower() for name in files}), notices) == (
        sorted(PAGES.values()),
        4,
        2,
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '[old](old.md#top "old.md") and [x](./old.md)\r',
            '[old](in/new%20one.md#top "old.md") and [x](in/new%20one.md)\r',
        ),
        ("[[old]], [[Old#a|old]], [[old.md]]", "[[new one]], [[new one#a|old]], [[new one.md]]"),
        ("[a](/memories/old.md) [b](<old>)", "[a](/memories/in/new%20one.md) [b](<in/new%20one>)"),
        ("[ref]: old.md", "[ref]: in/new%20one.md"),
        ("`[a](old.md)` [b](older.md) [c](https://x.example/old.md) [[Named]]\n```\n[[old]]\n```", None),
    ],
)
def test_links_follow_a_page(before, after):
    old, new = "/memories/old.md", "/memories/in/new one.md"
    pages = PageSet({old: "---\nname: Named\n---\n", "/memories/older.md": ""})
    move = Move(old, new, pages, pages.after_move(old, new))
    assert move.relinked(before, "/memories/MEMORY.md") == (after or before)


LINKED = {
    "/memories/MEMORY.md": "- [A](a.md)\n",
    "/memories/b.md": "[[a]]",
    "/memories/a.md": "See [B](b.md)",
}


@pytest.mark.parametrize("accepted", [True, False])
def test_a_rename_offers_to_update_links_and_is_undone_whole(
    tool, client, reviewer_staff, reviewer, accepted
):
    page = [tool.create(path, text) for path, text in LINKED.items()][-1]
    client.force_login(reviewer_staff)
    url = reverse("page_edit", args=[page.pk])
    assert "2 pages link here: MEMORY.md, b.md" in client.get(url).text
    form = {"path": "/memories/in/c.md", "text": page.text} | ({"update_links": "on"} if accepted else {})
    assert ("Links updated on 2 other pages" in client.post(url, form, follow=True).text) is accepted
    texts = ["- [A](in/c.md)\n", "[[c]]", "See [B](../b.md)"] if accepted else LINKED.values()
    assert tool.active() == dict(zip([*list(LINKED)[:2], form["path"]], texts, strict=True))
    undo_operation(reviewer, [Memory.objects.get(path=form["path"]).transitions.first().operation])
    assert tool.active() == LINKED


def test_an_agent_is_told_which_links_its_rename_breaks(tool):
    for path, text in LINKED.items():
        tool.create(path, text)
    reply = tool.do("rename", old_path="/memories/a.md", new_path="/memories/in/a.md")
    assert reply.endswith("Update them with str_replace: /memories/MEMORY.md")
