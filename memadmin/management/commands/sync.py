from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management.base import CommandError

from memadmin.client.sync import command
from memadmin.client.sync.folder import SyncError
from memadmin.management import base


class Command(base.Command):
    """For the help and for `call_command`. The command line runs `sync` before Django is set up."""

    help = command.HELP
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        command.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            command.run(Namespace(**options))
        except SyncError as error:
            raise CommandError(str(error)) from error
