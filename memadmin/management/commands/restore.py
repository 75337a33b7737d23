from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.management import base
from memadmin.management.base import confirm
from memadmin.management.database import migration_lock
from memadmin.privacy.backups.format import open_backup
from memadmin.privacy.backups.restore import restore_backup


class Command(base.Command):
    help = "Replace the database with a backup, and erase again whatever has been erased since it was made."
    reports = True
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `backup` made, on either database")
        parser.add_argument("--yes", action="store_true", help="do not ask")
        parser.add_argument(
            "--rebuild-ledger",
            action="store_true",
            help="go on though the erasure ledger is lost; what was erased since the backup may come back",
        )
        parser.add_argument(
            "--accept-key",
            action="store_true",
            help="go on though the fingerprint key is lost; erased text can then be written again",
        )

    def handle(self, *args: Any, file: Path, yes: bool, **options: Any) -> None:
        with open_backup(file) as backup:
            made = f"{backup.made_at:%Y-%m-%d %H:%M} UTC"
            confirm(f"This replaces everything in the database with the backup of {made}.", yes)
            with migration_lock(), self.progress("Restoring", backup.rows) as advance:
                replayed = restore_backup(
                    system_actor(),
                    backup,
                    rebuild_ledger=options["rebuild_ledger"],
                    accept_key=options["accept_key"],
                    advance=advance,
                )
        self.report(
            {"made_at": backup.made_at, "rows": backup.rows, "erasures_replayed": replayed},
            f"Restored {backup.rows:,} rows from {made}. Later erasures carried out again: {replayed:,}.",
        )
