"""Writes an import's records. Each batch is one transaction, and writing it again adds nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from uuid import UUID

from django.db import connection, transaction

from memadmin.access.api_keys import ensure_agent
from memadmin.access.lookups import lock_or_create_owner
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.audiences import clean_audience, is_open_to_all, narrowest, split_names
from memadmin.core.enums import LIVE_STATUSES, Kind, Mode, Outcome, SourceClass, Status
from memadmin.core.errors import Erased, InstructionFromOutside, Invalid, NotFound, Problem
from memadmin.core.markdown import frontmatter
from memadmin.core.paths import INDEX_PATH, clean_path, folders_above
from memadmin.core.rules.edits import Edit
from memadmin.core.sources import Source
from memadmin.models import Import, Memory
from memadmin.models.base import new_id
from memadmin.models.owners import owner_known_as
from memadmin.pages.queries import erased_paths, without_erased_links
from memadmin.recall.embeddings import embedder
from memadmin.rules.propose import ProposalInput, create_proposal
from memadmin.store.change import Change, owner_transaction
from memadmin.store.restore import link_versions
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Write, Written, write_many
from memadmin.store.write.prepare import prepare_writes
from memadmin.store.write.readers import ALREADY_WIDER, audience_notices
from memadmin.transfer.formats.columns import listed
from memadmin.transfer.journal import Carried, Journal
from memadmin.transfer.records import LeftOut, Options, Record, Report, RowOutcome
from memadmin.transfer.spool import RecordSpool
from memadmin.transfer.throttle import WriteThrottle
from memadmin.transfer.updates import Updates, warn_of

_TRUSTED, _UNTRUSTED = "system", "import"
_TRIES_READ = 10
# The store's own message is written for an agent.
_GIVES_ORDERS = "It addresses an agent or gives it orders, which text from outside may not."
_AT_AN_ERASED_PATH = (
    "A page at this path was erased, and this may be a copy of it. If it is new, give it another name."
)
_DELETED = "It was deleted where it came from."
_OUT_OF_DATE = "A later version with the same id has already been imported."


class Loader:
    def __init__(
        self,
        actor: Actor,
        options: Options,
        report: Report,
        operation: UUID,
        spool: RecordSpool,
        journal: Journal | None = None,
    ) -> None:
        self._actor, self._options, self._report, self._operation = actor, options, report, operation
        self._spool, self._replacements = spool, spool.replacements
        # What an import ends is an operation of its own: revoking the import would not bring that back.
        self._ending = journal.ending if journal else new_id()
        self._journal, self._carried = journal, Carried()
        # An id from the moment that it was asked for. Ids sort by age.
        self._began = journal.job.pk if journal else operation
        self._received_at = _first_asked(
            report.source_ref, journal.job.started_at if journal else spool.read_at
        )
        self._audience = clean_audience(split_names(options.audience))
        for notice in audience_notices("", tuple(self._audience)) if self._audience else ():
            report.warn(notice)
        self._updates = Updates(spool, options, report.notes, self._carried.endings)
        self._policy, self._throttle = current_policy(), WriteThrottle()
        if options.trust and self._policy.source_class(_TRUSTED) is not SourceClass.TRUSTED:
            self._report.warn(
                f"The policy does not trust the source type '{_TRUSTED}', so everything is a claim."
            )

    def new_report(self) -> Report:
        """The owners that follow are reported in this, for `Report.add`."""
        self._report = Report(self._report.format, self._report.dry_run, self._report.source_ref)
        return self._report

    def load_owner(self, owner: str, batches: Iterable[list[Record]], advance: Callable[..., None]) -> None:
        """A dry run calls it inside a transaction that is rolled back."""
        self.carry_on(Carried(owner), batches, advance)

    def carry_on(
        self, carried: Carried, batches: Iterable[list[Record]], advance: Callable[..., None]
    ) -> None:
        """Load the rest of an owner's rows."""
        self._carried, owner, dry_run = carried, carried.owner, self._report.dry_run
        self._updates = Updates(self._spool, self._options, self._report.notes, carried.endings)
        for batch in batches:
            carried.batches, carried.rows = carried.batches + 1, carried.rows + len(batch)
            # Measuring the index reads all of the owner's rows, so later batches leave it to the end.
            self._load_batch(owner, batch, measure=carried.batches == 1 and not dry_run)
            advance(len(batch))
        if not carried.has_ended_dropped:
            self._end_dropped(owner, measure=not dry_run)
        self._warn_of_case(owner)
        if not dry_run and (carried.versions or carried.batches > 1):
            self._finish_owner(owner, measure=carried.batches > 1)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Goes around one transaction."""
        with self._throttle.turn(), self._journal.step(self._report) if self._journal else nullcontext():
            yield

    def _load_batch(self, owner: str, batch: list[Record], *, measure: bool) -> None:
        memories = [record for record in batch if record.kind != Kind.PROCEDURAL]
        rules = [record for record in batch if record.kind == Kind.PROCEDURAL]
        prepares = self._prepares(memories)
        with ahead.keeping() if prepares else nullcontext():
            if prepares:
                now = self._actor.now()
                writes = [self._as_write(record, now) for record in memories if not record.deleted]
                prepare_writes(self._actor, self._policy, writes)
            with self._turn(), transaction.atomic() if rules else nullcontext():
                self._write(owner, memories, measure=measure)
                for rule in rules:
                    self._propose(rule)

    def _prepares(self, records: list[Record]) -> bool:
        """Preparing costs a little more in all, which is wasted on short facts under one owner's lock."""
        is_slow = embedder() is not None or any(record.path for record in records)
        return not connection.in_atomic_block and (is_slow or connection.vendor == "sqlite")

    def _end_dropped(self, owner: str, *, measure: bool) -> None:
        if not (self._options.sync or self._updates.has_endings):
            return
        with (
            self._turn(),
            suppress(NotFound),
            owner_transaction(self._actor, owner, Action.MEMORY_IMPORT, operation=self._ending) as change,
        ):
            change.measures_index, self._carried.has_ended_dropped = measure, True
            if self._options.sync:
                self._updates.find_dropped(change, owner, self._began)
            self._updates.end_dropped(change)
            for step in change.applied.steps:
                if step.memory.pk in self._carried.written:
                    continue
                if step.to_status == Status.SUPERSEDED:
                    self._report.note_step(step)
                else:
                    self._report.note_retraction(step)
                    self._report.ending = self._ending

    def _warn_of_case(self, owner: str) -> None:
        if not self._carried.paths:
            return
        pages = Memory.objects.filter(owner=owner_known_as(owner)).live().exclude(path="")
        spellings: dict[str, set[str]] = defaultdict(set)
        for path in pages.values_list("path", flat=True):
            for name in (*folders_above(path), path):
                spellings[name.casefold()].add(name)
        imported = {name.casefold() for path in self._carried.paths for name in (*folders_above(path), path)}
        twins = [spellings[name] for name in sorted(imported) if len(spellings[name]) > 1]
        if twins:
            self._report.warn(
                f"Names that differ only in case: {listed(sorted(set().union(*twins)))}. All are kept, but they "
                "collide on most laptops' disks. Rename or merge them."
            )

    def _finish_owner(self, owner: str, *, measure: bool) -> None:
        # There is no owner if every row was refused, or if they have been erased meanwhile.
        with (
            self._turn(),
            suppress(NotFound),
            owner_transaction(self._actor, owner, Action.MEMORY_IMPORT, operation=self._operation) as change,
        ):
            link_versions(change, self._carried.versions)
            if measure:
                change.recount()

    def _write(self, owner: str, records: list[Record], *, measure: bool) -> None:
        if not records:
            return
        with owner_transaction(
            self._actor, owner, Action.MEMORY_IMPORT, create=True, operation=self._operation
        ) as change:
            change.measures_index = measure
            results = self._store(change, [record for record in records if record.path != INDEX_PATH])
            indexes = [record for record in records if record.path == INDEX_PATH]
            results += self._store(change, [self._without_erased_links(change, index) for index in indexes])
            if change.touched:
                change.note(writes=sum(isinstance(result, Written) for result in results))
            for step in sorted(change.applied.steps, key=lambda step: step.memory.pk):
                if step.memory.pk not in self._carried.written:
                    self._report.note_step(step)
            # Rows that are all invalid should not leave an empty owner behind.
            change.turned_away |= all(isinstance(result, Invalid) for result in results)

    def _store(self, change: Change, records: list[Record]) -> list[Written | Problem]:
        if not records:
            return []
        updates = self._updates
        updates.prepare(change, records)
        records = self._without_erased_pages(change, self._worth_writing(change, records))
        writes = [updates.as_update(record, self._as_write(record, change.now)) for record in records]
        results = write_many(change, writes)
        for record, result in zip(records, results, strict=True):
            if isinstance(result, Written) and updates.has_come_back(change, record, result):
                # It has passed the guards as an old row. Now it is written as what the store says today.
                anew = replace(self._as_write(record, change.now), imported=False, observed_at=None)
                [result] = write_many(change, [anew])
            if isinstance(result, Problem):
                self._refused(record, result)
            else:
                is_in_file = record.has_ended(change.now) and result.memory.pk in self._carried.places
                self._report.updated += updates.note(change, record, result, is_in_file=is_in_file)
                self._accepted(change, record, result)
        return results

    def _worth_writing(self, change: Change, records: list[Record]) -> list[Record]:
        updates, kept = self._updates, []
        for record in records:
            if updates.is_out_of_date(record):
                self._report.leave_out(LeftOut(record.place, RowOutcome.SKIPPED, _OUT_OF_DATE), record.owner)
            elif record.deleted:
                updates.note(change, record, None)
                self._report.leave_out(LeftOut(record.place, RowOutcome.SKIPPED, _DELETED), record.owner)
            else:
                kept.append(record)
        return kept

    def _without_erased_pages(self, change: Change, records: list[Record]) -> list[Record]:
        """The write policy knows an erased page by its whole text, and the file may have been edited since."""
        paths = {_stored_path(record) for record in records if record.path}
        erased = erased_paths(change.owner, paths) if paths else {}
        kept = []
        for record in records:
            at = erased.get(_stored_path(record)) if erased else None
            if at is None or (self._options.trust and record.observed_at and record.observed_at >= at):
                kept.append(record)
            else:
                self._refused(record, Erased(_AT_AN_ERASED_PATH))
        return kept

    def _without_erased_links(self, change: Change, index: Record) -> Record:
        text = without_erased_links(change.owner, index.text, self._carried.erased_pages)
        if text != index.text:
            self._report.warn("Lines of MEMORY.md that link to erased pages were left out.")
        return replace(index, text=text)

    def _as_write(self, record: Record, now: datetime) -> Write:
        ended_as = Status.EXPIRED if record.status in LIVE_STATUSES else record.status
        trusted = self._options.trust and record.status != Status.CLAIMED
        return Write(
            text=record.text,
            source=Source(_TRUSTED if trusted else _UNTRUSTED, ref=self._report.source_ref),
            subject=record.subject,
            path=record.path,
            key=record.own_key,
            kind=record.kind,
            task=record.task,
            evidence=record.evidence,
            run=record.run or None,
            observed_at=record.observed_at,
            received_at=self._received_at,
            expires_at=record.expires_at,
            metadata=record.metadata,
            audience=narrowest([record.audience, self._audience]),
            internal=record.internal or self._options.internal or None,
            imported=True,
            ended_as=ended_as if record.has_ended(now) else None,
            mode=Mode.REPLACE if record.own_key else Mode(self._options.mode),
        )

    def _accepted(self, change: Change, record: Record, written: Written) -> None:
        memory, outcome = written.memory, RowOutcome(written.outcome)
        if written.outcome is not Outcome.REPEATED:
            self._carried.written[memory.pk] = None
            if memory.is_page:
                self._carried.paths[memory.path] = None
            if memory.status_as_of(change.now) not in (Status.ACTIVE, Status.CLAIMED):
                outcome = RowOutcome.HISTORY
            self._note_redactions(record, written.redacted)
        if not record.has_ended(change.now):
            self._note_overwrite(record, written)
        if record.replaced_by or record.original_id in self._replacements:
            self._carried.versions[record.original_id or str(memory.pk)] = memory.pk, record.replaced_by
        if ALREADY_WIDER in written.notices:
            self._report.warn(
                "Some rows are already stored for more readers, and stay so. Staff can change that."
            )
        if is_open_to_all(memory) and (
            record.metadata.get("audience") or record.metadata.get("internal") is True
        ):
            self._report.warn(
                "A row's 'audience' or 'internal' is only kept as metadata, and hides nothing. "
                "Import such rows by themselves, and say who may read them (--audience, --internal)."
            )
        named = record.metadata.get("source")
        if (
            outcome is RowOutcome.STORED
            and isinstance(named, str)
            and named.lower() not in self._policy.trusted_types
        ):
            self._report.warn(
                "Some rows name a source that the policy does not trust. Trusting the file overrides it."
            )
        self._report.count(record.owner, outcome)

    def _note_overwrite(self, record: Record, written: Written) -> None:
        memory = written.memory
        if written.outcome is not Outcome.REPEATED and not memory.is_page:
            # A claim replaces nothing yet, but only one on a subject can be approved.
            keys = (memory.slot, memory.replaces_id, *(row.pk for row in written.replaced))
            if earlier := next(
                (self._carried.places[key] for key in keys if key and key in self._carried.places), None
            ):
                self._report.overwrites += 1
                self._report.first_overwrite = (
                    self._report.first_overwrite or f"{record.place} replaces {earlier}"
                )
        self._carried.places[memory.pk] = self._carried.places[memory.slot] = record.place

    def add_warnings(self) -> None:
        warn_of(self._report, self._spool.default_store)
        if count := self._report.overwrites:
            rows = "1 row replaces" if count == 1 else f"{count:,} rows replace"
            when = "" if self._options.trust else " once approved"
            self._report.warnings.insert(
                0,
                f"{rows} another row of this file{when}: {self._report.first_overwrite}"
                f"{', for example' if count > 1 else ''}. "
                "To keep them all, add rather than replace (--mode add).",
            )

    def _propose(self, rule: Record) -> None:
        if rule.has_ended(self._actor.now()):
            self._report.leave_out(
                LeftOut(rule.place, RowOutcome.SKIPPED, "It is a rule that has ended."), rule.owner
            )
            return
        if not (self._options.trust and self._options.agent):
            cause = "It is a rule. To propose it, trust the import and name its agent (--trust --agent NAME)."
            self._report.leave_out(LeftOut(rule.place, RowOutcome.SKIPPED, cause), rule.owner)
            return
        request = ProposalInput(
            source=Source(_TRUSTED, ref=self._report.source_ref),
            reason=f"Imported from {self._report.format}, where it was a procedural memory.",
            edit=Edit("", rule.text),
            owner=rule.owner,
            run=rule.run or None,
            imported=True,
            observed_at=rule.observed_at,
        )
        try:
            with transaction.atomic():
                lock_or_create_owner(rule.owner, self._actor.now())
                opened = create_proposal(
                    self._actor, ensure_agent(self._actor, self._options.agent).pk, request
                )
        except Problem as problem:
            self._refused(rule, problem)
        else:
            self._note_redactions(rule, opened.proposal.redacted if opened.is_new else ())
            self._report.count(rule.owner, RowOutcome.PROPOSED if opened.is_new else RowOutcome.REPEATED)

    def _refused(self, record: Record, problem: Problem) -> None:
        if record.path and isinstance(problem, Erased):
            self._carried.erased_pages[_stored_path(record)] = frontmatter.split(record.text)[0]
        cause = _GIVES_ORDERS if isinstance(problem, InstructionFromOutside) else problem.detail
        self._report.leave_out(LeftOut(record.place, RowOutcome.REFUSED, cause, problem.code), record.owner)

    def _note_redactions(self, record: Record, kinds: Iterable[str]) -> None:
        for kind in kinds:
            self._report.redacted[kind].append(record.place)


def _first_asked(ref: str, asked_at: datetime) -> datetime:
    """Importing a file again, to add what a stopped import left, does not make its rows newer."""
    latest = Import.objects.order_by("-pk").only("ref", "started_at", "finished_at")[:_TRIES_READ]
    stopped = takewhile(lambda each: each.ref == ref and each.finished_at is None, latest)
    return min([asked_at, *(each.started_at for each in stopped)])


def _stored_path(record: Record) -> str:
    """Empty for a fact, and for a path that the write policy will refuse."""
    try:
        return clean_path(record.path)
    except Invalid:
        return ""
