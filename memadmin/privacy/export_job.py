"""A large export for staff, made in the background and kept for an hour."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import IO, cast
from uuid import UUID

from django.db import transaction

from memadmin.access.lookups import get_owner, lock_owner
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden, NotFound
from memadmin.jobs import files
from memadmin.jobs.queue import has_scheduler, note_owners, start_job
from memadmin.jobs.runner import JobRun
from memadmin.models import Job, JobKind, JobPart, JobStatus, Owner
from memadmin.privacy import inventory
from memadmin.privacy.export import record_export, write_unrecorded

# An export with more rows than this is left to a job.
ROWS_AT_ONCE = 5_000


def start_export(actor: Actor, owner: Owner) -> Job | None:
    """None if it is to be downloaded at once."""
    actor.require_exporter()
    tables = inventory.exported_tables()
    if (
        sum(table.rows_of(owner)[:ROWS_AT_ONCE].count() for table in tables) < ROWS_AT_ONCE
        or not has_scheduler()
    ):
        return None
    with transaction.atomic():
        # Under the lock, so that an erasure either finds the job, or is over before it reads.
        if (locked := lock_owner(owner)) is None:
            raise NotFound("There is no such owner. They may have been erased.")
        key, state = f"export {locked.pk} {actor.id}", {"owner": str(locked.pk)}
        job = start_job(actor, JobKind.EXPORT, key, {"owner_id": locked.pk}, state=state)
        note_owners(job.pk, locked.external_ids).save()
    return job


def run_export(actor: Actor, run: JobRun, owner_id: UUID) -> None:
    """It reads one snapshot, so after a restart it begins again."""
    actor.require_exporter()
    owner = get_owner(actor, owner_id)
    owner = owner.merged_into or owner
    run.holds_text_of(owner.external_ids)
    run.begin("exporting", sum(table.rows_of(owner).count() for table in inventory.exported_tables()))
    with tempfile.TemporaryFile() as file:
        counter = cast(IO[bytes], _RowCounter(file, run.advance))
        exported, counts = write_unrecorded(actor, owner.external_id, counter)
        run.discard(files.RESULT)  # Not sooner: a step counts as progress, and it would never be given up.
        run.state |= {"memories": counts["memories"], "bytes": file.tell()}
        file.seek(0)
        for chunk in iter(partial(file.read, limits.MIB), b""):
            run.append(files.RESULT, chunk)
    with transaction.atomic():
        if run.finish():  # Only then is there a file that anybody can get.
            record_export(actor, exported, counts)


class _RowCounter:
    """An export has a row on each line."""

    def __init__(self, file: IO[bytes], advance: Callable[[int], None]) -> None:
        self._file, self._advance = file, advance

    def write(self, data: bytes) -> int:
        self._advance(data.count(b"\n  "))
        return self._file.write(data)


def may_download(actor: Actor, job: Job) -> bool:
    """The audit log names who exported it, so nobody else gets it."""
    return job.kind == JobKind.EXPORT and actor.can_export and job.started_by_id == actor.staff_id


def is_kept(job: Job) -> bool:
    return job.status == JobStatus.DONE and JobPart.objects.filter(job=job, name=files.RESULT).exists()


def finished_export(actor: Actor, job: Job) -> IO[bytes]:
    """Whole and ready to read. The caller closes it."""
    if not may_download(actor, job):
        raise Forbidden("Only the person who asked for an export can download it.")
    with ExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile())
        file.writelines(files.read_all(job.pk, files.RESULT) if is_kept(job) else ())
        if file.tell() != job.state.get("bytes"):
            raise NotFound("This export is not ready, or is no longer kept. Export the customer again.")
        file.seek(0)
        cleanup.pop_all()
    return file
