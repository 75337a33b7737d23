"""The base of every memadmin command: a ready database, one-line errors, --json, progress and confirmation."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connections

from memadmin.access.actors import system_actor
from memadmin.audit.chain import seal
from memadmin.management.database import prepare_database
from memadmin.management.errors import EXPECTED, error_message
from memadmin.privacy.ledger.replay import replay_ledger

_DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"}
# A backlog must not hold up a short command, or a server that was told to stop.
_SEALED_ON_EXIT = 10_000


def confirm(consequence: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise CommandError(f"{consequence} Add --yes to go on.")
    sys.stderr.write(f"{consequence} Type 'yes' to go on: ")
    sys.stderr.flush()
    if sys.stdin.readline().strip().lower() != "yes":
        raise CommandError("Stopped. Nothing was changed.")


class Command(BaseCommand):
    """Write `add_arguments` and `handle` as usual. Raise a Problem or a CommandError to fail."""

    needs_database = True
    migrates_postgresql = False
    # False for commands that inspect or repair an installation that cannot be served.
    checks_ledger = True
    # Adds --json. A command with subcommands calls `add_json_option` on those that report.
    reports = False
    as_json = False

    requires_system_checks: list[str] = []
    suppressed_base_arguments = _DJANGO_OPTIONS

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        if self.reports:
            self.add_json_option(parser)
        _refuse_in_one_line(parser)
        return parser

    def add_json_option(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def run_from_argv(self, argv: list[str]) -> None:
        """Failures pass up to `cli.main`, which prints them all the same way."""
        options = vars(self.create_parser(argv[0], argv[1]).parse_args(argv[2:]))
        try:
            self.execute(*options.pop("args", ()), **options)
            if self.needs_database and self.checks_ledger:
                # With no server running, nothing else seals the log. A failure here is not the command's.
                with suppress(*EXPECTED):
                    seal(system_actor(), _SEALED_ON_EXIT)
        finally:
            connections.close_all()

    def execute(self, *args: Any, **options: Any) -> Any:
        self.as_json = bool(options.get("json"))
        try:
            if self.needs_database:
                self.prepare()
            return super().execute(*args, **options)
        except (CommandError, BrokenPipeError):
            raise
        except EXPECTED as error:
            raise CommandError(error_message(error)) from error

    def prepare(self) -> None:
        prepare_database(migrate_postgresql=self.migrates_postgresql)
        if self.checks_ledger:
            replay_ledger()

    def report(self, data: object, text: str) -> None:
        """Print `data` under --json, and `text` otherwise."""
        self.stdout.write(json.dumps(data, cls=DjangoJSONEncoder, indent=2) if self.as_json else text)

    def note(self, text: str) -> None:
        """Print to standard error, so that standard output holds only the result."""
        self.stderr.write(text, style_func=str)

    @contextmanager
    def progress(self, label: str, total: int | None = None) -> Iterator[Callable[..., None]]:
        """Yields `advance(steps=1)`. Draws only on a terminal."""
        if not sys.stderr.isatty():
            yield lambda steps=1: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            yield partial(bar.advance, bar.add_task(escape(label), total=total))


def _refuse_in_one_line(parser: ArgumentParser) -> None:
    def refuse(message: str) -> NoReturn:
        raise CommandError(f"{message}. See `{parser.prog} --help`.", returncode=2)

    parser.error = refuse  # type: ignore[method-assign]
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for subparser in action.choices.values():
                if isinstance(subparser, ArgumentParser):
                    _refuse_in_one_line(subparser)
