"""Two agents with no part in a drill's heavy work: one recalls, and one writes. They have a process of their own."""

import json
import math
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

RECALL_EVERY, WRITE_EVERY = 0.04, 0.2
READER, WRITER = "bystander", "neighbour"


class Calls:
    """The replies to one of them, in milliseconds."""

    def __init__(self):
        self.times, self.statuses = [], []

    def percentile(self, share):
        return self.times[math.ceil(share / 100 * len(self.times)) - 1]


@contextmanager
def watching(server, key):
    """Yields the recalls and the writes, which are filled in when the block ends."""
    recalls, writes = Calls(), Calls()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__, str(server.port), key], **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        yield recalls, writes
        for calls, replies in zip((recalls, writes), json.loads(process.communicate()[0]), strict=True):
            vars(calls).update(replies)


def _recall():
    return "/api/v1/recall", {"owner": READER, "query": "What did they say about the morning delivery?"}


def _write():
    body = {"owner": WRITER, "text": f"Ordered {uuid.uuid4().hex[:8]}", "source": {"type": "system"}}
    return "/api/v1/memories", body | {"kind": "episodic"}


def _call(port, key, path, body):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    connection.request("POST", path, json.dumps(body), headers)
    with connection.getresponse() as reply:
        content = reply.read()
    connection.close()
    assert "query" not in body or reply.status != 200 or b"delivery" in content, "The recall found nothing."
    return reply.status


def _keep_calling(port, key, request, every, stop):
    """A slow reply also counts for each call that it held up, or a long stall would hide as one among thousands."""
    statuses, times = [], []
    while not (statuses and stop.is_set()):
        began = time.monotonic()
        statuses.append(_call(port, key, *request()))
        seconds = time.monotonic() - began
        times += [1000 * (seconds - held_up * every) for held_up in range(int(seconds / every) + 1)]
        stop.wait(every - seconds % every)
    return {"statuses": statuses, "times": sorted(times)}


def _main(port, key):
    for request in (_recall, _write) * 20:
        _call(port, key, *request())
    print("ready", flush=True)
    stop = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        agents = [
            pool.submit(_keep_calling, port, key, request, every, stop)
            for request, every in ((_recall, RECALL_EVERY), (_write, WRITE_EVERY))
        ]
        sys.stdin.read()
        stop.set()
    print(json.dumps([agent.result() for agent in agents]))


if __name__ == "__main__":
    _main(int(sys.argv[1]), sys.argv[2])
