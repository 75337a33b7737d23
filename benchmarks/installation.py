"""One database with generated data, and a server on it."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def ensure_environment(folder: Path, requirements: Path) -> Path:
    """The Python of a baseline, whose requirements differ from ours."""
    python, ready = folder / "bin" / "python", folder / ".installed"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        ready.touch()
    return python


class Server:
    """Each call is timed from the first byte sent to the last byte read, over a connection that stays open."""

    def __init__(self, port: int, pid: int, facts: dict[str, Any]) -> None:
        self.port, self.pid, self.facts = port, pid, facts
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        self.last_body = b""

    def page(self, path: str, status: int = 200) -> float:
        return self._timed("GET", path, None, {"Cookie": self.facts["cookie"]}, status)

    def call(self, method: str, path: str, **body: object) -> float:
        headers = {"Authorization": f"Bearer {self.facts['key']}", "Content-Type": "application/json"}
        return self._timed(method, f"/api/v1{path}", json.dumps(body).encode() if body else None, headers)

    def expect(self, words: bytes) -> None:
        if words not in self.last_body:
            raise SystemExit(f"The reply that was timed lacks {words!r}: {self.last_body[:300]!r}")

    def worker_megabytes(self) -> float:
        """The resident size of the largest serving process."""
        listing = subprocess.check_output(["ps", "-A", "-o", "ppid=,rss="], text=True)
        return (
            max(int(rss) for parent, rss in map(str.split, listing.splitlines()) if int(parent) == self.pid)
            / 1024
        )

    def _timed(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        status: int = 200,
        retry: bool = True,
    ) -> float:
        started = time.perf_counter()
        try:
            self.connection.request(method, path, body, headers)
            response = self.connection.getresponse()
        except ConnectionError:
            if not retry:
                raise
            self.connection.close()  # The server drops a connection that has been idle.
            return self._timed(method, path, body, headers, status, retry=False)
        self.last_body = response.read()
        elapsed = (time.perf_counter() - started) * 1000
        if response.status // 100 != status // 100:
            raise SystemExit(f"{method} {path} gave {response.status}: {self.last_body[:300]!r}")
        return elapsed


@dataclass
class Installation:
    folder: Path
    database_url: str
    copies: int
    dataset: str = "benchmarks.dataset"

    def environment(self, **extra: str) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MEMADMIN_")}
        return inherited | {
            "DJANGO_SETTINGS_MODULE": "benchmarks.baselines.settings",
            "MEMADMIN_DATA_DIR": str(self.folder),
            "DATABASE_URL": self.database_url,
            # Counted on every request, but out of reach.
            "MEMADMIN_RATE_LIMIT": "1000000",
            "MEMADMIN_SCHEDULER": "off",
            **extra,
        }

    def fill(self) -> dict[str, Any]:
        command = [sys.executable, "-m", self.dataset, str(self.copies)]
        return json.loads(subprocess.check_output(command, env=self.environment(), cwd=ROOT).splitlines()[-1])

    @contextmanager
    def serving(self, **extra: str) -> Iterator[Server]:
        facts = self.fill()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "django", "serve", "--port", str(port)]
        with (
            (self.folder / "server.log").open("w") as log,
            subprocess.Popen(
                command, env=self.environment(**extra), cwd=ROOT, stdout=subprocess.PIPE, stderr=log
            ) as process,
        ):
            try:
                if not process.stdout.readline():
                    raise SystemExit(f"The server did not start. See {log.name}.")
                yield Server(port, process.pid, facts)
            finally:
                process.terminate()
