"""Serves the application with Granian, as WSGI: under ASGI, synchronous views cost several times the CPU."""

import atexit
import contextlib
import errno
import gc
import ipaddress
import multiprocessing
import os
import socket
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections
from django.utils import timezone
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer

from memadmin.database.lines import THREADS
from memadmin.management.scheduler_process import SchedulerProcess, stop_with_parent
from memadmin.settings.data_folder import ADDRESS_FILE

_STOP_SECONDS = 30


@dataclass(frozen=True)
class Listener:
    host: str  # an IP address
    port: int

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    @property
    def local_host(self) -> str:
        """Where this machine reaches the server."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def local_url(self) -> str:
        host = self.local_host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port; give a number up to 65535")
    return int(text)


def free_listener(host: str, port: int) -> Listener:
    """Granian would silently share a port with another Granian, so the port is tried first. 0 picks one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.create_server(address[:2], family=family) as probe:
            return Listener(*probe.getsockname()[:2])
    except UnicodeError:
        raise CommandError(f"{host!r} is not a host name. Give --host an address of this machine.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from None
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise CommandError(
            f"Cannot listen on {host} port {port}: {cause}. Check --host and --port."
        ) from None


def publish(listener: Listener) -> None:
    """Without MEMADMIN_URL, links point at this server: here, and in commands run later."""
    if not settings.CONFIGURED_URL:
        settings.PUBLIC_URL = listener.local_url
        with contextlib.suppress(OSError):
            (settings.DATA_DIR / ADDRESS_FILE).write_text(listener.local_url + "\n")


def greeting(listener: Listener) -> str:
    # A spawned worker imports this module before Django is set up, so it cannot import models at the top.
    from memadmin.access.actors import system_actor
    from memadmin.access.sign_in import first_admin_link

    lines = [f"memadmin is at {settings.PUBLIC_URL}/"]
    if settings.CONFIGURED_URL:
        lines.append(f"It listens on {listener.host}, port {listener.port}.")
    elif not listener.is_loopback:
        lines.append("It answers only to localhost until MEMADMIN_URL is set to its public address.")
    if link := first_admin_link(system_actor()):
        lines += ["", "There is no admin yet. This link creates one, and works once:", link]
    return "\n".join([*lines, ""])


def serve(listener: Listener, workers: int, when_listening: Callable[[], None]) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests in flight are answered."""

    class Server(MPServer):
        def startup(self, *args: Any, **kwargs: Any) -> None:
            super().startup(*args, **kwargs)
            while not (self.main_loop_interrupt.wait(0.02) or _accepts(listener)):
                pass
            if not self.main_loop_interrupt.is_set():
                # With nobody reading the greeting, an error here would leave workers that no signal stops.
                with suppress(OSError):
                    when_listening()
                scheduler.start()

        def shutdown(self, *args: Any, **kwargs: Any) -> None:
            scheduler.terminate()
            super().shutdown(*args, **kwargs)

    if settings.EMBEDDING_MODEL:
        _embed_at_start()
    # A fork would inherit this process's locks and models without the threads that tend them.
    multiprocessing.set_start_method("spawn", force=True)
    connections.close_all()
    chosen = {
        name: getattr(settings, name) for name in ("PUBLIC_URL", "DEMO", "DEMO_CAST", "EMBEDDING_MODEL")
    }
    chosen["HAS_SCHEDULER"] = True
    scheduler = SchedulerProcess(chosen)
    # For the workers. Otherwise glibc lets each thread keep the most memory that it ever used.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    server = Server(
        "memadmin.wsgi:application",
        address=listener.host,
        port=listener.port,
        interface=Interfaces.WSGI,
        websockets=False,
        workers=workers,
        blocking_threads=THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=_STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"loggers": {"_granian": {"handlers": [], "propagate": True}}},
    )
    try:
        server.serve(target_loader=partial(_start_worker, chosen), wrap_loader=False)
    finally:
        scheduler.terminate()
        scheduler.join()


def _embed_at_start() -> None:
    """Facts that were stored without the model get their vectors now, and not at the job's next turn."""
    from memadmin.models import ScheduledJob

    ScheduledJob.objects.filter(name=settings.EMBED_JOB, holder="").update(due_at=timezone.now())


def _accepts(listener: Listener) -> bool:
    try:
        socket.create_connection((listener.local_host, listener.port), timeout=1).close()
    except OSError:
        return False
    return True


def _start_worker(chosen_settings: dict[str, Any]) -> Callable[..., Any]:
    # Registered first, so run last. Granian's threads abort the process if Python shuts down around them.
    atexit.register(os._exit, 0)
    for name, value in chosen_settings.items():
        setattr(settings, name, value)
    from memadmin.wsgi import application

    # What is loaded by now is never freed, so the collector need not walk it.
    gc.freeze()
    gc.set_threshold(10_000)
    stop_with_parent()  # A worker that outlived a killed server would keep its port.
    return application
