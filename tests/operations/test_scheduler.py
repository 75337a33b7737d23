import threading
from datetime import timedelta

import pytest
import time_machine
from django.conf import settings
from django.utils import timezone

from memadmin.models import ScheduledJob
from memadmin.operations import scheduler
from memadmin.operations.scheduler import Scheduler

runs = []
may_finish = threading.Event()


def job(actor):
    runs.append(actor.kind)
    assert may_finish.wait(60)


def failing_job(actor):
    raise RuntimeError("Broken")


JOB, FAILING = f"{__name__}.job", f"{__name__}.failing_job"


@pytest.fixture
def clock(transactional_db):
    runs.clear()
    may_finish.set()
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        yield traveller


def tick(*schedulers, wait=True):
    for each in schedulers:
        each.tick()
    for each in schedulers if wait else ():
        each.stop(60)


def test_of_three_processes_one_runs_each_turn(clock):
    three = [Scheduler({JOB: 300}) for _ in range(3)]
    for seconds, expected in [(0, 1), (299, 1), (1, 2)]:
        clock.shift(seconds)
        tick(*three)
        assert runs == ["system"] * expected


def test_a_long_job_keeps_its_lease(clock):
    may_finish.clear()
    holder, other = Scheduler({JOB: 10}), Scheduler({JOB: 10})
    for _ in range(6):
        tick(holder, other, wait=False)
        clock.shift(scheduler.LEASE / 2)
    may_finish.set()
    holder.stop(60), other.stop(60)
    assert len(runs) == 1


def test_the_job_of_a_dead_process_is_taken_over(clock):
    scheduler.due_time(JOB, timezone.now())
    assert scheduler.acquire_lease(JOB, "dead", timezone.now())
    survivor = Scheduler({JOB: 3600})
    tick(survivor)
    assert not runs
    clock.shift(scheduler.LEASE)
    tick(survivor)
    assert len(runs) == 1


def test_a_failure_is_counted_and_retried_and_stops_no_other_job(clock):
    scheduler = Scheduler({FAILING: 86400, JOB: 86400})
    tick(scheduler)
    clock.shift(timedelta(minutes=5))
    tick(scheduler)
    assert dict(ScheduledJob.objects.values_list("name", "failures")) == {FAILING: 2, JOB: 0}
    assert len(runs) == 1


@pytest.mark.parametrize("name", settings.SCHEDULE)
def test_every_scheduled_job_runs_on_an_empty_installation(clock, name):
    tick(Scheduler({name: 60}))
    assert ScheduledJob.objects.get().succeeded_at == timezone.now()
