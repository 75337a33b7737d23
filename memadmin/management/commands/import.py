import threading
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from django.core.cache import cache

from memadmin.access.actors import system_actor
from memadmin.core.enums import Mode
from memadmin.core.errors import Conflict, Invalid
from memadmin.management import base
from memadmin.transfer.files.dates import ORDERS
from memadmin.transfer.formats.columns import NAMES
from memadmin.transfer.formats.detect import FORMATS
from memadmin.transfer.importer import import_memories, retracted_memories
from memadmin.transfer.records import Options, Report, RowOutcome
from memadmin.transfer.restore import restore_export
from memadmin.transfer.uploads import HELD_FOR

_OWNERS_SHOWN = 20
_MEANINGS = {
    RowOutcome.STORED: "stored",
    RowOutcome.CLAIMED: "claimed, for review",
    RowOutcome.HISTORY: "kept as history",
    RowOutcome.PROPOSED: "proposed as rules",
    RowOutcome.REPEATED: "already known",
    RowOutcome.REFUSED: "refused",
    RowOutcome.SKIPPED: "skipped",
    RowOutcome.UNREADABLE: "unreadable",
}


class Command(base.Command):
    help = "Read a memory folder or another store's export: as claims, or with --trust as active memories."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("path", type=Path, help="a file, a folder, a folder of projects or a zip archive")
        add("--owner", metavar="ID", help="the owner of the rows that name none")
        add("--format", default="auto", choices=FORMATS, help="default: by content")
        add("--trust", action="store_true", help="store as the source 'system', without review")
        add(
            "--mode",
            default=Mode.REPLACE.value,
            choices=[mode.value for mode in Mode],
            help="a fact replaces its subject's others (default), is added to them, or memadmin decides",
        )
        add("--dry-run", action="store_true", help="report what would happen, and change nothing")
        add("--agent", default="", metavar="NAME", help="the agent that rules in the file are proposed for")
        add(
            "--audience",
            default="",
            metavar="AGENTS",
            help="the only agents that may read it, with commas between",
        )
        add("--internal", action="store_true", help="keep it off the portal")
        add("--restore", action="store_true", help="keep the ids, statuses and history of a memadmin export")
        add("--strict", action="store_true", help="import nothing if any row cannot be read")
        add(
            "--owner-segment",
            type=int,
            metavar="N",
            help="LangGraph: 0 is first, -1 (default) last",
        )
        add("--date-order", default="", choices=ORDERS, help="for dates such as 01/02/2026")
        add("--encoding", default="", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
        for part in NAMES:
            add(f"--{part}-column", default="", metavar="NAME", help=f"the column with the {part}, or 'none'")
        add("--store", default="", metavar="NAME", help="the store that this is an export of: its ids update")
        add("--sync", action="store_true", help="also retract what that store no longer has, after a preview")
        add("--whole", action="store_true", help="with --sync, the export is whole despite its size")
        add("--yes", action="store_true", help="with --sync, do not ask")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["owner"] == "":
            raise Invalid("--owner is empty. Give an id, or leave it out.")
        actor, path, dry_run = system_actor(), Path(options["path"]).expanduser(), options["dry_run"]
        if options["restore"]:
            if options["sync"]:
                raise Invalid(
                    "--restore brings in a new owner, so there is nothing to --sync. Leave one out."
                )
            if options["audience"] or options["internal"]:
                raise Invalid(
                    "--restore keeps each memory's own readers. Leave --audience and --internal out."
                )
            if options["owner"]:
                self.note("An export is restored under its own owner, so --owner is not used.")
            report = restore_export(actor, path, dry_run=dry_run)
        else:
            chosen = {field.name: options[field.name] for field in fields(Options)}
            settings = Options(**{name: value for name, value in chosen.items() if value is not None})
            run = partial(
                import_memories,
                actor,
                path,
                settings,
                name=path.resolve().name,
                progress=self.progress,
                may_fork=threading.active_count() == 1,
            )
            report = (
                self._sync(run, dry_run=dry_run, yes=options["yes"])
                if settings.sync
                else run(dry_run=dry_run)
            )
        self.report(report.as_json(), _in_words(report))

    def _sync(self, run: Callable[..., Report], *, dry_run: bool, yes: bool) -> Report:
        """It retracts only what a recent dry run has shown, or what is shown and confirmed now."""
        if yes and not dry_run:
            return run()
        preview = run(dry_run=True)
        shown = f"import-preview:{preview.stamp}"
        if dry_run:
            cache.set(shown, True, HELD_FOR.total_seconds())
            return preview
        if preview.retracted and not cache.get(shown):
            self.note(_in_words(preview))
            base.confirm(f"This retracts {preview.retracted:,} of the memories that are here.", yes)
            if run(dry_run=True).stamp != preview.stamp:
                raise Conflict("What this would do has changed since the preview. Run it again.")
        cache.delete(shown)
        report = run()
        if report.stamp != preview.stamp:
            report.warn("Memories changed while the import ran, so the result differs from the preview.")
        return report


def _in_words(report: Report) -> str:
    return "\n".join(map(_printable, _lines(report)))


def _lines(report: Report) -> Iterator[str]:
    owners = f"{len(report.owners):,} owner{'' if len(report.owners) == 1 else 's'}"
    done = "Dry run: nothing was changed. Would import" if report.dry_run else "Imported"
    yield f"{done} {report.added:,} for {owners} (format: {report.format})."
    if report.encoding:
        yield f"Encoding: {report.encoding}"
    if report.mapping:
        parts = (f"{part}: {', '.join(names) or 'none'}" for part, names in report.mapping.items())
        yield f"Columns: {'; '.join(parts)}"
    if report.store:
        yield f"Store: {report.store}"
    yield from (
        f"{report.counts[outcome]:>9,} {_MEANINGS[outcome]}"
        for outcome in RowOutcome
        if report.counts[outcome]
    )
    if report.replaced or report.closed:
        yield f"Of what was here before: {report.replaced:,} active replaced, {report.closed:,} claims closed."
    if report.updated:
        yield f"Updates of rows with the same id: {report.updated:,}."
    if report.retracted:
        yield from _retractions(report)
    for owner, counts in list(report.owners.items())[:_OWNERS_SHOWN]:
        yield f"Owner {owner}: " + ", ".join(
            f"{counts[outcome]:,} {outcome}" for outcome in RowOutcome if counts[outcome]
        )
    if len(report.owners) > _OWNERS_SHOWN:
        yield f"And {len(report.owners) - _OWNERS_SHOWN:,} more owners, which --json lists."
    for kind, places in report.redacted.items():
        yield f"Redacted {kind.replace('_', ' ')}: {'; '.join(places)}"
    for outcome, cause, places in report.by_cause():
        yield f"{outcome.capitalize()}: {cause}"
        yield from (f"    {place}" for place in places)
    yield from (f"Warning: {warning}" for warning in report.warnings)
    if report.source_ref and report.added and not report.dry_run:
        yield f"Its source is {report.source_ref}. Search the dashboard for that to review or revoke it whole."


def _retractions(report: Report) -> Iterator[str]:
    done = "Would retract" if report.dry_run else "Retracted"
    yield f"{done} {report.retracted:,} that the store has ended or no longer has:"
    for memory in retracted_memories(system_actor(), report):
        yield f"    {memory.owner.external_id}: {memory.path or memory.excerpt[:100]}"  # type: ignore[attr-defined]
    if more := report.retracted - len(report.first_retracted):
        yield f"    And {more:,} more."
    if not report.dry_run:
        yield "An admin can undo that at /imports/."


def _printable(line: str) -> str:
    """Names come from the file, and must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
