"""Generates the data and measures memadmin beside each baseline. docs/performance.md explains the figures."""

import argparse
import os
import platform
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from platformdirs import user_cache_path

from benchmarks import calls, imports, screens
from benchmarks.baselines import mem0_process
from benchmarks.installation import Installation
from benchmarks.judge import measure as judge
from benchmarks.judge import served
from benchmarks.month import report as month

MODEL = "Xenova/all-MiniLM-L6-v2"
PARTS = (
    "judge",
    "month",
    "auto",
    "admin",
    "scale",
    "queue",
    "mem0",
    "large-owner",
    "batch",
    "memory",
    "imports",
)
# A copy is 9,800 memories of 100 owners. The two large owners add 22,000.
SMALL_COPIES, LARGE_COPIES = 8, 100


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument(
        "--postgres",
        metavar="URL",
        default=os.environ.get("DATABASE_URL"),
        help="a server with pgvector, on which databases named memadmin_bench_* are made (DATABASE_URL)",
    )
    parser.add_argument(
        "--folder", type=Path, default=user_cache_path("memadmin") / "bench", help="for the data"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--no-sqlite", action="store_true")
    parser.add_argument("--reuse", action="store_true", help="keep the data of the last run")
    parser.add_argument("--requests", type=int, default=100_000, help="for the part 'memory'")
    parser.add_argument(
        "--month-scale", type=int, default=1_000, help="the month has 1 in so many conversations"
    )
    return parser.parse_args()


def database(server_url: str, name: str, *, reuse: bool, template: str = "template1") -> str:
    with psycopg.connect(server_url, autocommit=True) as connection:
        if not reuse:
            connection.execute(f"DROP DATABASE IF EXISTS {name}")
        if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


def postgresql_pair(options: argparse.Namespace) -> tuple[Installation, Installation]:
    url, reuse = options.postgres, options.reuse
    small = Installation(
        options.folder / "small", database(url, "memadmin_bench_small", reuse=reuse), SMALL_COPIES
    )
    small.fill()
    large_url = database(url, "memadmin_bench_large", reuse=reuse, template="memadmin_bench_small")
    if not (options.folder / "large").exists():
        shutil.copytree(small.folder, options.folder / "large")
    return Installation(options.folder / "large", large_url, LARGE_COPIES), small


def measure(
    options: argparse.Namespace, name: str, installation: Installation, tenth: Installation | None
) -> None:
    with installation.serving() as server:
        title = f"{name}, {server.facts['memories']:,} memories of {server.facts['owners']:,} owners"
        if "admin" in options.only:
            screens.against_stock_admin(server, title)
        if "scale" in options.only and tenth:
            with tenth.serving() as small:
                screens.against_a_tenth(server, small, title)
        if "large-owner" in options.only:
            calls.large_owner(server, title)
        if "batch" in options.only:
            calls.batch(server, title)
        if "mem0" in options.only and options.postgres:
            theirs = database(options.postgres, "memadmin_bench_mem0", reuse=False)
            with (
                installation.serving(MEMADMIN_EMBEDDING_MODEL=MODEL) as by_meaning,
                mem0_process.running(options.folder / "mem0", theirs, MODEL) as (mem0, mem0_server),
            ):
                calls.against_mem0(server, by_meaning, mem0, mem0_server, title)
    for level, model in (("by words", ""), ("with the model", MODEL)) if "auto" in options.only else ():
        with installation.serving(MEMADMIN_EMBEDDING_MODEL=model) as server:
            served.write_times(server, f"{name}, {level}")
            served.histories(server, f"{name}, {level}")
    if "memory" in options.only and (tenth or not options.postgres):
        with installation.serving() as server:
            calls.memory_over_time(server, options.requests, title)


def measure_queue(options: argparse.Namespace, name: str, server_url: str) -> None:
    """With 100,000 waiting claims, and with 1,000."""
    pair = []
    for copies in (100, 1):
        folder = options.folder / f"queue-{name.lower()}-{copies}"
        if not options.reuse:
            shutil.rmtree(folder, ignore_errors=True)
        url = server_url and database(server_url, f"memadmin_bench_queue_{copies}", reuse=options.reuse)
        pair.append(Installation(folder, url, copies, "benchmarks.backlog"))
    with pair[0].serving() as long, pair[1].serving() as short:
        screens.against_a_short_queue(long, short, name)


def main() -> None:
    options = arguments()
    if "judge" in options.only:
        judge.report()
    if "month" in options.only:
        month.report(options.month_scale)
    if "imports" in options.only and options.postgres:
        imports.report(options.postgres)
    if "imports" in options.only and not options.no_sqlite:
        imports.report(None)
    if set(options.only) <= {"judge", "month", "imports"}:
        return
    if not options.reuse:
        for name in ("small", "large", "sqlite"):
            shutil.rmtree(options.folder / name, ignore_errors=True)
    options.folder.mkdir(parents=True, exist_ok=True)
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}. Times are medians."
    )
    if "queue" in options.only and options.postgres:
        measure_queue(options, "PostgreSQL", options.postgres)
    if "queue" in options.only and not options.no_sqlite:
        measure_queue(options, "SQLite", "")
    if set(options.only) <= {"judge", "month", "imports", "queue"}:
        return
    if options.postgres:
        measure(options, "PostgreSQL", *postgresql_pair(options))
    else:
        print("Without DATABASE_URL or --postgres, only SQLite is measured, and not against mem0.")
    if not options.no_sqlite:
        measure(options, "SQLite", Installation(options.folder / "sqlite", "", SMALL_COPIES), None)


if __name__ == "__main__":
    main()
