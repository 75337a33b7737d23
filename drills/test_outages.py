"""Under writers and reviewers the database goes away, fills up or is locked: a clear 503, then recovery."""

import os
import time
from contextlib import ExitStack, closing, contextmanager

import pytest

from drills.crowd import UNLIMITED, Crowd
from drills.equipment import cluster_in, filled, open_folder, small_disk
from drills.processes import family_of
from tests.fixtures.processes import Installation, wait_for
from tests.operations.test_outages import locked

IMPATIENT = {"MEMADMIN_DATABASE_TIMEOUT": "5"}


def come_through(installation, seed, outages, cause):
    """`outages` are context managers, each of which breaks something and mends it. Returns the figures."""
    server = installation.serve("--workers", 2, **UNLIMITED, **IMPATIENT)
    crowd, slowest = Crowd(installation, server, seed), 0
    processes = family_of(server)

    def told():
        return sum(count for (_, detail), count in crowd.outages.copy().items() if cause in detail)

    with crowd.at_work():
        crowd.wait_for_writes(50)
        for outage in outages:
            enough = told() + 20
            with outage:
                wait_for(lambda enough=enough: told() >= enough, 240)
                assert server.client().get("/healthz").status_code == 200
            mended = time.monotonic()
            crowd.wait_for_writes(1)
            slowest = max(slowest, time.monotonic() - mended)
            crowd.wait_for_writes(100)
    assert family_of(server) == processes
    assert {code for code, _ in crowd.outages} == {"unavailable"}
    causes = {detail.partition(".")[0]: count for (_, detail), count in crowd.outages.items()}
    return f"{len(outages)} outages; writing again within {slowest:.1f} s; {crowd.check_the_aftermath()}; {causes}"


@contextmanager
def stopped(cluster, mode):
    cluster.stop(mode)
    yield
    cluster.start()


@pytest.mark.postgresql_only
def test_postgresql_restarted(seed, scaled, report):
    """In turn in good order, and as if it had crashed."""
    with (
        open_folder() as folder,
        cluster_in(folder) as cluster,
        closing(Installation(folder / "installation", cluster.url)) as installation,
    ):
        outages = [stopped(cluster, mode) for mode in ("fast", "immediate") * scaled(3)]
        report(come_through(installation, seed, outages, "cannot be reached"))


def test_disk_full(tmp_path, seed, scaled, report):
    """The disk holds the database and the erasure ledger."""
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(128))
        cluster = stack.enter_context(cluster_in(disk)) if os.environ.get("DATABASE_URL") else None
        installation = stack.enter_context(
            closing(Installation(tmp_path / "installation", cluster and cluster.url))
        )
        installation.env["MEMADMIN_DATA_DIR"] = str(disk / "data")
        report(come_through(installation, seed, [filled(disk) for _ in range(scaled(3))], "disk is full"))


def test_locked(installation, seed, scaled, report):
    """Another program holds SQLite's write lock, or on PostgreSQL a lock on the table of memories."""
    report(come_through(installation, seed, [locked(installation) for _ in range(scaled(2))], "locked"))
