"""A job in words: how far it is, or what came of it and what can be done next."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Q
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.jobs import files
from memadmin.jobs.queue import may_cancel
from memadmin.models import Job, JobKind, JobStatus, Memory, Owner, Transition
from memadmin.privacy.export_job import is_kept, may_download
from memadmin.review.sources.blocks import blocked_among
from memadmin.review.sources.queries import GroupBy, SourceGroup, get_source_group
from memadmin.review.sources.revoke import RevokeResult, proposed_by
from memadmin.transfer.upload_jobs import file_name_of
from memadmin.web.components import badge, number
from memadmin.web.staff.imports.forms import form_error_message
from memadmin.web.staff.jobs.messages import revoked_message, statuses_in_words, undone_message
from memadmin.web.wording import staff_message

TITLES: dict[str, Any] = {
    JobKind.PREVIEW: _("Preview a file"),
    JobKind.IMPORT: _("Import a file"),
    JobKind.EXPORT: _("Export a customer"),
    JobKind.REVOKE: _("Revoke a source"),
    JobKind.UNDO: _("Undo"),
    JobKind.CHECK: _("Check a customer’s memories"),
}
_BADGES: dict[str, tuple[Any, str, str]] = {
    JobStatus.WAITING: (_("Waiting"), "neutral", "clock"),
    JobStatus.RUNNING: (_("Running"), "info", "arrow-path"),
    JobStatus.DONE: (_("Finished"), "good", "check-circle"),
    JobStatus.CANCELLED: (_("Cancelled"), "neutral", "x-circle"),
    JobStatus.FAILED: (_("Failed"), "bad", "exclamation-circle"),
    JobStatus.ERASED: (_("Stopped"), "warn", "exclamation-triangle"),
}
_STAGES = {
    "reading": _("Reading the file"),
    "checking": _("Checking what will change"),
    "importing": _("Importing"),
    "exporting": _("Exporting"),
    "revoking": _("Revoking"),
    "undoing": _("Undoing"),
    "upkeep": _("Running the checks"),
    "upkeep_again": _("Checking once more, as something was written meanwhile"),
}


@dataclass
class Outcome:
    # Why it stopped early.
    reason: str = ""
    sentences: list[str] = field(default_factory=list)
    # Each is a URL and a label. The first is the likeliest next step.
    links: list[tuple[str, str]] = field(default_factory=list)
    undo_url: str = ""
    undo_to: str = ""
    download_url: str = ""


def job_badge(job: Job) -> str:
    if (job.kind, job.status) == (JobKind.IMPORT, JobStatus.DONE) and "added" not in job.state:
        return badge(gettext("Not imported"), "warn", "exclamation-triangle")  # Its preview was out of date.
    label, tone, icon = _BADGES[job.status]
    share = f" {_percent(job)}%" if job.status == JobStatus.RUNNING and job.total else ""
    return badge(f"{label}{share}", tone, icon)


def subject_of(actor: Actor, job: Job) -> str:
    """The source, customer or file. It is looked up, so that it goes when it is erased."""
    if source := _source(actor, job):
        return source.label
    if owner := Owner.objects.filter(pk=job.state.get("owner")).first():
        return owner.display_name
    return file_name_of(job) if job.upload else ""


def _source(actor: Actor, job: Job) -> SourceGroup | None:
    if job.kind == JobKind.REVOKE:
        by, example = job.state["source"]
        with suppress(NotFound):
            return get_source_group(actor, GroupBy(by), UUID(example))
    return None


def progress_of(job: Job, now: datetime) -> dict[str, Any]:
    is_running = job.status == JobStatus.RUNNING and job.due_at > now
    if is_running or job.finished_at:
        stage = _STAGES.get(job.stage, gettext("Starting"))
    else:
        stage = gettext("Interrupted. It goes on by itself") if job.stage else gettext("Waiting for its turn")
    return {"stage": stage, "done": min(job.done, job.total or job.done), "percent": _percent(job)}


def _percent(job: Job) -> int:
    return min(100, 100 * job.done // job.total) if job.total else 0


def outcome_of(actor: Actor, job: Job) -> Outcome:
    outcome = Outcome(_reason(job))
    _DESCRIBERS[job.kind](actor, job, outcome)
    return outcome


def _reason(job: Job) -> str:
    if job.status == JobStatus.ERASED and job.kind == JobKind.EXPORT:
        return gettext("Something that it held was erased or split off, so it was stopped.")
    if job.status == JobStatus.ERASED:
        return gettext(
            "A customer in the file was erased, so it was stopped and the file was deleted. "
            "Take their rows out before you import it again."
        )
    if job.status != JobStatus.FAILED:
        return ""
    if detail := files.read(job.pk, files.PROBLEM):
        return form_error_message(detail) if job.upload else staff_message(detail)
    return gettext("It could not be finished. The server’s log may say why.")


def _revocation(actor: Actor, job: Job, outcome: Outcome) -> None:
    source, state, is_partial = _source(actor, job), job.state, True
    if source:  # A colleague who joined the job may have ticked the block, and anybody may have lifted it.
        state = state | {"blocked": bool(blocked_among(source.by, [source.name]))}
    page = reverse("source", args=state["source"]) if source else reverse("sources")
    if "operation" in state:
        result = RevokeResult.of(state)
        is_partial = result.is_partial
        outcome.sentences.append(revoked_message(result, proposed_by(actor, source).waiting if source else 0))
        steps = Transition.objects.filter(operation=result.operation)
        if not steps.filter(cancelled=False).exists():
            outcome.sentences += [gettext("It has since been undone.")] * steps.exists()
        elif actor.is_admin or job.started_by_id == actor.staff_id:
            outcome.undo_url, outcome.undo_to = reverse("undo", args=[result.operation]), page
    else:
        outcome.sentences.append(gettext("Nothing was revoked."))
        outcome.sentences += [gettext("The source is blocked now.")] * state["blocked"]
    if source and is_partial:
        outcome.links.append((reverse("source_revoke", args=state["source"]), gettext("See what is left")))
    outcome.links.append((page, gettext("See the source") if source else gettext("Sources")))


def _undo(actor: Actor, job: Job, outcome: Outcome) -> None:
    state = job.state
    if not state.get("rows"):
        outcome.sentences.append(gettext("Nothing was undone."))
    elif not Transition.objects.filter(operation=state["reversal"]).exists():
        outcome.sentences.append(gettext("What it undid has since been erased or purged."))
    elif job.status == JobStatus.DONE:
        figures = state["owners"], state["refused"], state["partly"]
        outcome.sentences.append(undone_message(state["counts"], *figures))
    else:
        outcome.sentences.append(gettext("Undone in part."))
        outcome.sentences += [gettext("Now %s.") % statuses_in_words(state["counts"])] * bool(state["counts"])
    if state.get("refused") and job.status == JobStatus.DONE:
        detail, memory_id = state["refusal"]
        outcome.reason = staff_message(detail)
        if memory_id and Memory.objects.filter(pk=memory_id).exists():
            outcome.links.append((reverse("memory", args=[memory_id]), gettext("See what is in the way")))
    left = Transition.objects.filter(operation=state["operation"], cancelled=False)
    if may_cancel(actor, job) and left.exists():
        outcome.links.append((reverse("decision", args=[state["operation"]]), gettext("See what is left")))
    outcome.links.append((reverse("decisions"), gettext("My recent decisions")))


def _export(actor: Actor, job: Job, outcome: Outcome) -> None:
    if is_kept(job):
        count = job.state["memories"]
        words = ngettext(
            "Exported %(count)s memory and everything else, in %(size)s.",
            "Exported %(count)s memories and everything else, in %(size)s.",
            count,
        )
        outcome.sentences.append(words % {"count": number(count), "size": filesizeformat(job.state["bytes"])})
        outcome.sentences.append(gettext("The person who asked for it can download it for an hour."))
        outcome.download_url = reverse("job_download", args=[job.pk]) if may_download(actor, job) else ""
    elif job.status == JobStatus.DONE:
        outcome.sentences.append(
            gettext("The file has been deleted, as it is after an hour, an erasure or a split.")
        )
    else:
        outcome.sentences.append(gettext("No file was made."))
    if Owner.objects.filter(pk=job.state["owner"]).exists():
        outcome.links.append((reverse("owner", args=[job.state["owner"]]), gettext("See the customer")))


def _check(actor: Actor, job: Job, outcome: Outcome) -> None:
    outcome.sentences.append(
        gettext("Checked.")
        if job.status == JobStatus.DONE
        else gettext("The check was not finished, so findings may be missing.")
    )
    if "opened" in job.state:
        outcome.sentences.append(gettext("New findings: %(opened)d. Closed: %(closed)d.") % job.state)
    if Owner.objects.filter(pk=job.state["owner"]).exists():
        findings = reverse("upkeep", query={"owner": job.state["owner"]})
        outcome.links.append((findings, gettext("See the findings")))


def _import(actor: Actor, job: Job, outcome: Outcome) -> None:
    """While the whole report is kept, the job's page is that report."""
    state = job.state
    if "added" not in state and (other := _import_of_same_file(job)):
        outcome.sentences.append(gettext("An import of this file has been started."))
        outcome.links.append((reverse("job", args=[other.pk]), gettext("See the import")))
    elif job.kind == JobKind.PREVIEW and job.status == JobStatus.DONE:
        outcome.sentences.append(gettext("This preview is no longer kept."))
    elif "added" not in state:
        outcome.sentences.append(gettext("Nothing was imported, and the upload is deleted."))
    else:
        words = ngettext("Imported %s memory.", "Imported %s memories.", state["added"])
        outcome.sentences.append(words % number(state["added"]))
        has_rows = Memory.objects.filter(GroupBy.REF.is_named(state["ref"])).exists()
        outcome.sentences += [gettext("None of them is left.")] * (state["added"] > 0 and not has_rows)
        if state["retracted"]:
            outcome.sentences.append(
                gettext("Retracted %s that the store had dropped.") % number(state["retracted"])
            )
        if not state.get("is_over") and (has_rows or not state["added"]):
            outcome.sentences.append(
                gettext(
                    "Import the file again to add the rest, or revoke its source to take back what it wrote."
                )
            )
        if state["retracted"]:
            outcome.links.append(
                (reverse("decision", args=[state["ending"]]), gettext("See what it retracted"))
            )
        if state["added"] and has_rows:
            outcome.links.append(("/find/?" + urlencode({"q": state["ref"]}), gettext("See what it wrote")))
    outcome.links.append((reverse("imports"), gettext("Imports")))


def _import_of_same_file(job: Job) -> Job | None:
    imports = Job.objects.filter(kind=JobKind.IMPORT, upload=job.upload)
    return imports.filter(Q(finished_at=None) | Q(state__has_key="added")).first()


_DESCRIBERS: dict[str, Callable[[Actor, Job, Outcome], None]] = {
    JobKind.PREVIEW: _import,
    JobKind.IMPORT: _import,
    JobKind.EXPORT: _export,
    JobKind.REVOKE: _revocation,
    JobKind.UNDO: _undo,
    JobKind.CHECK: _check,
}
