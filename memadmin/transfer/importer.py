"""An import: read everything, then write it through the write policy, an owner and a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

from django.db import transaction
from django.db.models import QuerySet

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Mode
from memadmin.core.errors import Erased, Invalid
from memadmin.core.redaction import redact
from memadmin.models import Import, Memory
from memadmin.models.base import new_id
from memadmin.store import fingerprints
from memadmin.transfer import workers
from memadmin.transfer.files.dates import ORDERS
from memadmin.transfer.formats import detect
from memadmin.transfer.journal import Journal
from memadmin.transfer.loader import Loader
from memadmin.transfer.records import NO_COLUMN, Options, Report
from memadmin.transfer.rehearsal import rehearsing
from memadmin.transfer.spool import RecordSpool
from memadmin.transfer.throttle import WriteThrottle
from memadmin.transfer.updates import REF_PREFIX, check_sync

_STORE_CHARS = 64
# Takes a label and a total, and yields a function to call with each step's size.
Progress = Callable[[str, int | None], AbstractContextManager[Callable[..., None]]]


@contextmanager
def _no_progress(label: str, total: int | None) -> Iterator[Callable[..., None]]:
    yield lambda steps=1: None


def import_memories(
    actor: Actor,
    location: detect.Location,
    options: Options,
    *,
    name: str = "",
    dry_run: bool = False,
    progress: Progress = _no_progress,
    may_fork: bool = False,
    journal: Journal | None = None,
) -> Report:
    """A dry run takes the same steps and rolls each back, so its report is what the import would give.

    `name` is the file's, for the list of imports. `may_fork` is for a process that has no other threads.
    With a `journal`, an import that was cut off goes on where it stopped.
    """
    actor.require_admin()
    _check(options)
    with detect.opened(location) as content, progress("Reading", None) as advance:
        spool = RecordSpool(content, options, journal.read_at if journal else actor.now(), advance)
    with closing(spool):
        ref = REF_PREFIX + fingerprints.keyed("import", spool.digest, str(options.trust))[:12]
        report = Report(spool.context.format, dry_run, ref, spool.context.warnings)
        report.encoding = ", ".join(sorted(spool.context.encodings))
        report.columns, report.mapping = list(spool.context.columns.seen), spool.context.columns.mapping
        report.store = spool.store if spool.names_its_store or report.mapping.get("id") else ""
        report.note_reading(spool.digest, options)
        if options.sync:
            check_sync(spool, options, report)
        for row in spool.left_out:
            report.leave_out(row)
        owners = spool.rows_by_owner()
        entry = journal.entry if journal else None
        if not (dry_run or entry):
            entry = _start(actor, report, options, name, owners, journal)
        loader = Loader(actor, options, report, entry.pk if entry else new_id(), spool, journal)
        if dry_run:
            _rehearse(loader, spool, ref, progress)
        elif journal:
            with progress("Importing", spool.count) as advance:
                for carried, batches in journal.resume(report, spool.by_owner()):
                    loader.carry_on(carried, batches, advance)
        elif may_fork and workers.can_share(spool, options):
            with workers.started(loader) as pool, progress("Importing", spool.count) as advance:
                workers.load_all(pool, loader, spool, report, advance)
        else:
            with progress("Importing", spool.count) as advance:
                for owner, batches in spool.by_owner():
                    loader.load_owner(owner, batches, advance)
    loader.add_warnings()
    if entry and not entry.finished_at:
        _finish(actor, entry, report)
    return report


def retracted_memories(actor: Actor, report: Report) -> QuerySet[Memory]:
    """The first of them, for a person to look over."""
    rows = Memory.objects.visible_to(actor).filter(pk__in=report.first_retracted)
    return rows.select_related("owner").with_excerpts().order_by("owner__external_id", "pk")


def past_imports(actor: Actor) -> QuerySet[Import]:
    actor.require_staff()
    return Import.objects.select_related("started_by").defer("owner_prints")


def _rehearse(loader: Loader, spool: RecordSpool, ref: str, progress: Progress) -> None:
    throttle = WriteThrottle()
    with (
        progress("Checking", spool.count) as advance,
        rehearsing(ref, in_short_steps=spool.fits_short_steps) as rehearsal,
    ):
        for owner, batches in spool.by_owner():
            # All of an owner's batches stay until the end, since each can change the next one's outcome.
            with nullcontext() if rehearsal.is_private else throttle.turn(), rehearsal.of_owner(owner):
                loader.load_owner(owner, batches, rehearsal.outside(advance))


def _check(options: Options) -> None:
    limits.check_text("owner", options.owner, limits.NAME_CHARS, required=bool(options.owner))
    limits.check_text("agent", options.agent, limits.NAME_CHARS, required=bool(options.agent))
    limits.check_text("store", options.store, _STORE_CHARS, required=bool(options.store))
    if options.text_column == NO_COLUMN:
        raise Invalid("A memory needs a text. Choose its column (--text-column).")
    if options.format not in detect.FORMATS:
        raise Invalid(f"The format must be one of {', '.join(detect.FORMATS)}.")
    if options.mode not in tuple(Mode):
        raise Invalid(f"The mode must be one of {', '.join(Mode)}.")
    if options.date_order and options.date_order not in ORDERS:
        raise Invalid(f"The date order must be {' or '.join(ORDERS)}.")


def file_label(name: str) -> str:
    return redact("".join(filter(str.isprintable, name)), current_policy().redact).text[: limits.NAME_CHARS]


@transaction.atomic
def _start(
    actor: Actor, report: Report, options: Options, name: str, owners: Iterable[str], journal: Journal | None
) -> Import:
    name = file_label(name)
    entry = Import.objects.create(
        ref=report.source_ref,
        file_name=name,
        owner_prints=" ".join(map(fingerprints.short_of_owner, owners)) if name else "",
        format=report.format,
        trusted=options.trust,
        started_at=actor.now(),
        started_by_id=actor.staff_id,
    )
    record(
        actor,
        Action.IMPORT_START,
        target=entry,
        operation=entry.pk,
        format=entry.format,
        trusted=entry.trusted,
    )
    if journal:
        journal.note_start(entry)
    return entry


@transaction.atomic
def _finish(actor: Actor, entry: Import, report: Report) -> None:
    entry.finished_at, entry.owner_count = actor.now(), len(report.owners)
    if any(row.code == Erased.code for row in report.left_out):
        Import.objects.filter(pk=entry.pk).update(
            file_name="", owner_prints=""
        )  # It may name what was erased.
    entry.counts = {outcome.value: count for outcome, count in report.counts.items()}
    if report.ending:
        entry.ending, entry.counts["retracted"] = report.ending, report.retracted
    entry.save(update_fields=["finished_at", "owner_count", "counts", "ending"])
    record(actor, Action.IMPORT_FINISH, target=entry, operation=entry.pk, counts=entry.counts)
