from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from memadmin.management import base
from memadmin.management.default_model import add_fetch_option, use_default_model
from memadmin.management.server import free_listener, greeting, port_number, publish, serve


class Command(base.Command):
    help = "Serve the dashboard, the API and MCP, and run the scheduled jobs."
    migrates_postgresql = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=port_number, default=8000, help="8000; 0 picks a free one")
        parser.add_argument("--workers", type=int, default=1, help="the number of processes (1)")
        add_fetch_option(parser)

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if not 1 <= workers <= 256:
            raise CommandError("--workers must be from 1 to 256.")
        listener = free_listener(host, port)
        if options["fetch_model"]:
            use_default_model(self.note)
        publish(listener)
        text = greeting(listener)
        serve(listener, workers, lambda: print(text, flush=True))
