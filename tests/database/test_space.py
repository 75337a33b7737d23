import errno

import pytest
from django.db import connection

from memadmin.database import space


def failing_with(code):
    def fail(**_):
        raise OSError(code, "no")

    return fail


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
def test_readyz_says_503_while_the_disk_is_full(db, client, monkeypatch, code):
    client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(space, "TemporaryFile", failing_with(code))
        reply = client.get("/readyz")
        assert (reply.status_code, "disk is full" in reply.json()["detail"]) == (503, True)
        assert client.get("/healthz").status_code == 200
    assert client.get("/readyz").status_code == 200


def test_a_folder_that_is_not_there_yet_is_not_a_full_disk(db, client, settings, tmp_path):
    settings.LEDGER_DIR = tmp_path / "none"
    assert client.get("/readyz").status_code == 200


@pytest.mark.postgresql_only
def test_the_probe_reaches_the_disk_of_postgresql_and_a_limit_on_such_files_is_no_outage(db):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL temp_file_limit = 0")
    errors = []

    def note(execute, *arguments):
        try:
            return execute(*arguments)
        except Exception as error:
            errors.append(str(error))
            raise

    with connection.execute_wrapper(note):
        space.require_room_in_database()
    assert ["temp_file_limit" in error for error in errors] == [True]
