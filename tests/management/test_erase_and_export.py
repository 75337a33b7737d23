import json

import pytest
from django.core.management import CommandError, call_command

from memadmin.models import Owner
from memadmin.privacy import requests
from memadmin.privacy.export import export_owner
from tests.fixtures.memories import remember
from tests.fixtures.privacy import files_holding


def test_erase_prints_a_completed_receipt(transactional_db, host, capsys):
    remember(host, "Codeword zqxmarkqz")
    call_command("erase", "--owner", "ana", "--yes", "--json")
    receipt = json.loads(capsys.readouterr().out)
    assert (receipt["status"], receipt["counts"]["memories"]) == ("completed", 1)
    assert not files_holding("zqxmarkqz")


def test_erase_refuses_without_consent_for_a_typo_and_under_a_hold(host, admin):
    remember(host, "Likes tea")
    requests.hold_request(admin, requests.log_request(admin, "ana").pk, "identity")
    for cause, *options in (
        ("--yes", "ana"),
        ("no owner", "an", "--yes"),
        ("empty", "", "--yes"),
        ("held", "ana", "--yes"),
    ):
        with pytest.raises(CommandError, match=cause):
            call_command("erase", "--owner", *options)
    assert Owner.objects.get().active_count == 1


def test_export_writes_a_private_file_or_a_folder_and_overwrites_neither(host, tmp_path):
    remember(host, "Lisbon\r\n", path="/memories/trip.md")
    file, folder = tmp_path / "ana.json", tmp_path / "ana"
    call_command("export", "--owner", "ana", "--to", file)
    call_command("export", "--owner", "ana", "--to", folder, "--format", "folder")
    assert json.loads(file.read_bytes()) == export_owner(host, "ana")
    assert file.stat().st_mode & 0o777 == 0o600
    assert (folder / "trip.md").read_bytes() == b"Lisbon\r\n"
    with pytest.raises(CommandError, match="already exists"):
        call_command("export", "--owner", "ana", "--to", file)
