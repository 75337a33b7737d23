"""What Linux knows about a server that a drill started."""

import re
from contextlib import suppress
from pathlib import Path


def family_of(server):
    """The process ids of the server, and then of its workers."""
    family = [server.process.pid]
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{family[0]}\n" in status.read_text():
                family.append(int(status.parent.name))
    return family


def peak_mib(server):
    """The most memory that any one of its processes has held."""
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in family_of(server))
    return max(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) for status in statuses) // 1024


def cpu_seconds(server):
    """Unlike the time on the clock, this does not depend on what else the machine is doing."""
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in family_of(server))
    return sum(int(each[11]) + int(each[12]) for each in fields) / 100
