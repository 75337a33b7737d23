"""The scheduler's own process. In a worker, a busy job would hold the interpreter that requests need."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from multiprocessing.process import BaseProcess
from typing import Any

import django
from django.conf import settings

logger = logging.getLogger(__name__)

# No lower, or on a busy machine it would be slow to give back a lock that writers wait for.
_NICENESS = 5
_JOB_STOP_SECONDS = 10
_LONGEST_PAUSE = 60


class SchedulerProcess:
    """Starts it, starts it again if it dies, and ends it."""

    def __init__(self, chosen_settings: dict[str, Any]) -> None:
        self._chosen = chosen_settings
        self._process: BaseProcess | None = None
        self._stopping, self._starting = threading.Event(), threading.Lock()
        self._watcher = threading.Thread(target=self._keep_running, name="scheduler", daemon=True)

    def start(self) -> None:
        self._watcher.start()

    def terminate(self) -> None:
        with self._starting:
            self._stopping.set()
        if self._process:
            self._process.terminate()

    def join(self) -> None:
        if self._process:
            self._watcher.join(_JOB_STOP_SECONDS + 5)
            self._process.kill()

    def _keep_running(self) -> None:
        pause = 0
        while not self._stopping.wait(pause):
            began = time.monotonic()
            try:
                self._run_once()
            except OSError:
                logger.exception("The scheduler could not be started")
            pause = 1 if time.monotonic() - began > _LONGEST_PAUSE else min(2 * pause + 1, _LONGEST_PAUSE)

    def _run_once(self) -> None:
        with self._starting:
            if self._stopping.is_set():
                return
            process = multiprocessing.Process(target=_main, args=[self._chosen], name="scheduler")
            process.start()
            self._process = process
        process.join()
        # Ctrl-C reaches it before it reaches this thread.
        if not self._stopping.wait(0.5):
            logger.error("The scheduler has died, and will be started again")


def stop_with_parent() -> None:
    """Have SIGTERM sent to this process when its parent ends, even by SIGKILL."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _main(chosen_settings: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if os.name == "posix":
        os.nice(_NICENESS)
    stop_with_parent()
    for name, value in chosen_settings.items():
        setattr(settings, name, value)
    django.setup()
    from memadmin.operations.scheduler import Scheduler

    scheduler = Scheduler(settings.SCHEDULE if settings.RUN_SCHEDULE else {})
    signals: list[int] = []
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, frame: signals.append(number))
    scheduler.start()
    while not signals:
        time.sleep(0.1)
    scheduler.stop(_JOB_STOP_SECONDS)
    os._exit(0)  # The model's threads abort the process if Python shuts down around them.
