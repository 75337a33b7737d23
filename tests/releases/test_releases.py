"""What each release stored still opens whole: its database, its backup, its ledger and its exports."""

import json
import zipfile
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

from memadmin.access.actors import system_actor
from memadmin.privacy.export import export_owner

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/data.zip"))

UPDATE_TERMS = """
from memadmin.access.actors import system_actor
from memadmin.models import Passage
from memadmin.review.global_search import matching_ids
from memadmin.store.derived.update_terms import update_terms

unversioned = Passage.objects.filter(terms_version=None).count()
assert update_terms(system_actor()) >= unversioned
assert not Passage.objects.filter(terms_version=None).exists()
fact = Passage.objects.filter(memory__path="").first().memory
assert fact.pk in matching_ids(fact.text, 500)[0]
"""


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def exports(release, tmp_path):
    zipfile.ZipFile(release / "exports.zip").extractall(tmp_path)
    return {file: json.loads(file.read_text()) for file in sorted(tmp_path.glob("exports/*"))}


def as_known_then(today, then):
    """Today's value without the fields that were added since."""
    if isinstance(then, dict):
        return {name: as_known_then(today[name], value) for name, value in then.items()}
    if isinstance(then, list):
        return [as_known_then(*pair) for pair in zip(today, then, strict=True)]
    return today


def assert_whole(installation, exports):
    for file, then in exports.items():
        target = installation.folder / file.name
        installation.output("export", "--owner", then["owner"]["external_id"], "--to", target)
        assert as_known_then(json.loads(target.read_text()), then) | {"version": then["version"]} == then
    installation.output("ledger", "verify")
    installation.output("audit", "verify")
    installation.output("shell", "-c", UPDATE_TERMS)


def test_there_is_a_release_to_open():
    assert RELEASES


@pytest.mark.sqlite_only
@pytest.mark.unmigrated
def test_its_database_opens(embedded, release, exports):
    zipfile.ZipFile(release / "data.zip").extractall(embedded.data_dir)
    assert_whole(embedded, exports)


@pytest.mark.unmigrated
def test_its_backup_restores(installation, release, exports):
    kept = zipfile.ZipFile(release / "data.zip")
    kept.extractall(installation.data_dir, [name for name in kept.namelist() if "sqlite3" not in name])
    installation.output("restore", release / "backup.zip", "--yes")
    assert_whole(installation, exports)


def test_its_exports_restore(transactional_db, exports):
    for file, then in exports.items():
        call_command("import", file, "--restore", stdout=StringIO())
        today = export_owner(system_actor(), then["owner"]["external_id"])
        assert as_known_then(today, then) | {"version": then["version"]} == then
