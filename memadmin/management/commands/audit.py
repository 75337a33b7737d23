from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management import CommandError
from django.db import connection, transaction

from memadmin.access.actors import system_actor
from memadmin.audit import chain, guards
from memadmin.audit.actions import Action
from memadmin.audit.chain import reanchor, seal_all, verify
from memadmin.audit.log import record
from memadmin.management import base


class Command(base.Command):
    help = "Check the audit log against its hash chain."
    checks_ledger = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        self.add_json_option(actions.add_parser("verify", help="find changed and missing events"))
        actions.add_parser("reanchor", help="accept that a restore has cut the log short")
        actions.add_parser("guard", help="put back the triggers that refuse changes")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "verify":
            self._verify()
        elif action == "reanchor":
            moved = reanchor(system_actor())
            self.stdout.write("The loss is accepted, and recorded." if moved else "The log has lost nothing.")
        else:
            with transaction.atomic():
                guards.install(connection)
                record(system_actor(), Action.AUDIT_GUARD)
            self.stdout.write("The audit log refuses changes.")

    def _verify(self) -> None:
        actor = system_actor()
        with self.progress("Verifying", chain.head_in_database().position) as advance:
            verdict = verify(actor, advance)
        lines = [fault.detail for fault in verdict.faults]
        if not lines:
            lines.append(f"The audit log is whole: {verdict.checked:,} events checked.")
            # Only after a clean verdict: sealing under a wrong key would damage a sound chain.
            if sealed := seal_all(actor):
                lines.append(f"Newer events that were not yet in the chain, and are sealed now: {sealed:,}.")
        self.report({"ok": not verdict.fault_count, **asdict(verdict)}, "\n".join(lines))
        if verdict.fault_count:
            raise CommandError(f"The audit log is not whole. Faults found: {verdict.fault_count:,}.")
