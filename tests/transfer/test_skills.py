import io
import json
import shutil
import zipfile

import pytest
import yaml
from django.core.management import CommandError, call_command

from memadmin.core.errors import Conflict, Invalid, TooLarge
from memadmin.models import Agent, Proposal
from memadmin.rules.decide import reject_proposal
from memadmin.transfer import skills
from memadmin.transfer.skills import export_skills, import_skills, plan_import, read_skills
from tests.fixtures.review import adopt, seen_of, start_procedure

pytestmark = pytest.mark.django_db
PLAIN = "---\nname: refunds\ndescription: Use it for a café’s refund.\n---\n\n# Refunds\n\n1. Pay.\n"
STORED = "description: Use it for a café’s refund.\n\n# Refunds\n\n1. Pay.\n"
FULL = """\
---
name: pdf
description: 'Use when: a form is #1'
license: Proprietary. LICENSE.txt has complete terms
metadata:
  name: other
  version: "1.0"
allowed-tools: Bash(git:*) Read
---

    indented first line

---
name: not front matter
---
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def run(*arguments):
    out = io.StringIO()
    call_command("procedures", *map(str, arguments), "--json", stdout=out)
    return json.loads(out.getvalue())


def states(admin, folder):
    return [step.state for step in import_skills(admin, "support", read_skills(folder)).steps]


def test_folders_come_back_byte_for_byte_and_importing_that_changes_nothing(admin, tmp_path):
    files = {"refunds/SKILL.md": PLAIN, "pdf/SKILL.md": FULL}
    source = write(tmp_path / "in", files)
    assert (run("import", "support", source, "--dry-run")["proposed"], Agent.objects.count()) == (2, 0)
    assert run("import", "support", source)["proposed"] == 2
    assert states(admin, source) == ["waiting", "waiting"]
    for proposal in Proposal.objects.all():
        adopt(admin, proposal)
    run("export", "support", tmp_path / "out")
    assert {name: (tmp_path / "out" / name).read_text() for name in files} == files
    assert states(admin, tmp_path / "out") == ["unchanged", "unchanged"]


@pytest.mark.parametrize(
    "description", ["yes", "a: b #c", "- 'x' \"y\"", "> 1", "日本語 😀", "long " * 200 + "end", "a\x7fb"]
)
def test_any_description_exports_as_valid_yaml_and_comes_back(admin, tmp_path, description):
    start_procedure("123", description)
    files = export_skills(admin, "support")
    assert yaml.safe_load(files["123/SKILL.md"].split(b"---\n")[1]) == {
        "name": "123",
        "description": description,
    }
    assert states(admin, write(tmp_path, files)) == ["unchanged"]


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        f"\n\n{PLAIN}\n\n",
        PLAIN.replace("description: Use it", "description: >-\n  Use it\n "),
        PLAIN.replace("name: refunds\n", ""),
        PLAIN.replace("name: refunds", 'name: "Refunds"'),
        PLAIN.replace("name: refunds", "name: 退款"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, saved):
    [skill] = read_skills(write(tmp_path, {"refunds/skill.md": saved}))
    assert (skill.name, skill.text) == ("refunds", STORED)


def test_bundled_files_and_secrets_are_left_out_and_named(admin, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("all/refunds/SKILL.md", f"{PLAIN}2. Use 4111 1111 1111 1111.\n")
        for name in ("all/refunds/scripts/pay.py", "all/refunds/LICENSE", "all/README.md"):
            zipped.writestr(name, "x")
    import_skills(admin, "support", read_skills(lambda: io.BytesIO(archive.getvalue())))
    proposal = Proposal.objects.get()
    assert "4111" not in proposal.new
    assert "Redacted" in proposal.reason
    assert proposal.reason.endswith("Left out: LICENSE, scripts/pay.py.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Only a body\n", "no front matter"),
        ("---\nname: b\n---\nBody\n", "'description' is empty"),
        ("---\nname: b\ndescription: When.\n---\n", "'body' is empty"),
        (f"---\nname: b\ndescription: {'x' * 1025}\n---\nBody", "limit is 1,024"),
        ("---\nname: b\ndescription: When.\nstray words\n- \n---\nBody\x00", "NUL|not a text"),
        (PLAIN + "x" * 200_001, "too long"),
        (f"{PLAIN}2. Tell.", "same name"),
    ],
    ids=range(7),
)
def test_one_that_cannot_be_read_is_named_and_the_others_go_in(tmp_path, content, cause):
    with pytest.raises(CommandError, match=f"b/SKILL.md: .*({cause})"):
        run("import", "support", write(tmp_path, {"a/SKILL.md": PLAIN, "b/SKILL.md": content}))
    assert Proposal.objects.get().new == STORED


def test_a_linked_folder_is_reported_and_not_followed(tmp_path):
    write(tmp_path, {"skills/a/SKILL.md": PLAIN, "elsewhere/SKILL.md": FULL})
    (tmp_path / "skills/b").symlink_to(tmp_path / "elsewhere")
    assert "symbolic link" in read_skills(tmp_path / "skills")[1].problem


@pytest.mark.parametrize("zipped", [False, True])
def test_a_whole_project_gives_each_of_its_own_skills_once(tmp_path, zipped):
    manual = "---\nname: acme:ship.v2\ndescription: To ship.\ndisable-model-invocation: true\n---\nShip."
    files = {
        ".agents/skills/refunds/SKILL.md": PLAIN,
        ".claude/skills/ship/SKILL.md": manual,
        ".github/skills/refunds/SKILL.md": PLAIN,
        ".venv/lib/pdf/SKILL.md": FULL,
        "node_modules/pdf/SKILL.md": FULL,
        "AGENTS.md": "Be brief.",
    }
    project = write(tmp_path / "project", files)
    (project / ".claude/skills/refunds").symlink_to(project / ".agents/skills/refunds")
    (project / "CLAUDE.md").symlink_to(project / "AGENTS.md")
    if zipped:
        shutil.make_archive(project, "zip", tmp_path, "project")
    found = read_skills(project.with_suffix(".zip") if zipped else project)
    assert [(skill.name, skill.problem) for skill in found] == [("refunds", ""), ("acme-ship-v2", "")]
    assert "for a person to start" in found[1].notes[1]


def test_too_many_or_none_are_refused(tmp_path, monkeypatch):
    with pytest.raises(Invalid, match="no SKILL"):
        read_skills(write(tmp_path, {"README.md": "x"}))
    monkeypatch.setattr(skills, "MOST_SKILLS", 1)
    with pytest.raises(TooLarge):
        read_skills(write(tmp_path, {"a/SKILL.md": PLAIN, "b/SKILL.md": FULL}))


def test_a_changed_file_is_an_edit_that_is_not_proposed_again_once_rejected(admin, tmp_path):
    start_procedure("refunds")
    folder = write(tmp_path, {"SKILL.md": PLAIN})
    assert states(admin, folder) == ["changed"]
    edit = Proposal.objects.get(status="pending")
    reject_proposal(admin, edit.pk, seen=seen_of(edit))
    assert states(admin, folder) == ["rejected"]


def test_a_preview_that_no_longer_holds_proposes_nothing(admin, tmp_path):
    found = read_skills(write(tmp_path, {"SKILL.md": PLAIN}))
    seen = plan_import(admin, "support", found).stamp
    start_procedure("refunds")
    with pytest.raises(Conflict):
        import_skills(admin, "support", found, seen=seen)
    assert not Proposal.objects.filter(status="pending").exists()


def test_an_export_overwrites_other_text_only_when_told_to(tmp_path):
    start_procedure("refunds")
    file = write(tmp_path, {"refunds/SKILL.md": "Mine"}) / "refunds/SKILL.md"
    with pytest.raises(CommandError, match="--force"):
        run("export", "support", tmp_path)
    assert file.read_text() == "Mine"
    run("export", "support", tmp_path, "--force")
    assert "1. Check." in file.read_text()
