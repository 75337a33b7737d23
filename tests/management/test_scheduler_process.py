import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fixtures.processes import wait_for

pytestmark = pytest.mark.sqlite_only


def stat(pid):
    """The fields after the name: the state, the parent's id, and so on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def is_alive(pid):
    return stat(pid)[:1] not in ([], ["Z"])


def scheduler_of(server):
    """The child that runs at a lower priority."""
    for pid in (int(folder.name) for folder in Path("/proc").glob("[0-9]*")):
        fields = stat(pid)
        is_child = fields and fields[0] != "Z" and int(fields[1]) == server.process.pid
        if is_child and int(fields[16]) > os.nice(0):
            return pid
    return None


def last_success(installation):
    with closing(sqlite3.connect(installation.data_dir / "memadmin.sqlite3")) as database:
        return database.execute("SELECT max(succeeded_at) FROM memadmin_scheduledjob").fetchone()[0]


def test_it_is_started_again_if_it_dies_and_ends_with_a_killed_server(embedded):
    server = embedded.serve()
    first = wait_for(lambda: scheduler_of(server))
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: not is_alive(first))
    before, second = last_success(embedded), wait_for(lambda: scheduler_of(server))
    wait_for(lambda: last_success(embedded) != before)
    assert "The scheduler has died" in server.log

    server.process.kill()
    wait_for(lambda: not is_alive(second))


def test_it_has_ended_when_the_server_has(embedded):
    server = embedded.serve()
    pid = wait_for(lambda: scheduler_of(server))
    wait_for(lambda: last_success(embedded))
    assert server.stop() == 0
    assert not is_alive(pid)
    assert "died" not in server.log
