from argparse import ArgumentParser
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.access.api_keys import add_key, revoke_key
from memadmin.access.lookups import parse_id
from memadmin.core.enums import Mode
from memadmin.management import base
from memadmin.models import ApiKey


class Command(base.Command):
    help = "Make, list and revoke the keys that agents call with."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="print a new key; it is not shown again")
        add.add_argument("agent", help="the agent's name; it is made on first use")
        add.add_argument("--scopes", default="read,write", help="of read,write,vouch,privacy (read,write)")
        add.add_argument("--owner", help="bind the key to this owner")
        add.add_argument(
            "--source", default="", help="the untrusted source type of MCP writes that name none (agent)"
        )
        add.add_argument(
            "--mode",
            type=Mode,
            choices=list(Mode),
            help="set the agent's mode, for writes that name none; auto is best for a model (a new agent: replace)",
        )
        self.add_json_option(actions.add_parser("list", help="list the keys that work"))
        actions.add_parser("revoke", help="stop a key working").add_argument("id", help="from `key list`")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "add":
            scopes = options["scopes"].replace(",", " ").split()
            _key, secret = add_key(
                system_actor(), options["agent"], scopes, options["owner"], options["mode"], options["source"]
            )
            self.stdout.write(secret)
        elif action == "revoke":
            key_id = parse_id(options["id"], "There is no such key. Take its id from `memadmin key list`.")
            self.stdout.write(f"Revoked {revoke_key(system_actor(), key_id).prefix}…")
        else:
            self._list()

    def _list(self) -> None:
        keys = ApiKey.objects.filter(revoked_at=None).select_related("agent", "owner").order_by("id")
        rows = [
            {
                "id": key.pk,
                "prefix": key.prefix,
                "agent": key.agent.name,
                "scopes": key.scopes,
                "mode": key.agent.mode,
                "owner": key.owner.external_id if key.owner else None,
                "source": key.default_source or None,
                "last_used_at": key.last_used_at,
            }
            for key in keys
        ]
        lines = [
            f"{key.pk}  {key.prefix}…  {','.join(key.scopes):<26}{key.agent.mode:<9}{key.agent.name!r}"
            for key in keys
        ]
        self.report({"keys": rows}, "\n".join(lines) or "There are no keys yet.")
