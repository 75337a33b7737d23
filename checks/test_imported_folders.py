"""Real memory folders import unchanged, and show the figures that the data's README gives."""

import os
import re
from pathlib import Path

import pytest

from memadmin.access.actors import system_actor
from memadmin.models import Owner
from memadmin.transfer.importer import import_memories
from memadmin.transfer.records import Options

DATA = Path(os.environ["CHECK_DATA"])
FIGURES = re.findall(
    r"^\| (\S+)/(\S+) \| \w+ \| (\d+) \| (\d+) of (\d+) \|", (DATA / "README.md").read_text(), re.M
)


def test_every_folder_has_its_figures():
    assert len(FIGURES) == len(list((DATA / "memory-folders").iterdir())) > 0


@pytest.mark.parametrize("row", FIGURES, ids=lambda row: row[1])
def test_a_real_folder_imports_byte_for_byte(db, row):
    account, repository, *figures = row
    folder = DATA / "memory-folders" / f"{account}__{repository}"
    options = Options(owner=repository, trust=True)
    report = import_memories(system_actor(), folder, options)
    assert (report.left_out, report.redacted) == ([], {})
    owner = Owner.objects.get()
    assert [owner.page_count, owner.lines_loaded, owner.lines_total] == list(map(int, figures))
    for page in owner.memories.all():
        assert page.text.encode() == (folder / page.path.removeprefix("/memories/")).read_bytes()
    assert import_memories(system_actor(), folder, options).added == 0
