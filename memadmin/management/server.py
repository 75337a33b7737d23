"""Serves the application with Granian, as WSGI: under ASGI, synchronous views cost several times the CPU."""

import atexit
import gc
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connections
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer

from memadmin.management.addresses import Listener

# Each thread holds a database connection.
THREADS = 8
_STOP_SECONDS = 30
_JOB_STOP_SECONDS = 10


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

    # A fork would inherit this process's locks and models without the threads that tend them.
    multiprocessing.set_start_method("spawn", force=True)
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


def _start_worker(chosen_settings: dict[str, Any]) -> Callable[..., Any]:
    # Registered first, so run last. Granian's threads abort the process if Python shuts down around them.
    atexit.register(os._exit, 0)
    for name, value in chosen_settings.items():
        setattr(settings, name, value)
    from memadmin.wsgi import application

    # What is loaded by now is never freed, so the collector need not walk it.
    gc.freeze()
    gc.set_threshold(10_000)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    if settings.RUN_SCHEDULE:
        from memadmin.operations.scheduler import Scheduler

        scheduler = Scheduler(settings.SCHEDULE)
        scheduler.start()
        atexit.register(scheduler.stop, _JOB_STOP_SECONDS)
    return application


def _stop_with_parent() -> None:
    """A worker that outlived a killed server would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
