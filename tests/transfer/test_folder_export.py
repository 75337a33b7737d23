import pytest

from memadmin.core.errors import Forbidden, Invalid
from memadmin.models import AuditEvent
from memadmin.transfer.folder_export import FolderExport, export_folder


def files_in(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


def test_the_active_pages_are_written_byte_for_byte_and_privately(tool, web_tool, admin, tmp_path):
    owner = tool.create("/memories/MEMORY.md", "\ufeffa\r\nb").owner
    tool.create("/memories/队/empty.md", "")
    tool.create("/memories/gone.md", "gone")
    tool.do("delete", path="/memories/gone.md")
    tool.but(owner="bo").create("/memories/other.md", "other")
    web_tool.create("/memories/draft.md", "draft")
    folder = tmp_path / "new" / "out"
    assert export_folder(admin, owner, folder) == FolderExport(pages=2, bytes=7)
    assert files_in(folder) == {"MEMORY.md": b"\xef\xbb\xbfa\r\nb", "队/empty.md": b""}
    assert not any(entry.stat().st_mode & 0o077 for entry in folder.rglob("*"))
    assert AuditEvent.objects.get(action="owner.export").detail == {"format": "folder", "pages": 2}


def test_nothing_is_overwritten(tool, admin, tmp_path):
    owner = tool.create("/memories/a.md", "theirs").owner
    (tmp_path / "a.md").write_text("mine")
    for place in (tmp_path, tmp_path / "a.md"):
        with pytest.raises(Invalid, match="not an empty folder"):
            export_folder(admin, owner, place)
    assert files_in(tmp_path) == {"a.md": b"mine"}


def test_a_name_that_the_disk_cannot_hold_leaves_nothing_behind(tool, admin, tmp_path):
    owner = tool.create("/memories/a/a.md", "first").owner
    tool.create("/memories/" + "n" * 300, "second")
    with pytest.raises(Invalid, match="Nothing was exported"):
        export_folder(admin, owner, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_an_auditor_cannot_export(tool, auditor, tmp_path):
    with pytest.raises(Forbidden):
        export_folder(auditor, tool.create("/memories/a.md", "text").owner, tmp_path)
