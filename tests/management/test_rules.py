import json

import pytest
from django.core.management import CommandError, call_command

from memadmin.models import PlaybookVersion

pytestmark = pytest.mark.django_db


def test_a_file_becomes_a_version_once(tmp_path, capsys):
    file = tmp_path / "CLAUDE.md"
    file.write_bytes(b"\xef\xbb\xbf- Be brief.\r\n- Use ghp_" + b"a1B2c3D4e5F6" * 3 + b"\r\n")
    call_command("rules", "import", "support", str(file))
    assert capsys.readouterr() == (
        "The shared playbook of support is now version 1.\n",
        "Redacted: credential.\n",
    )
    call_command("rules", "import", "support", str(file), "--json")
    assert json.loads(capsys.readouterr().out)["changed"] is False
    assert PlaybookVersion.objects.get().text == "- Be brief.\n- Use [redacted credential]\n"


def test_a_playbook_over_budget_is_loaded_with_a_warning(tmp_path, capsys):
    (tmp_path / "long.md").write_text("- A rule.\n" * 221)
    call_command("rules", "import", "support", str(tmp_path / "long.md"))
    assert "200 of its 221 lines" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        (b"", "empty"),
        (b"\xff\xfe", "not UTF-8"),
        (b"a\x00", "NUL"),
        (b"a" * 2**21, "limit"),
    ],
    ids=["missing", "empty", "utf-16", "binary", "huge"],
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "rules.md").write_bytes(content)
    with pytest.raises(CommandError, match=cause):
        call_command("rules", "import", "support", str(tmp_path / "rules.md"))
    assert not PlaybookVersion.objects.exists()
