from typing import Any

from django.contrib.staticfiles.management.commands import runserver
from django.db import connections

from memadmin.management.database import prepare_database
from memadmin.management.server import Listener, free_listener, greeting, publish


class Command(runserver.Command):
    help = "Django's development server, which reloads on changes. It runs no scheduled jobs."
    addr: str

    def run(self, **options: Any) -> None:
        self.host = free_listener(self.addr, 0).host
        prepare_database()
        connections.close_all()
        super().run(**options)

    def on_bind(self, server_port: int) -> None:
        listener = Listener(self.host, server_port)
        publish(listener)
        print(greeting(listener), flush=True)
        connections.close_all()
