from argparse import ArgumentParser
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.management import base
from memadmin.operations.chat import post_summary
from memadmin.operations.digest import waiting_work
from memadmin.operations.webhooks import outbox_counts, retry_all


class Command(base.Command):
    help = "Show the webhook outbox, try it all again, or post the summary to chat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        self.add_json_option(actions.add_parser("status", help="count what has not been delivered"))
        actions.add_parser("retry", help="make everything due now, even what was given up")
        actions.add_parser("summary", help="post the summary to MEMADMIN_SLACK_URL now")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "retry":
            self.stdout.write(f"Due now: {retry_all(system_actor()):,}. The running server delivers them.")
        elif action == "summary":
            post_summary(system_actor(), waiting_work(system_actor()))
            self.stdout.write("Posted the summary.")
        else:
            counts = outbox_counts()
            self.report(counts, f"Waiting: {counts['waiting']:,}. Given up: {counts['given_up']:,}.")
