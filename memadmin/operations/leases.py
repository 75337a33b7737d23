"""Decides which process runs a scheduled job: whichever moves its due time first."""

from datetime import datetime, timedelta

from django.db.models import F

from memadmin.models.operations import ScheduledJob

LEASE = timedelta(seconds=60)


def due_time(name: str, now: datetime) -> datetime:
    return ScheduledJob.objects.get_or_create(name=name, defaults={"due_at": now})[0].due_at


def take(name: str, holder: str, now: datetime) -> bool:
    due = ScheduledJob.objects.filter(name=name, due_at__lte=now)
    return bool(due.update(holder=holder, due_at=now + LEASE))


def renew(name: str, holder: str, now: datetime) -> None:
    ScheduledJob.objects.filter(name=name, holder=holder).update(due_at=now + LEASE)


def release(name: str, holder: str, now: datetime, interval: timedelta, *, succeeded: bool) -> None:
    """A job that failed is tried again within five minutes, however rarely it runs."""
    held = ScheduledJob.objects.filter(name=name, holder=holder)
    if succeeded:
        held.update(holder="", due_at=now + interval, succeeded_at=now, failures=0)
    else:
        retry = min(interval, timedelta(minutes=5))
        held.update(holder="", due_at=now + retry, failures=F("failures") + 1)
