import pytest
from django.db import OperationalError
from django.utils import timezone

from memadmin.jobs import runner
from memadmin.jobs.queue import cancel_job, start_job
from memadmin.jobs.runner import take_job
from memadmin.models import Agent, Job, JobKind, Staff
from tests.fixtures.jobs import run_job

between_steps = []


def add_agents(actor, run):
    for number in range(run.state.get("next", 0), 3):
        with run.step():
            Agent.objects.create(name=f"agent-{number}", created_at=actor.now())
            run.state["next"] = number + 1
        if between_steps:
            between_steps.pop()(run)


@pytest.fixture
def job(admin, monkeypatch):
    monkeypatch.setitem(runner.FUNCTIONS, JobKind.UNDO, f"{__name__}.add_agents")
    between_steps.clear()
    return start_job(admin, JobKind.UNDO, "key", {})


def raising(error):
    def fail(run):
        raise error

    return fail


def test_one_server_takes_a_job_and_one_that_lost_its_lease_changes_nothing(job):
    slow = take_job()
    assert take_job() is None
    Job.objects.update(due_at=timezone.now())
    other = take_job()
    slow.run()
    assert (Agent.objects.count(), Job.objects.get().status) == (0, "running")
    other.run()
    assert (Agent.objects.count(), Job.objects.get().status) == (3, "done")


def test_after_a_cancel_no_step_commits(job, admin):
    between_steps.append(lambda run: cancel_job(admin, job))
    ended = run_job()
    assert (ended.status, ended.state, Agent.objects.count()) == ("cancelled", {"next": 1}, 1)


def test_a_server_that_stops_hands_the_job_on_at_once(job):
    between_steps.append(lambda run: run.interrupt())
    take_job().run()
    assert Agent.objects.count() == 1
    take_job().run()
    assert Agent.objects.count() == 3


def test_a_starter_who_is_deactivated_meanwhile_stops_it(job):
    between_steps.append(lambda run: (Staff.objects.update(is_active=False), run.heartbeat()))
    run_job()
    assert (run_job().status, Agent.objects.count()) == ("failed", 1)


def test_it_waits_out_an_outage_but_not_a_bug(job):
    between_steps.extend([raising(KeyError()), raising(OperationalError())])
    assert run_job().finished_at is None
    assert (run_job().status, Agent.objects.count()) == ("failed", 2)


def test_one_that_keeps_killing_its_process_is_given_up(job):
    for _ in range(runner.MOST_ATTEMPTS):
        assert run_job(steps=0).finished_at is None
    assert run_job().status == "failed"


def test_a_revocation_does_not_wait_for_an_import(admin):
    for kind in (JobKind.PREVIEW, JobKind.REVOKE):
        start_job(admin, kind, kind, {})
    assert take_job([JobKind.IMPORT]).job.kind == JobKind.REVOKE
