"""Imports 10,000 and 100,000 rows through the real command, and prints time and peak memory.

    python -m benchmarks.imports [--rows 10000 100000] [--shape mixed] [--format csv] [--postgresql URL]

With --postgresql, each run makes and drops a database of its own on that server.
"""

import argparse
import csv
import json
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

MANAGE = Path(__file__).parent.parent / "manage.py"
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


def measure(count: int, choices: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as folder, empty_database(choices.postgresql) as database:
        path, report = Path(folder, "rows"), Path(folder, "report")
        write_file(path, choices.format, facts(count, SHAPES[choices.shape](count)))
        inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        env = (
            inherited
            | database
            | {"MEMADMIN_DATA_DIR": f"{folder}/data", "MEMADMIN_LEDGER_DIR": f"{folder}/ledger"}
        )
        subprocess.run([sys.executable, MANAGE, "migrate"], env=env, check=True, stdout=subprocess.DEVNULL)
        command = [sys.executable, MANAGE, "import", path, "--json", *(["--trust"] * choices.trust)]
        started = time.monotonic()
        with report.open("w") as output:
            _, status, usage = os.wait4(subprocess.Popen(command, env=env, stdout=output).pid, 0)
        elapsed = time.monotonic() - started
        if (
            status
            or json.loads(report.read_text())["counts"]["stored" if choices.trust else "claimed"] != count
        ):
            raise SystemExit("The import did not add every row.")
    peak = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return f"{count:>9,} {elapsed:>9.1f} {usage.ru_utime + usage.ru_stime:>7.1f} {peak:>8.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument(
        "--shape", choices=SHAPES, default="mixed", help="100 rows an owner, one owner, or 10 each"
    )
    parser.add_argument("--format", choices=["csv", "mem0"], default="csv")
    parser.add_argument("--trust", action="store_true")
    parser.add_argument("--postgresql", metavar="URL")
    choices = parser.parse_args()
    print("     rows elapsed s   CPU s peak MiB   (CPU and memory are the command's, not a server's)")
    for count in choices.rows:
        print(measure(count, choices), flush=True)


if __name__ == "__main__":
    main()
