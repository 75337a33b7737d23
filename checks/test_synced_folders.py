"""Real memory folders go up through sync and come down into another folder unchanged."""

import os
import shutil
from pathlib import Path

import pytest

from tests.fixtures.folders import LocalFolder, client_in_process

FOLDERS = sorted((Path(os.environ["CHECK_DATA"]) / "memory-folders").iterdir())


@pytest.mark.parametrize("original", FOLDERS, ids=lambda folder: folder.name)
def test_a_real_folder_syncs_byte_for_byte(db, tmp_path, original):
    here, there = (
        LocalFolder(tmp_path / name, client_in_process(), trust=True) for name in ("here", "there")
    )
    shutil.copytree(original, here.path)
    files = here.files()
    assert here.sync() == dict.fromkeys(files, "sent")
    assert there.sync() == dict.fromkeys(files, "fetched")
    assert here.files() == there.files() == files
    assert here.sync() == there.sync() == {}
