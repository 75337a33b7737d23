import json
import shlex
import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from memadmin.access.actors import system_actor
from memadmin.access.api_keys import add_key, authenticate
from memadmin.core.enums import Mode, Scope
from memadmin.core.errors import Unauthorized
from memadmin.management import base
from memadmin.management.database import file_lock, is_current
from memadmin.management.default_model import add_fetch_option, use_default_model
from memadmin.management.server import free_listener, port_number, publish, serve
from memadmin.settings.data_folder import private_file


class Command(base.Command):
    help = "Serve sample data on this machine alone. It has a folder of its own, and ignores DATABASE_URL."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port_number, default=8000, help="8000; 0 picks a free one")
        parser.add_argument("--reset", action="store_true", help="start again from fresh sample data")
        add_fetch_option(parser)

    def handle(self, *args: Any, port: int, reset: bool, **options: Any) -> None:
        if settings.DATA_DIR.name != "demo" or connection.vendor != "sqlite":
            raise CommandError("Start the demo as `memadmin demo`, which gives it a folder of its own.")
        listener = free_listener("127.0.0.1", port)
        publish(listener)
        with file_lock(settings.DATA_DIR / "building"):
            sample = self._sample_data(reset)
        if options["fetch_model"]:
            use_default_model(self.note)
        settings.DEMO, settings.DEMO_CAST = True, sample["cast"]
        serve(listener, 1, lambda: print(_greeting(sample), flush=True))

    def _sample_data(self, reset: bool) -> dict[str, Any]:
        # Written last, so that a build that was cut off is begun again.
        note = settings.DATA_DIR / "sample-data.json"
        if reset or not note.exists() or not _fits_this_version():
            note.unlink(missing_ok=True)
            sample = self._build()
        else:
            self.prepare()
            sample = json.loads(note.read_text())
        try:
            authenticate(sample["key"])
        except Unauthorized:
            sample["key"] = add_key(system_actor(), "support-chat", Scope, mode=Mode.AUTO)[1]
        private_file(note).write_text(json.dumps(sample))
        return sample

    def _build(self) -> dict[str, Any]:
        from memadmin.demo.build import build_demo

        self.note("Making the sample data...")
        connection.close()
        database = Path(connection.settings_dict["NAME"])
        for file in database.parent.glob(f"{database.name}*"):
            file.unlink()
        shutil.rmtree(settings.LEDGER_DIR, ignore_errors=True)
        private_file(database)
        self.prepare()
        demo = build_demo()
        cast = {str(role): str(staff.pk) for role, staff in demo.staff.items()} | {
            "owner": str(demo.owner.pk)
        }
        return {"cast": cast, "key": demo.key, "owner": demo.owner.external_id}


def _fits_this_version() -> bool:
    try:
        return is_current()
    except CommandError:
        return False


def _greeting(sample: dict[str, Any]) -> str:
    claim = {
        "owner": sample["owner"],
        "subject": "delivery",
        "text": "Leave parcels with the neighbour at number 12",
        "source": {"type": "email", "ref": "message-1"},
    }
    return f"""The demo is at {settings.PUBLIC_URL}/
Open it and choose who to be: an admin, a reviewer, an auditor, a privacy officer or a customer.

An agent's key: {sample["key"]}
Write a claim with it, then find it under Claims:

curl {settings.PUBLIC_URL}/api/v1/memories \\
  -H 'Authorization: Bearer {sample["key"]}' \\
  -H 'Content-Type: application/json' \\
  -d {shlex.quote(json.dumps(claim))}

Your changes are kept in {settings.DATA_DIR}; `demo --reset` starts again. Ctrl-C stops the server.
"""
