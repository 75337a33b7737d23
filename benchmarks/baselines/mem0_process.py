"""Starts and drives the mem0 baseline."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.installation import Server, ensure_environment

HERE = Path(__file__).parent
# Takes the call's name, an owner and a text, and returns the milliseconds that mem0 took.
Mem0 = Callable[[str, str, str], float]


@contextmanager
def running(environment: Path, database_url: str, model: str) -> Iterator[tuple[Mem0, Server]]:
    """One mem0, as a call in its own process and as a server."""
    command = [
        ensure_environment(environment, HERE / "requirements.txt"),
        HERE / "mem0_worker.py",
        database_url,
        model,
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:

        def read_number() -> float:
            answer = worker.stdout.readline()
            if not answer:
                raise SystemExit(
                    "The mem0 baseline stopped. Does this PostgreSQL have the pgvector extension?"
                )
            return float(answer)

        def call(name: str, owner: str, text: str) -> float:
            print(json.dumps([name, owner, text]), file=worker.stdin, flush=True)
            return read_number()

        yield call, Server(int(read_number()), worker.pid, {"key": ""})
