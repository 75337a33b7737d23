from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection

from memadmin.access.actors import system_actor
from memadmin.management import base
from memadmin.management.database import prepare_database
from memadmin.privacy.backups.create import write_backup


class Command(base.Command):
    help = (
        "Write everything in the database to one file, from a single snapshot. The server can keep running."
    )
    reports = True
    checks_ledger = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the file to make; it must not exist")

    def prepare(self) -> None:
        """A backup is wanted most before an upgrade or a repair, so the database is taken as it is."""
        if "django_migrations" not in connection.introspection.table_names():
            prepare_database()

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with self.progress("Backing up") as advance:
            rows = write_backup(system_actor(), file, advance)
        self.report({"file": str(file), "rows": rows}, f"Wrote {rows:,} rows to {file}.")
        self.note(f"Keep the fingerprint key and the erasure ledger ({settings.LEDGER_DIR}) apart from it.")
