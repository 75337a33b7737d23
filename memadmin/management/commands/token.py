from argparse import ArgumentParser
from typing import Any

from django.db.models import F

from memadmin.access.actors import system_actor
from memadmin.access.lookups import parse_id
from memadmin.access.personal_tokens import DEFAULT_DAYS, MOST_DAYS, add_token, revoke_token, working_tokens
from memadmin.access.staff import find_staff
from memadmin.management import base


class Command(base.Command):
    help = "Make, list and revoke the personal tokens that call the review API as a member of staff."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="print a new token; it is not shown again")
        add.add_argument("email", help="the member of staff that it acts as")
        add.add_argument("--name", default="Command line", help="what it is for")
        add.add_argument("--days", type=int, default=DEFAULT_DAYS, help=f"up to {MOST_DAYS} ({DEFAULT_DAYS})")
        self.add_json_option(actions.add_parser("list", help="list the tokens that work"))
        actions.add_parser("revoke", help="stop a token working").add_argument("id", help="from `token list`")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        actor = system_actor()
        if action == "add":
            _token, secret = add_token(
                actor, find_staff(options["email"]).pk, options["name"], options["days"]
            )
            self.stdout.write(secret)
        elif action == "revoke":
            token_id = parse_id(
                options["id"], "There is no such token. Take its id from `memadmin token list`."
            )
            self.stdout.write(f"Revoked {revoke_token(actor, token_id).prefix}…")
        else:
            self._list()

    def _list(self) -> None:
        fields = ("id", "prefix", "name", "expires_at", "last_used_at")
        rows = list(working_tokens(system_actor()).values(*fields, email=F("staff__email")))
        lines = [
            f"{row['id']}  {row['prefix']}…  until {row['expires_at']:%Y-%m-%d}  {row['email']}  {row['name']!r}"
            for row in rows
        ]
        self.report({"tokens": rows}, "\n".join(lines) or "There are no tokens yet.")
