"""`kill -9` under writers and reviewers: nothing that was acknowledged is lost, and the guarantees hold."""

import os
import random
import signal
from contextlib import suppress

from drills.crowd import UNLIMITED, Crowd
from drills.processes import family_of


def kill(server):
    """Workers first: one that outlives its parent stops in good order, which is not the point."""
    for pid in reversed(family_of(server)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert server.process.wait(60) == -signal.SIGKILL


def test_killed_twenty_times(installation, seed, scaled, report):
    chance, kills = random.Random(seed), scaled(20)
    crowd = Crowd(installation, installation.serve(**UNLIMITED), seed)
    for _ in range(kills):
        with crowd.at_work():
            crowd.wait_for_writes(chance.randrange(40, 160))
            kill(crowd.server)
        crowd.server = installation.serve(**UNLIMITED)
    assert crowd.server.client().get("/readyz").status_code == 200
    report(f"{kills} kills; {crowd.check_the_aftermath()}")
