"""Runs one job under a lease. The scheduler calls this."""

import logging
import secrets
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone
from django.utils.module_loading import import_string

from memadmin.access.actors import staff_actor
from memadmin.core.errors import Forbidden, Problem, Unavailable
from memadmin.jobs import files
from memadmin.jobs.progress import Progress, Stopped
from memadmin.jobs.queue import end_job, note_owners
from memadmin.models import Job, JobKind, JobPart, JobQuerySet, JobStatus, Staff
from memadmin.store import fingerprints

T = TypeVar("T")
logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
# Starts in a row that reached no checkpoint. A job that kills its process must not do so for ever.
MOST_ATTEMPTS = 5
# Each is called with the starter's actor, the run and the job's arguments, and checks the actor's rights.
FUNCTIONS = {
    JobKind.PREVIEW: "memadmin.transfer.upload_jobs.run_preview",
    JobKind.IMPORT: "memadmin.transfer.upload_jobs.run_import",
    JobKind.EXPORT: "memadmin.privacy.export_job.run_export",
    JobKind.REVOKE: "memadmin.review.sources.revoke.run_revoke",
    JobKind.UNDO: "memadmin.review.undo.run_undo",
    JobKind.CHECK: "memadmin.upkeep.on_request.run_check",
}
# A process runs one job of a lane at a time. That bounds its memory, and no revocation waits for an import.
_LANES = (
    {JobKind.PREVIEW, JobKind.IMPORT},
    {JobKind.EXPORT},
    {JobKind.REVOKE, JobKind.UNDO},
    {JobKind.CHECK},
)


def take_job(running: Collection[str] = ()) -> "JobRun | None":
    """Lease the oldest job that waits, or whose process has died. `running` has the kinds at work here."""
    now, holder = timezone.now(), secrets.token_hex(16)
    free = [kind for lane in _LANES if lane.isdisjoint(running) for kind in lane]
    due = Job.objects.unfinished().filter(kind__in=free, due_at__lte=now)
    # Or one that was cut off would go on after a later file of its store, and retract what that brought.
    earlier = Job.objects.unfinished().filter(kind=JobKind.IMPORT, pk__lt=OuterRef("pk"))
    due = due.exclude(Exists(earlier), kind=JobKind.IMPORT)
    for pk in due.order_by("pk").values_list("pk", flat=True)[:5]:
        lease = {"status": JobStatus.RUNNING, "holder": holder, "due_at": now + LEASE}
        if due.filter(pk=pk).update(**lease, attempts=F("attempts") + 1):
            return JobRun(Job.objects.select_related("started_by").get(pk=pk), holder)
    return None


class JobRun(Progress):
    is_job = True

    def __init__(self, job: Job, holder: str) -> None:
        super().__init__()
        self.job, self.state, self._holder = job, job.state, holder
        self.stage, self.done, self.total = job.stage, job.done, job.total
        self._is_interrupted = False

    def advance(self, count: int = 1) -> None:
        if self._is_interrupted:
            raise Stopped
        self.done += count

    def checkpoint(self) -> None:
        """Call it last in its transaction: an erasure too locks the owner first, and then the job."""
        if self._is_interrupted or not self._renew(state=self.state, attempts=0):
            raise Stopped

    def once(self, name: str, compute: Callable[[], T]) -> T:
        if (value := files.read(self.job.pk, name)) is None:
            self.append(name, value := compute())
        return value

    def append(self, name: str, value: object) -> None:
        """Add a part to one of the job's files, unless the job has been stopped."""
        part = files.seal(self.job.pk, name, value)
        with self.step():
            part.save()

    def discard(self, name: str) -> None:
        with self.step():
            JobPart.objects.filter(job=self.job, name=name).delete()

    def holds_text_of(self, owner_ids: Collection[str]) -> None:
        """From now on, erasing one of them stops the job. So does having been erased since it was started."""
        row = note_owners(self.job.pk, owner_ids)
        with transaction.atomic():
            if not self._renew():
                raise Stopped
            row.save()
        marks = fingerprints.look_up([fingerprints.of_owner(each) for each in owner_ids])
        if any(mark.at >= self.job.started_at for mark in marks.values()):
            end_job(self._held(), JobStatus.ERASED, timezone.now())
            raise Stopped

    def heartbeat(self) -> None:
        """From another thread, since the job's own may be reading a snapshot, and cannot write."""
        starter = self.job.started_by
        has_same_rights = Staff.objects.filter(pk=starter.pk, role=starter.role, is_active=True).exists()
        if not (self._renew() and has_same_rights):
            self.interrupt()

    def interrupt(self) -> None:
        """Stop at the next step, and leave the rest for the next run."""
        self._is_interrupted = True

    def run(self) -> None:
        fields = {"fields": {"job": self.job.kind, "job_id": str(self.job.pk)}}
        try:
            self._work()
        except Stopped:
            self._held().update(status=JobStatus.WAITING, holder="", due_at=timezone.now(), attempts=0)
        except (OperationalError, InterfaceError, Unavailable):
            logger.warning("A job cannot use the database, and will go on later", extra=fields)
        except Problem as problem:
            self._fail(problem)
        except Exception:
            logger.exception("A job failed", extra=fields)
            self._fail(None)
        else:
            self.finish()

    @transaction.atomic
    def finish(self) -> bool:
        """False if it has ended already."""
        self._renew(state=self.state)  # It may have learnt something since its last step.
        return end_job(self._held(), JobStatus.DONE, timezone.now())

    def _work(self) -> None:
        job = self.job
        if job.attempts > MOST_ATTEMPTS:
            raise Problem(f"It was cut off {MOST_ATTEMPTS} times in a row. The server's log may say why.")
        if not job.started_by.is_active:
            raise Forbidden("The account that started it has been deactivated.")
        if (arguments := files.read(job.pk, files.ARGUMENTS)) is None:
            raise Stopped  # It has just been cancelled.
        import_string(FUNCTIONS[JobKind(job.kind)])(staff_actor(job.started_by), self, **arguments)

    def _fail(self, problem: Problem | None) -> None:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        with transaction.atomic():
            if end_job(self._held(), JobStatus.FAILED, timezone.now()) and problem:
                files.seal(self.job.pk, files.PROBLEM, problem.detail).save()

    def _held(self) -> JobQuerySet:
        return Job.objects.filter(pk=self.job.pk, holder=self._holder, status=JobStatus.RUNNING)

    def _renew(self, **fields: object) -> bool:
        shown = {"stage": self.stage, "done": self.done, "total": self.total}
        return bool(self._held().update(due_at=timezone.now() + LEASE, **shown, **fields))
