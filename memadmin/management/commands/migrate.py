from typing import Any

from django.core.management.commands import migrate

from memadmin.management.database import migration_lock


class Command(migrate.Command):
    help = "Bring the database's tables up to this version. Safe to run from several machines at once."

    def handle(self, *args: Any, **options: Any) -> None:
        with migration_lock():
            super().handle(*args, **options)
