"""Asks before a command does what cannot be undone."""

import sys

from django.core.management import CommandError


def confirm(consequence: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise CommandError(f"{consequence} Add --yes to go on.")
    sys.stderr.write(f"{consequence} Type 'yes' to go on: ")
    sys.stderr.flush()
    if sys.stdin.readline().strip().lower() != "yes":
        raise CommandError("Stopped. Nothing was changed.")
