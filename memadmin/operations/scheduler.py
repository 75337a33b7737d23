"""Runs the jobs of `settings.SCHEDULE`, and those that people start. A lease picks one server for each run."""

import logging
import secrets
import threading
import time
from collections.abc import Mapping
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from memadmin.access.actors import system_actor
from memadmin.jobs.runner import JobRun, take_job
from memadmin.models import ScheduledJob

LEASE = timedelta(seconds=60)
logger = logging.getLogger(__name__)


def due_time(name: str, now: datetime) -> datetime:
    return ScheduledJob.objects.get_or_create(name=name, defaults={"due_at": now})[0].due_at


def acquire_lease(name: str, holder: str, now: datetime) -> bool:
    due = ScheduledJob.objects.filter(name=name, due_at__lte=now)
    return bool(due.update(holder=holder, due_at=now + LEASE))


def renew_lease(name: str, holder: str, now: datetime) -> None:
    ScheduledJob.objects.filter(name=name, holder=holder).update(due_at=now + LEASE)


def release_lease(name: str, holder: str, now: datetime, interval: timedelta, *, succeeded: bool) -> None:
    """A job that failed is tried again within five minutes, however rarely it runs."""
    held = ScheduledJob.objects.filter(name=name, holder=holder)
    if succeeded:
        held.update(holder="", due_at=now + interval, succeeded_at=now, failures=0)
    else:
        retry = min(interval, timedelta(minutes=5))
        held.update(holder="", due_at=now + retry, failures=F("failures") + 1)


class Scheduler:
    def __init__(self, schedule: Mapping[str, int]) -> None:
        self._intervals = {name: timedelta(seconds=seconds) for name, seconds in schedule.items()}
        self._holder = secrets.token_hex(16)
        self._next_check_at: dict[str, datetime] = {}
        self._renew_at: dict[str, datetime] = {}
        # A thread for each run, so that a slow job does not hold up the others.
        self._runs: dict[str, threading.Thread] = {}
        self._started: dict[JobRun, threading.Thread] = {}
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._loop, name="scheduler", daemon=True).start()

    def stop(self, wait_seconds: float) -> None:
        """Start nothing more, and wait for what is running. Jobs are written to survive being cut off."""
        self._stopping.set()
        started, deadline = dict(self._started), time.monotonic() + wait_seconds
        for job in started:
            job.interrupt()
        for run in (*started.values(), *self._runs.values()):
            run.join(max(0, deadline - time.monotonic()))

    def tick(self) -> None:
        self._tend_started_jobs()
        now = timezone.now()
        for name in self._intervals:
            if name in self._runs and self._runs[name].is_alive():
                self._keep_lease(name, now)
            elif self._next_check_at.get(name, now) <= now:
                self._start_if_due(name, now)

    def _loop(self) -> None:
        pause = 1
        while not self._stopping.wait(pause):
            try:
                close_old_connections()
                self.tick()
                pause = 1
            except DatabaseError:
                logger.warning("The scheduler cannot use the database, and will try again")
                pause = 5

    def _tend_started_jobs(self) -> None:
        self._started = {job: run for job, run in self._started.items() if run.is_alive()}
        for job in self._started:
            job.heartbeat()
        if taken := take_job([each.job.kind for each in self._started]):
            run = threading.Thread(target=self._run_started, args=[taken], name=taken.job.kind, daemon=True)
            run.start()
            self._started[taken] = run

    def _run_started(self, job: JobRun) -> None:
        try:
            job.run()
        except DatabaseError:
            logger.warning("A job's end could not be recorded, so it will run again")
        finally:
            connection.close()

    def _keep_lease(self, name: str, now: datetime) -> None:
        if self._renew_at[name] <= now:
            renew_lease(name, self._holder, now)
            self._renew_at[name] = now + LEASE / 4

    def _start_if_due(self, name: str, now: datetime) -> None:
        due = due_time(name, now)
        self._next_check_at[name] = min(due, now + min(self._intervals[name], LEASE))
        if due <= now and acquire_lease(name, self._holder, now):
            self._renew_at[name] = now + LEASE / 4
            run = threading.Thread(target=self._run, args=[name], name=name, daemon=True)
            run.start()
            self._runs[name] = run

    def _run(self, name: str) -> None:
        fields = {"fields": {"job": name}}
        succeeded = False
        try:
            import_string(settings.JOB_FUNCTIONS.get(name, name))(system_actor())
            succeeded = True
        except Exception:
            logger.exception("A scheduled job failed", extra=fields)
            connection.close()
        try:
            release_lease(name, self._holder, timezone.now(), self._intervals[name], succeeded=succeeded)
        except DatabaseError:
            logger.warning("A job's lease could not be released, and will run out", extra=fields)
        finally:
            connection.close()
