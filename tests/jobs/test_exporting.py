from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.jobs.queue import delete_old_jobs
from memadmin.models import AuditEvent, Job, JobOwners, JobPart
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from tests.fixtures.jobs import Killed, run_job, run_with_kills
from tests.fixtures.memories import remember
from tests.fixtures.merging import merge, split


@pytest.fixture
def fact(host, client, reviewer_staff):
    client.force_login(reviewer_staff)
    remember(host, "Swims")
    return remember(host, "Keeps bees").memory


def export(client, fact):
    return client.post(f"/owners/{fact.owner_id}/export/").url


def test_a_small_export_is_downloaded_at_once(settings, client, fact):
    settings.HAS_SCHEDULER = True
    assert b"Keeps bees" in client.get(export(client, fact)).getvalue()


def test_after_a_kill_it_has_the_bytes_of_the_direct_download(in_background, client, fact):
    page = export(client, fact)
    assert client.get(f"{page}download/").status_code == 404
    run_job(steps=1)
    run_with_kills(steps=2)
    assert "Exported 2 memories" in client.get(page).text
    assert (
        client.get(f"{page}download/").getvalue() == client.get(f"/owners/{fact.owner_id}/export/").getvalue()
    )
    assert all(b"bees" not in bytes(part.sealed) for part in JobPart.objects.all())


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("whole", [False, True])
def test_an_erasure_deletes_it(in_background, client, fact, admin, is_finished, whole):
    page = export(client, fact)
    if is_finished:
        run_job()
    if whole:
        erase_owner(admin, "ana")
    else:
        erase_memories(admin, "ana", [fact.pk])
    assert (JobPart.objects.count(), JobOwners.objects.count(), Job.objects.unfinished().count()) == (0, 0, 0)
    assert client.get(f"{page}download/").status_code == 404
    assert "Download" not in client.get(page).text


@pytest.mark.parametrize("steps", [0, 1])
@pytest.mark.parametrize("is_cancelled", [False, True])
def test_the_audit_log_has_it_once_and_only_if_a_file_was_made(
    in_background, client, fact, steps, is_cancelled
):
    page = export(client, fact)
    run_job(steps)
    if is_cancelled:
        client.post(f"{page}cancel/")
    else:
        run_job()
    assert AuditEvent.objects.filter(action="owner.export").count() == (0 if is_cancelled else 1)


def test_the_file_goes_after_an_hour_and_the_job_after_a_week(in_background, client, fact, admin):
    export(client, fact)
    run_job()
    left = []
    for wait in (timedelta(minutes=59), timedelta(minutes=61), timedelta(days=8)):
        delete_old_jobs(acting_at(admin, timezone.now() + wait))
        left.append((JobPart.objects.exists(), Job.objects.exists()))
    assert left == [(True, True), (False, True), (False, False)]


def test_one_that_keeps_killing_its_process_is_given_up(in_background, client, fact, monkeypatch):
    def die(*args):
        raise Killed

    monkeypatch.setattr("memadmin.privacy.export_job.write_unrecorded", die)
    export(client, fact)
    assert run_with_kills(steps=None)[0].status == "failed"


def test_a_split_deletes_the_export_that_holds_both_people(in_background, client, fact, host):
    remember(host, "Sings", owner="bo")
    merge("bo", into="ana")
    page = export(client, fact)
    run_job()
    split("bo")
    assert (client.get(f"{page}download/").status_code, JobPart.objects.count()) == (404, 0)
