"""Serves the application with Granian, as WSGI: under ASGI, synchronous views cost several times the CPU."""

import multiprocessing.util
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connections
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from memadmin.management.addresses import Listener

# Each thread holds a database connection.
THREADS = 8
_STOP_SECONDS = 30
_JOB_STOP_SECONDS = 10


def serve(listener: Listener, workers: int, when_listening: Callable[[], None]) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests in flight are answered."""

    class Server(Granian):
        def startup(self, *args: Any) -> None:  # type: ignore[override]
            super().startup(*args)
            while not (self.main_loop_interrupt.wait(0.02) or _accepts(listener)):
                pass
            if not self.main_loop_interrupt.is_set():
                when_listening()

    # Forked workers inherit the loaded code, but must not inherit a connection.
    _load_application()
    connections.close_all()
    chosen = {name: getattr(settings, name) for name in ("PUBLIC_URL", "DEMO", "DEMO_CAST")}
    Server(
        "memadmin.wsgi:application",
        address=listener.host,
        port=listener.port,
        interface=Interfaces.WSGI,
        websockets=False,
        workers=workers,
        blocking_threads=THREADS,
        blocking_threads_idle_timeout=600,
        respawn_failed_workers=True,
        workers_kill_timeout=_STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"loggers": {"_granian": {"handlers": [], "propagate": True}}},
    ).serve(target_loader=partial(_start_worker, chosen), wrap_loader=False)


def _accepts(listener: Listener) -> bool:
    try:
        socket.create_connection((listener.local_host, listener.port), timeout=1).close()
    except OSError:
        return False
    return True


def _load_application() -> Callable[..., Any]:
    from django.urls import reverse

    from memadmin.wsgi import application

    reverse("account_login")  # imports every view, which the first request would otherwise wait for
    return application


def _start_worker(chosen_settings: dict[str, Any]) -> Callable[..., Any]:
    # Where workers are spawned, not forked, they know only the environment.
    for name, value in chosen_settings.items():
        setattr(settings, name, value)
    application = _load_application()
    threading.Thread(target=_stop_with_parent, args=[os.getppid()], daemon=True).start()
    if settings.RUN_SCHEDULE:
        from memadmin.operations.scheduler import Scheduler

        scheduler = Scheduler(settings.SCHEDULE)
        scheduler.start()
        # A worker leaves without running atexit handlers, but it does run these.
        multiprocessing.util.Finalize(None, scheduler.stop, args=(_JOB_STOP_SECONDS,), exitpriority=0)
    return application


def _stop_with_parent(parent: int) -> None:
    """A worker that outlived a killed server would keep its port."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
