"""Times erasure, backup and restore: `python benchmarks/erasure.py [--owners 500]`.

It works in a throwaway data folder. With DATABASE_URL it REPLACES that database, so name an empty one.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

MEMORIES = 200
ERASED = 9


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of this process's CPU. They differ on a busy machine, and on PostgreSQL."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def show(work: str, times: tuple[float, float]) -> None:
    print(f"{work}: {times[0]:.3f} s ({times[1]:.3f} s of CPU)", flush=True)


def measure(owners: int, folder: Path) -> None:
    from django.db import connection

    from memadmin.access.actors import system_actor
    from memadmin.core.sources import Source
    from memadmin.management.database import prepare_database
    from memadmin.models import Owner
    from memadmin.privacy.backups.create import write_backup
    from memadmin.privacy.backups.format import open_backup
    from memadmin.privacy.backups.restore import restore_backup
    from memadmin.privacy.erasure import sqlite_vacuum
    from memadmin.privacy.erasure.erase import erase_owner
    from memadmin.store.change import owner_transaction
    from memadmin.store.write.pipeline import Write, write_many

    prepare_database(migrate_postgresql=True)
    if Owner.objects.exists():
        sys.exit("This database already has owners. Name an empty one.")
    actor, dice = system_actor(), random.Random(1)
    words = ["".join(dice.choices("abcdefghiklmnoprstu", k=dice.randint(3, 9))) for _ in range(5_000)]
    for owner in range(owners):
        facts = [
            Write(text=" ".join(dice.choices(words, k=12)), subject=f"topic {number}", source=Source("user"))
            for number in range(MEMORIES)
        ]
        with owner_transaction(actor, f"owner-{owner}", "memory.write", create=True) as change:
            write_many(change, facts)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    print(f"{connection.vendor}, {owners * MEMORIES:,} memories")

    file = folder / "backup.zip"
    show("backup", timed(partial(write_backup, actor, file)))
    print(f"the backup has {file.stat().st_size / 1e6:.0f} MB")
    erasures = []
    for owner in range(ERASED):
        erasures.append(timed(partial(erase_owner, actor, f"owner-{owner}")))
        sqlite_vacuum.background.stop()
    show(f"erase an owner with {MEMORIES} memories, to the commit, median", sorted(erasures)[ERASED // 2])
    if sqlite_vacuum.vacuum_is_needed():
        size = Path(connection.settings_dict["NAME"]).stat().st_size
        show(f"clear the files, {size / 1e6:.0f} MB", timed(partial(sqlite_vacuum.vacuum_now, actor)))
    with open_backup(file) as backup:
        show("restore and replay", timed(partial(restore_backup, actor, backup)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--owners", type=int, default=500)
    owners = max(ERASED, parser.parse_args().owners)
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MEMADMIN_DATA_DIR": folder, "MEMADMIN_LEDGER_DIR": f"{folder}/ledger"}
        os.environ["DJANGO_SETTINGS_MODULE"] = "memadmin.settings"
        import django

        django.setup()
        measure(owners, Path(folder))


if __name__ == "__main__":
    main()
