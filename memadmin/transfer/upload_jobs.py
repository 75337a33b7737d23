"""The preview and the import of a large upload, as jobs."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound, Problem
from memadmin.jobs import files
from memadmin.jobs.progress import Stopped
from memadmin.jobs.queue import has_scheduler, is_being_imported, start_job
from memadmin.jobs.runner import JobRun
from memadmin.models import Erasure, ErasureScope, Import, Job, JobKind, JobStatus, Stage
from memadmin.store.change import owner_transaction
from memadmin.store.fingerprints import keyed
from memadmin.transfer import uploads
from memadmin.transfer.files.text import Opener
from memadmin.transfer.files.trees import ARCHIVE_ERRORS
from memadmin.transfer.importer import Progress, file_label, import_memories
from memadmin.transfer.journal import Journal
from memadmin.transfer.records import NeedsChoice, Options, Report
from memadmin.transfer.uploads import Upload

# A file that is larger than this, unpacked, is left to a job.
BYTES_AT_ONCE = 64_000


@dataclass(frozen=True)
class Request:
    ticket: str
    options: Options
    name: str
    # What the admin filled in, to be shown again with the result.
    form: dict[str, str]
    # The stamp of the preview that is to be imported.
    seen: str | None = None


def needs_job(chunks: Iterable[bytes]) -> bool:
    content = b""
    for chunk in chunks:
        if len(content := content + chunk) > BYTES_AT_ONCE:
            return has_scheduler()
    with suppress(*ARCHIVE_ERRORS, ValueError), zipfile.ZipFile(BytesIO(content)) as archive:
        return sum(member.file_size for member in archive.infolist()) > BYTES_AT_ONCE and has_scheduler()
    return False


def start(actor: Actor, kind: JobKind, request: Request) -> Job:
    actor.require_admin()
    upload = uploads.upload_id(request.ticket)
    choices = keyed("options", repr(request.options)) if kind is JobKind.PREVIEW else ""
    return start_job(actor, kind, f"{kind} {upload} {choices}", {"request": request}, upload=upload)


def run_preview(actor: Actor, run: JobRun, request: Request) -> None:
    with uploads.readable(uploads.held(actor, request.ticket)) as opener:
        _keep_preview(run, request, _preview(actor, run, opener, request.options))


def run_import(actor: Actor, run: JobRun, request: Request) -> None:
    """If the preview is out of date, the result is a new preview, and nothing is imported."""
    actor.require_admin()
    if run.state.get("is_over"):
        return  # It was cut off after its last step.
    with uploads.readable(uploads.held(actor, request.ticket)) as opener:
        if "added" not in run.state:
            preview = _preview(actor, run, opener, request.options)
            is_bound = request.seen is not None or request.options.sync
            if not isinstance(preview, Report) or (is_bound and preview.stamp != request.seen):
                _keep_preview(run, request, preview)
                return
            del preview
        report = _import(actor, run, opener, request)
    with run.step():
        run.state["is_over"] = True
        files.seal(run.job.pk, files.RESULT, (replace(request, ticket=""), report)).save()
        uploads.delete(request.ticket)


def _import(actor: Actor, run: JobRun, opener: Opener, request: Request) -> Report:
    journal, progress = Journal(run, actor.now()), _shown_in(run)
    try:
        return import_memories(
            actor, opener, request.options, name=request.name, progress=progress, journal=journal
        )
    except (Stopped, Problem):
        if journal.carried.batches > 1:  # Later batches leave the owner's index to be measured at the end.
            with (
                suppress(NotFound),
                owner_transaction(actor, journal.carried.owner, Action.MEMORY_IMPORT) as change,
            ):
                change.recount()
        raise


def file_name_of(job: Job) -> str:
    """Until an import begins, only its arguments have the name. They go when the job ends."""
    if "import" in job.state:
        return Import.objects.filter(pk=job.state["import"]).values_list("file_name", flat=True).first() or ""
    with suppress(NotFound):
        if not job.finished_at and (arguments := files.read(job.pk, files.ARGUMENTS)):
            return file_label(arguments["request"].name)
    return ""


def result_of(actor: Actor, job: Job) -> tuple[Request, Upload] | None:
    """None unless it is kept. A preview is of no use without its upload, or once its import has begun."""
    if not (actor.is_admin and job.upload and job.status == JobStatus.DONE):
        return None
    if not (result := files.read(job.pk, files.RESULT)):
        return None
    request, outcome = result
    if request.ticket and (is_being_imported(job.upload) or not uploads.is_held(actor, request.ticket)):
        return None
    return request, Upload(outcome if isinstance(outcome, Report) else NeedsChoice(*outcome), request.ticket)


def _preview(actor: Actor, run: JobRun, opener: Opener, options: Options) -> Report | tuple[str, list[str]]:
    """The report, or else why the file cannot be read as chosen, with its columns."""
    try:
        report = import_memories(actor, opener, options, dry_run=True, progress=_shown_in(run))
    except Invalid as problem:
        return problem.detail, problem.columns if isinstance(problem, NeedsChoice) else []
    run.holds_text_of(report.owners)
    return report


def _keep_preview(run: JobRun, request: Request, preview: Any) -> None:
    run.discard(files.RESULT)
    run.append(files.RESULT, (request, preview))
    # A later erasure finds the result. An earlier one could not tell whom an unreadable file names.
    erasures = Erasure.objects.filter(scope=ErasureScope.OWNER, closed_at__gte=run.job.started_at)
    if not isinstance(preview, Report) and erasures.exclude(stage=Stage.WITHDRAWN).exists():
        raise Conflict("A customer was erased meanwhile, and this file may name them. Choose it again.")


def _shown_in(run: JobRun) -> Progress:
    @contextmanager
    def progress(label: str, total: int | None) -> Iterator[Callable[..., None]]:
        run.begin(label.lower(), total or 0)
        yield run.advance

    return progress
