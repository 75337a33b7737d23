import os
import re
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.transfer.upload_jobs import BYTES_AT_ONCE
from tests.fixtures.processes import submit, wait_for
from tests.fixtures.sign_in import PASSWORD

ROWS = 320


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


@pytest.mark.sqlite_only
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


def field(page, name):
    return re.search(rf'name="{name}" value="([^"]+)"', page.text)[1]


def post(browser, page, url, files=None, **fields):
    """Returns where it leads."""
    data = {"csrfmiddlewaretoken": field(page, "csrfmiddlewaretoken"), **fields}
    return browser.post(url, data=data, files=files).headers["Location"]


def wait_until_shown(browser, job, pattern):
    def is_shown():
        time.sleep(0.2)  # The scheduler has the lower priority, so eager asking would starve it.
        return re.search(pattern, browser.get(f"{job}progress/").text, re.S)

    wait_for(is_shown, 600)


def wait_until_under_way(browser, job, stage):
    wait_until_shown(browser, job, rf"{stage}<.*>[1-9]\d* of ")


def result(browser, job):
    wait_until_shown(browser, job, "data-poll-done")
    return browser.get(job)


def test_an_import_survives_a_kill(installation):
    server = installation.serve(MEMADMIN_SCHEDULER="off")
    browser, link = server.client(), re.search(r"http\S+token=\S+", server.output)[0]
    submit(browser, link, email="ada@example.com", password1=PASSWORD, password2=PASSWORD)
    # Blank lines make the file large.
    rows = (f"owner-{n},Keeps {n} hives of bees\n" for n in range(ROWS))
    upload = {"file": ("bees.csv", "owner,text\n" + "".join(rows) + "\n" * BYTES_AT_ONCE)}
    preview = result(browser, post(browser, browser.get("/imports/"), "/imports/preview/", upload))
    job = post(
        browser, preview, "/imports/run/", ticket=field(preview, "ticket"), seen=field(preview, "seen")
    )
    wait_until_under_way(browser, job, "Importing")

    os.kill(scheduler_of(server), signal.SIGKILL)
    server.process.kill()
    server = installation.serve()

    browser.base_url = server.url
    report = result(browser, job).text
    assert "Imported 320 memories" in report
    assert "Already known" not in report
    assert "differs from the preview" not in report


@pytest.mark.sqlite_only
def test_it_has_ended_when_the_server_has(embedded):
    server = embedded.serve()
    pid = wait_for(lambda: scheduler_of(server))
    wait_for(lambda: last_success(embedded))
    assert server.stop() == 0
    assert not is_alive(pid)
    assert "died" not in server.log
