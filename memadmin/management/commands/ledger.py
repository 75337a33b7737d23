from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.management import base
from memadmin.management.base import confirm
from memadmin.privacy.ledger.repair import accept_key, rebuild_ledger, verify_ledger


class Command(base.Command):
    help = "Check the erasure ledger, or recover from losing it or the fingerprint key."
    checks_ledger = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        self.add_json_option(
            actions.add_parser("verify", help="read every line, and compare with the database")
        )
        for name, does in (
            ("rebuild", "write a lost or damaged ledger again from the database's copy"),
            ("accept-key", "go on with the present fingerprint key, when the original is lost"),
        ):
            actions.add_parser(name, help=does).add_argument("--yes", action="store_true", help="do not ask")

    def handle(self, *args: Any, action: str, yes: bool = False, **options: Any) -> None:
        actor = system_actor()
        if action == "verify":
            found = verify_ledger(actor)
            text = (
                f"The ledger is whole. Erasures in it: {found.in_file:,}; carried out: {found.in_database:,}."
            )
            self.report(asdict(found), text)
        elif action == "rebuild":
            confirm("If this database is itself an old copy, what was erased since will stay in it.", yes)
            self.stdout.write(f"Rebuilt the ledger. Erasures in it: {rebuild_ledger(actor):,}.")
        else:
            confirm("What was erased, rejected or blocked so far will no longer be refused.", yes)
            accept_key(actor)
            self.stdout.write("The database now goes by the present fingerprint key.")
