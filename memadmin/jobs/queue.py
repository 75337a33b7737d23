"""Starting, finding, cancelling and ending jobs."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden, NotFound
from memadmin.jobs import files
from memadmin.models import (
    Import,
    Job,
    JobKind,
    JobOwners,
    JobPart,
    JobQuerySet,
    JobStatus,
    Owner,
    ScheduledJob,
    Transition,
    UploadPart,
)
from memadmin.store import fingerprints
from memadmin.store.change import owner_transaction

RESULT_KEPT = timedelta(hours=1)
LISTED_FOR = timedelta(days=7)
# One that no server has finished by then fails, so that its files do not stay.
LONGEST_WAIT = timedelta(days=1)
# A scheduler seals the audit log every ten seconds.
_SIGN_OF_LIFE = timedelta(seconds=30)


def has_scheduler() -> bool:
    """Without one, as under another WSGI server alone, long work is done within its request."""
    recent = ScheduledJob.objects.filter(succeeded_at__gt=timezone.now() - _SIGN_OF_LIFE)
    return settings.HAS_SCHEDULER or recent.exists()


@transaction.atomic
def start_job(actor: Actor, kind: JobKind, key: str, arguments: dict[str, Any], **fields: Any) -> Job:
    """While a job with this key is unfinished, that one is returned, and no second is started."""
    now = actor.now()
    defaults = {"kind": kind, "started_by_id": actor.staff_id, "started_at": now, "due_at": now, **fields}
    job, is_new = Job.objects.unfinished().get_or_create(key=key, defaults=defaults)
    if is_new:
        files.seal(job.pk, files.ARGUMENTS, arguments).save()
    return job


def jobs_for(actor: Actor) -> QuerySet[Job]:
    """One's own, and for an admin everybody's. Reviewers see each other's revocations, which they may join."""
    actor.require_staff()
    jobs = Job.objects.select_related("started_by")
    if actor.is_admin:
        return jobs
    shared = (JobKind.REVOKE, JobKind.UNDO) if actor.can_review else ()
    return jobs.filter(Q(started_by=actor.staff_id) | Q(kind__in=shared))


def get_job(actor: Actor, job_id: UUID) -> Job:
    if job := jobs_for(actor).filter(pk=job_id).first():
        return job
    if Job.objects.filter(pk=job_id).exists():
        raise Forbidden("Only an admin can see what a colleague started.")
    raise NotFound(f"There is no such job. One is listed for {LISTED_FOR.days} days.")


def may_cancel(actor: Actor, job: Job) -> bool:
    return actor.is_admin or job.started_by_id == actor.staff_id


def cancel_job(actor: Actor, job: Job) -> bool:
    """Once this returns, the job changes nothing more. False if it had already ended."""
    if not may_cancel(actor, job):
        raise Forbidden("Only an admin can cancel what a colleague started.")
    return end_job(Job.objects.filter(pk=job.pk), JobStatus.CANCELLED, actor.now())


@transaction.atomic
def end_job(job: JobQuerySet, status: JobStatus, now: datetime) -> bool:
    """End the one job of `job`, unless it has ended. Only what its page needs is kept."""
    if (found := job.unfinished().select_for_update().first()) is None:
        return False
    Job.objects.filter(pk=found.pk).update(status=status, finished_at=now, holder="")
    kept = files.RESULT if status is JobStatus.DONE else files.PROBLEM
    JobPart.objects.filter(job=found).exclude(name=kept).delete()
    if status is not JobStatus.DONE and found.upload and not is_being_imported(found.upload):
        UploadPart.objects.filter(upload=found.upload).delete()
    return True


def is_being_imported(upload: UUID) -> bool:
    return Job.objects.unfinished().filter(kind=JobKind.IMPORT, upload=upload).exists()


def note_owners(job_id: UUID, owner_ids: Iterable[str]) -> JobOwners:
    """An unsaved row that says whose text the job's files hold."""
    return JobOwners(job_id=job_id, prints=" ".join(map(fingerprints.short_of_owner, owner_ids)))


def discard_for_erasure(owner_ids: Collection[str] | None, kinds: Collection[JobKind]) -> None:
    """Stop the jobs that hold these owners' text, or anybody's, and delete their files."""
    jobs = Job.objects.filter(kind__in=list(kinds))
    if not jobs.filter(Q(finished_at=None) | Q(pk__in=JobPart.objects.values("job"))).exists():
        return
    # One that is about to note its owners then waits for this erasure, and sees it.
    list(jobs.unfinished().order_by("pk").select_for_update().values_list("pk"))
    prints = [("prints__contains", fingerprints.short_of_owner(each)) for each in owner_ids or ()]
    holding = JobOwners.objects.filter(Q(*prints, _connector=Q.OR), job__kind__in=list(kinds))
    found = Job.objects.filter(pk__in=holding.values("job"))
    same_file = Job.objects.filter(upload__in=found.values("upload"))
    for job_id, upload in list((found | same_file).values_list("pk", "upload")):
        end_job(Job.objects.filter(pk=job_id), JobStatus.ERASED, timezone.now())
        if upload:
            UploadPart.objects.filter(upload=upload).delete()
        delete_files(job_id)
    _discard_unread(jobs)


def _discard_unread(jobs: JobQuerySet) -> None:
    """A preview that could not read its file does not know whom that names, so any erasure takes it."""
    results, noted = JobPart.objects.filter(name=files.RESULT), Q(pk__in=JobOwners.objects.values("job"))
    unread = jobs.exclude(upload=None).filter(~noted, pk__in=results.values("job"))
    for job_id, upload in list(unread.values_list("pk", "upload")):
        results.filter(job=job_id).delete()
        # Another job on the same file knows whom it names, or will look for this erasure itself.
        others = jobs.filter(noted | Q(finished_at=None), upload=upload).exclude(pk=job_id)
        if upload and not others.exists():
            UploadPart.objects.filter(upload=upload).delete()


def delete_files(job_id: UUID) -> None:
    JobPart.objects.filter(job=job_id).delete()
    JobOwners.objects.filter(job=job_id).delete()


def delete_old_jobs(actor: Actor) -> None:
    """The scheduled job."""
    actor.require_admin()
    now = actor.now()
    for job in Job.objects.unfinished().filter(started_at__lte=now - LONGEST_WAIT):
        end_job(Job.objects.filter(pk=job.pk), JobStatus.FAILED, now)
    _measure_after_stopped_imports(actor)
    for model in (JobPart, JobOwners):
        old = model.objects.filter(job__finished_at__lte=now - RESULT_KEPT)
        for job_id in set(old.values_list("job", flat=True)):
            delete_files(job_id)
    unlisted = Job.objects.filter(finished_at__lte=now - LISTED_FOR)
    for job in unlisted.filter(kind=JobKind.IMPORT, state__has_key="import"):
        # The list of imports goes on saying how far a stopped one came.
        stopped = Import.objects.filter(pk=job.state["import"], finished_at=None)
        stopped.update(counts={"added": job.state["added"]})
    unlisted.delete()


def _measure_after_stopped_imports(actor: Actor) -> None:
    """An import measures an owner's index after their last row. One that ended while no server ran it has not."""
    stopped = Job.objects.filter(kind=JobKind.IMPORT, finished_at__isnull=False, state__has_key="import")
    for job in stopped.exclude(status=JobStatus.DONE).exclude(state__has_key="is_measured"):
        steps = Transition.objects.filter(operation=job.state["import"]).order_by("-pk")
        if last := Owner.objects.filter(pk=steps.values_list("owner", flat=True).first()).first():
            with suppress(NotFound), owner_transaction(actor, last, Action.MEMORY_IMPORT) as change:
                change.recount()
        Job.objects.filter(pk=job.pk).update(state=job.state | {"is_measured": True})
