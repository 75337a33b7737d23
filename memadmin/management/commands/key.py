from argparse import ArgumentParser
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.access.api_keys import add_key, revoke_key, set_agent_audience
from memadmin.access.lookups import parse_id
from memadmin.core.audiences import split_names
from memadmin.core.enums import Mode
from memadmin.core.errors import NotFound
from memadmin.management import base
from memadmin.models import Agent, ApiKey
from memadmin.store.write.readers import audience_notices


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
        add.add_argument(
            "--audience",
            type=split_names,
            metavar="AGENTS",
            help="set the only agents that may read what this one writes, with commas between; '' is all",
        )
        audience = actions.add_parser(
            "audience", help="set who may read what an agent writes, without a new key"
        )
        audience.add_argument("agent")
        audience.add_argument(
            "audience", type=split_names, help="agents' names with commas between; '' is all"
        )
        self.add_json_option(actions.add_parser("list", help="list the keys that work"))
        actions.add_parser("revoke", help="stop a key working").add_argument("id", help="from `key list`")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "add":
            scopes = options["scopes"].replace(",", " ").split()
            _key, secret = add_key(
                system_actor(),
                options["agent"],
                scopes,
                options["owner"],
                options["mode"],
                options["source"],
                options["audience"],
            )
            self._check_audience(options["agent"].strip(), options["audience"])
            self.stdout.write(secret)
        elif action == "audience":
            if (agent := Agent.objects.filter(name=options["agent"]).first()) is None:
                raise NotFound("There is no such agent. Take its name from `memadmin key list`.")
            set_agent_audience(system_actor(), agent, options["audience"])
            self._check_audience(agent.name, agent.audience)
            self.stdout.write(
                f"What it writes from now on is for {', '.join(agent.audience or ['every agent'])}."
            )
        elif action == "revoke":
            key_id = parse_id(options["id"], "There is no such key. Take its id from `memadmin key list`.")
            self.stdout.write(f"Revoked {revoke_key(system_actor(), key_id).prefix}…")
        else:
            self._list()

    def _check_audience(self, agent_name: str, audience: list[str] | None) -> None:
        for notice in audience_notices(agent_name, tuple(audience)) if audience else ():
            self.note(notice)

    def _list(self) -> None:
        keys = ApiKey.objects.filter(revoked_at=None).select_related("agent", "owner").order_by("id")
        rows = [
            {
                "id": key.pk,
                "prefix": key.prefix,
                "agent": key.agent.name,
                "scopes": key.scopes,
                "mode": key.agent.mode,
                "audience": key.agent.audience,
                "owner": key.owner.external_id if key.owner else None,
                "source": key.default_source or None,
                "last_used_at": key.last_used_at,
            }
            for key in keys
        ]
        lines = [
            f"{key.pk}  {key.prefix}…  {','.join(key.scopes):<26}{key.agent.mode:<9}{key.agent.name!r}"
            + (f"  for {', '.join(key.agent.audience)}" if key.agent.audience else "")
            for key in keys
        ]
        self.report({"keys": rows}, "\n".join(lines) or "There are no keys yet.")
