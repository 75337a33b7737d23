"""Imports a file through the real command, with this checkout and with the first release, and compares them.

    python -m benchmarks.imports [--rows 100000] [--shape mixed thin] [--format csv] [--postgresql URL]

With --postgresql, each run makes and drops a database of its own on that server. It needs Linux and git.
"""

import argparse
import csv
import io
import json
import os
import random
import secrets
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from platformdirs import user_cache_path

from benchmarks.installation import ROOT, ensure_environment
from benchmarks.timing import faster, heading

RELEASE = "225c1c2"
# How many owners a number of rows is spread over.
SHAPES = {
    "mixed": lambda rows: max(1, rows // 100),
    "one": lambda rows: 1,
    "thin": lambda rows: max(1, rows // 10),
}
VERBS = ("Prefers", "Ordered", "Returned", "Asked about", "Complained about", "Collects")
THINGS = ("oak shelves", "linen curtains", "a reading lamp", "garden chairs", "wool blankets", "a desk")
PLACES = ("the hall", "her studio", "the holiday flat", "his office", "the nursery")


def facts(count: int, owners: int) -> Iterator[dict[str, str]]:
    dice = random.Random(6)
    for number in range(count):
        words = f"{dice.choice(VERBS)} {dice.choice(THINGS)} for {dice.choice(PLACES)}, order {number}"
        day = f"2025-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}T09:30:00Z"
        yield {"owner": f"customer-{number % owners}", "text": words, "observed_at": day}


def write_file(path: Path, file_format: str, rows: Iterator[dict[str, str]]) -> None:
    with path.open("w", newline="") as file:
        if file_format == "csv":
            writer = csv.DictWriter(file, ["owner", "text", "observed_at"])
            writer.writeheader()
            writer.writerows(rows)
            return
        file.write('{"results": [')
        for number, row in enumerate(rows):
            item = {"id": f"m-{number}", "memory": row["text"], "user_id": row["owner"]}
            file.write(("," if number else "") + json.dumps(item | {"created_at": row["observed_at"]}))
        file.write("]}")


@contextmanager
def empty_database(server: str | None) -> Iterator[dict[str, str]]:
    if server is None:
        yield {}
        return
    name = f"import_benchmark_{secrets.token_hex(4)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield {"DATABASE_URL": urlsplit(server)._replace(path=f"/{name}").geturl()}
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@dataclass(frozen=True)
class Measured:
    seconds: float
    mebibytes: float
    counts: dict[str, int]


def memory_of(pid: int) -> float:
    """Of a process and its children, in MiB. A page that they share counts once."""
    with suppress(OSError, IndexError):  # It has just ended.
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(own) / 1024 + sum(memory_of(int(child)) for child in children)
    return 0


def measure(python: Path, source: Path, path: Path, server: str | None, flags: Sequence[str]) -> Measured:
    with tempfile.TemporaryDirectory() as folder, empty_database(server) as database:
        own = ("DATABASE_URL", "DJANGO_", "MEMADMIN_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(own)} | database
        env |= {"MEMADMIN_DATA_DIR": f"{folder}/data", "MEMADMIN_LEDGER_DIR": f"{folder}/ledger"}
        env |= {"PYTHONPATH": str(source)}
        manage, report = [python, source / "manage.py"], Path(folder, "report")
        subprocess.run([*manage, "migrate"], env=env, check=True, stdout=subprocess.DEVNULL)
        started, peak = time.monotonic(), 0.0
        with report.open("w") as output:
            process = subprocess.Popen([*manage, "import", path, "--json", *flags], env=env, stdout=output)
            while process.poll() is None:
                peak = max(peak, memory_of(process.pid))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
        if process.returncode:
            raise SystemExit(f"The import failed in {source}.")
        return Measured(time.monotonic() - started, peak, json.loads(report.read_text())["counts"])


def report(
    server: str | None,
    count: int = 100_000,
    shapes: Sequence[str] = ("mixed", "thin"),
    file_format: str = "csv",
    *,
    trust: bool = False,
) -> None:
    heading(f"{'PostgreSQL' if server else 'SQLite'}: importing {count:,} rows", "Ours, s", f"{RELEASE}, s")
    with tempfile.TemporaryDirectory() as folder:
        release, path = Path(folder, "release"), Path(folder, "rows")
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
        # A checkout has its bytecode already.
        subprocess.run([sys.executable, "-m", "compileall", "-q", release / "memadmin"], check=True)
        its_python = ensure_environment(
            user_cache_path("memadmin") / "bench" / RELEASE, release / "requirements.txt"
        )
        sides = (Path(sys.executable), ROOT), (its_python, release)
        for shape in shapes:
            owners = SHAPES[shape](count)
            write_file(path, file_format, facts(count, owners))
            ours, old = (measure(*side, path, server, ["--trust"] * trust) for side in sides)
            if ours.counts != old.counts or ours.counts["stored" if trust else "claimed"] != count:
                raise SystemExit("An import did not add every row.")
            peaks = f"at most {ours.mebibytes:.0f} and {old.mebibytes:.0f} MiB"
            faster(f"{count // owners:,} rows an owner, {peaks}", (ours.seconds, old.seconds), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000])
    parser.add_argument(
        "--shape",
        choices=SHAPES,
        nargs="+",
        default=["mixed", "thin"],
        help="100 rows an owner, one owner, or 10 each",
    )
    parser.add_argument("--format", choices=["csv", "mem0"], default="csv")
    parser.add_argument("--trust", action="store_true")
    parser.add_argument("--postgresql", metavar="URL")
    choices = parser.parse_args()
    for count in choices.rows:
        report(choices.postgresql, count, choices.shape, choices.format, trust=choices.trust)


if __name__ == "__main__":
    main()
