"""What a later export of a store does to the memories that an earlier one brought: updates, ends, syncs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, MutableMapping, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from memadmin.audit.actions import Action
from memadmin.core.enums import LIVE_STATUSES, Kind, Outcome, Status
from memadmin.models import Memory, Origin, Owner, Repeat, Transition
from memadmin.store.change import Change
from memadmin.store.derived.fields import expiry_for
from memadmin.store.write.pipeline import Write, Written
from memadmin.transfer.records import NeedsChoice, Options, Record, Report, RowOutcome
from memadmin.transfer.spool import UNNAMED_TABLE, RecordSpool

REF_PREFIX = "import-"
# Losing more than half of a store's rows looks like a cut, from this many on.
_MANY_ROWS = 10
_BATCH = 500
_VERSIONS_READ = 20
_NOTES = {
    "unnamed": "Rows with the id of an earlier row, and other words: {count:,}. Both are kept. If this is a later "
    "export of the same store, give that store's name, “{store}”, to update them (--store).",
    "renamed": "Rows whose id was imported before with no store name: {count:,}. Those memories are not updated. "
    "If they are from this store, call it “{default}” (--store).",
    "reverted": "Rows that say what an earlier export said, and have been updated since: {count:,}. They change "
    "nothing. If this export is the latest, sync it (--sync).",
    "unreviewed": "Active memories that this file ends or changes, and that stay as they are: {count:,}. "
    "To apply that, trust the file or sync it (--trust or --sync).",
    "kept": "Memories that this store has dropped, and that stay because they are pinned, or because another row or "
    "source also says them: {count:,}.",
    "still live": "Rows that have ended in the file, but repeat a memory that is still in use here: {count:,}. "
    "Retract those by hand if they are no longer true.",
}


def check_sync(spool: RecordSpool, options: Options, report: Report) -> None:
    """Refuse to sync from a file that may not be all of its store, or not the latest."""

    def refuse(sign: str, *, may_be_chance: bool = False) -> NeedsChoice:
        cure = "Export it again, or import it without syncing (--sync)."
        cure += " If you have checked that it is all of the store, say so (--whole)." * may_be_chance
        return NeedsChoice(
            f"Nothing was changed: this export may be cut off or old. {sign} {cure}", report.columns
        )

    if not spool.names_its_store:
        raise NeedsChoice(
            "To sync, name the store that this file comes from, as you did when you first imported it (--store NAME).",
            report.columns,
        )
    if unreadable := next((row for row in spool.left_out if row.outcome is RowOutcome.UNREADABLE), None):
        raise refuse(f"Cannot read {unreadable.place}: {unreadable.cause}")
    if spool.context.incomplete or not spool.count:
        raise refuse(spool.context.incomplete or "It has no rows.")
    owners, absent, held, missing = spool.rows_by_owner(), set[str](), 0, 0
    round_counts = spool.context.round_counts
    origins = Origin.objects.filter(store=spool.store, ended=False, memory__status__in=LIVE_STATUSES)
    merged_id = Owner.with_merged.filter(pk=OuterRef("filed_under")).values("external_id")
    columns = (Coalesce(Subquery(merged_id), "owner__external_id"), "foreign_id", "digest", "changed_at")
    for owner, foreign_id, digest, changed_at in origins.values_list(*columns).iterator(_BATCH):
        if owner not in owners:
            absent.add(owner)
            continue
        in_file = spool.changed_at(owner, foreign_id or digest)
        if in_file is not None and changed_at and in_file < changed_at.timestamp():
            raise refuse("A later version of one of its rows has already been imported.")
        held, missing = held + 1, missing + (in_file is None)
        if in_file is None and not options.whole and (sign := round_counts.get(owner, round_counts.get(""))):
            raise refuse(sign, may_be_chance=True)
    if missing >= _MANY_ROWS and 2 * missing > held and not options.whole:
        sign = f"It lacks {missing:,} of the {held:,} memories that its owners have from this store."
        raise refuse(sign, may_be_chance=True)
    if absent:
        report.warn(
            f"Owners who have memories from this store, are not in the file and keep them: {len(absent):,}."
        )
    elif not held:
        report.warn(
            f"No memory here came from a store called “{spool.store}”, so there is nothing to retract."
        )


def warn_of(report: Report, default_store: str) -> None:
    for name, words in _NOTES.items():
        if count := report.notes[name]:
            report.warn(words.format(count=count, store=report.store, default=default_store))


class Updates:
    """For one owner. Each batch calls `prepare`, `as_update` and `note`; `end_dropped` comes last."""

    def __init__(
        self, spool: RecordSpool, options: Options, notes: Counter[str], endings: MutableMapping[UUID, Status]
    ) -> None:
        self._spool, self._options, self._notes = spool, options, notes
        self._store, self._by_id = spool.store, spool.names_its_store
        self._may_end_active = options.trust or options.sync
        self._endings = endings
        # For the batch at hand, by a row's key: its latest origin, and every memory that it has been.
        self._current: dict[str, Origin] = {}
        self._versions: dict[str, list[UUID]] = defaultdict(list)
        # And by memory: the live rows that stand for it, and the stores' rows that say it.
        self._live: dict[UUID, list[Memory]] = {}
        self._holders: dict[UUID, set[tuple[str, str]]] = defaultdict(set)
        self._replaced: set[UUID] = set()

    def _origins(self, change: Change) -> QuerySet[Origin]:
        """The store still has a merged owner's ids apart, and a row of one is not missing from the other."""
        return Origin.objects.filter(
            owner=change.owner, filed_under=change.owner.reached_by, store=self._store
        )

    def _holders_of(self, memory_ids: Collection[UUID]) -> dict[UUID, set[tuple[str, str]]]:
        holders = defaultdict(set)
        for origin in Origin.objects.filter(memory__in=memory_ids, ended=False) if memory_ids else ():
            # Nothing would ever say that a table with no name has dropped a row.
            if origin.store != UNNAMED_TABLE or origin.store == self._store:
                holders[origin.memory_id].add((origin.store, origin.foreign_id or origin.digest))
        return holders

    def _remember(self, origin: Origin) -> None:
        key = origin.foreign_id or origin.digest
        self._current[key] = origin
        self._versions[key].append(origin.memory_id)

    def _known(self, record: Record) -> Origin | None:
        return self._current.get(record.key) if self._by_id else None

    def prepare(self, change: Change, records: Sequence[Record]) -> None:
        """Read what stands for these rows now, which may be a version that staff made."""
        change.flush()
        self._current, self._versions, self._replaced = {}, defaultdict(list), set()
        foreign_ids = [record.original_id for record in records if record.original_id]
        digests = [record.digest for record in records if self._by_id and not record.original_id]
        found = [*self._origins(change).filter(foreign_id__in=foreign_ids)] if foreign_ids else []
        found += self._origins(change).filter(foreign_id="", digest__in=digests) if digests else []
        for origin in sorted(found, key=lambda origin: origin.pk):
            self._remember(origin)
        if foreign_ids and self._store != self._spool.default_store:
            new = [foreign_id for foreign_id in foreign_ids if foreign_id not in self._current]
            unnamed = Origin.objects.filter(owner=change.owner, store=self._spool.default_store, ended=False)
            self._notes["renamed"] += (
                unnamed.filter(foreign_id__in=new).values("foreign_id").distinct().count()
            )
        ids = [pk for versions in self._versions.values() for pk in versions[-_VERSIONS_READ:] if self._by_id]
        versions = change.filter(pk__in=ids) if ids else []
        in_chain: dict[UUID, list[Memory]] = defaultdict(list)
        chains = {row.chain for row in versions}
        for row in change.filter(chain__in=chains, status__in=LIVE_STATUSES) if chains else ():
            in_chain[row.chain].append(row)
        self._live = {
            row.pk: [each for each in in_chain[row.chain] if each is row or each.status == Status.ACTIVE]
            for row in versions
        }
        self._holders = self._holders_of({row.pk for rows in self._live.values() for row in rows})

    def is_out_of_date(self, record: Record) -> bool:
        known = self._known(record)
        if not (known and known.changed_at and record.changed_at):
            return False
        return record.changed_at < known.changed_at and known.digest != record.digest

    def as_update(self, record: Record, write: Write) -> Write:
        known = self._known(record)
        if known is None or write.ended_as or (known.digest == record.digest and not known.ended):
            return write
        if _is_later(record, known) and record.kind != Kind.EPISODIC:
            write = replace(write, observed_at=record.changed_at)
        # Rows that are updated together each let go of a memory that they shared.
        self._holders[known.memory_id].discard((self._store, record.key))
        standing = sorted(self._standing(record), key=lambda row: row.status != Status.ACTIVE)
        targets = [row for row in standing if _can_replace(record, row) and row.pk not in self._replaced]
        if not targets or known.digest == record.digest:
            return write
        self._replaced.add(targets[0].pk)
        return replace(write, supersedes=targets[0].pk)

    def _standing(self, record: Record) -> list[Memory]:
        """The live memories that are this row's, and no other row's."""
        name = self._store, record.key
        rows = {row.pk: row for pk in self._versions[record.key] for row in self._live.get(pk, ())}
        return [
            row for row in rows.values() if row.status in LIVE_STATUSES and self._holders[row.pk] <= {name}
        ]

    def has_come_back(self, change: Change, record: Record, written: Written) -> bool:
        """Whether the store says anew what its own history had ended here. Staff's decisions stay."""
        known, memory = self._known(record), written.memory
        if written.outcome is not Outcome.REPEATED or memory.status in LIVE_STATUSES:
            return False
        if record.has_ended(change.now) or not self._by_id:
            return False
        if known is None:
            is_news = bool(record.original_id)
        elif memory.pk in self._versions[record.key] and not self._is_current(record, known):
            is_news = False
        else:
            is_news = known.ended or known.digest not in ("", record.digest)
        if not (is_news and self._origins(change).filter(memory=memory).exists()):
            return False
        steps = Transition.objects.filter(memory=memory, cancelled=False).exclude(from_status=F("to_status"))
        ended_by = steps.order_by("-pk").values_list("action", flat=True)
        return ended_by.first() in (Action.MEMORY_IMPORT, Action.CLAIM_APPROVE)

    def _is_current(self, record: Record, known: Origin) -> bool:
        return self._options.sync or _is_later(record, known)

    def note(
        self, change: Change, record: Record, written: Written | None, *, is_in_file: bool = False
    ) -> bool:
        """Returns whether the row updated an earlier one. `written` is None for a deleted row.

        `is_in_file` says that another row of the file, which has not ended, says the same.
        """
        known, has_ended = self._known(record), record.has_ended(change.now)
        if known and has_ended and not is_in_file:
            self._end(change, record, known)
        if written is None:
            return False
        memory, is_repeat = written.memory, written.outcome is Outcome.REPEATED
        self._notes["still live"] += (
            has_ended and memory.status in LIVE_STATUSES and not (known or is_in_file)
        )
        is_update = False
        if known and not has_ended:
            is_current = self._is_current(record, known)
            if memory.pk != known.memory_id and memory.pk in self._versions[record.key] and not is_current:
                self._notes["reverted"] += known.digest != record.digest
                self._holders[known.memory_id] |= set() if known.ended else {(self._store, record.key)}
                return False
            if memory.pk != known.memory_id and memory.status in LIVE_STATUSES:
                self._retire_earlier(record, memory)
            is_too_late = (
                memory.status == Status.SUPERSEDED and memory.source_trusted and not memory.confirmed_at
            )
            is_update = known.digest != record.digest and not (is_repeat or is_too_late)
            is_update |= is_repeat and self._follow_expiry(change, record, memory)
        self._keep_origin(change, record, memory, has_ended and not is_in_file)
        return is_update

    def _keep_origin(self, change: Change, record: Record, memory: Memory, ended: bool) -> None:
        if not (self._by_id or record.original_id):
            return
        digest, latest = record.digest, self._current.get(record.key)
        if latest and latest.memory_id == memory.pk:
            # Only a sync, or a later date, says that a row which had ended is back.
            ended |= latest.ended and memory.status not in LIVE_STATUSES
            changed_at = max(filter(None, (latest.changed_at, record.changed_at)), default=None)
            if (latest.digest, latest.changed_at, latest.ended) != (digest, changed_at, ended):
                Origin.objects.filter(pk=latest.pk).update(digest=digest, changed_at=changed_at, ended=ended)
            latest.digest, latest.changed_at, latest.ended = digest, changed_at, ended
            self._holders[memory.pk] |= set() if ended else {(self._store, record.key)}
            return
        if latest and not self._by_id:
            if memory.pk in self._versions[record.key]:
                return
            # Ids sort by age, so this counts only rows that an earlier import wrote.
            self._notes["unnamed"] += latest.memory_id < change.operation
        if latest:
            self._let_go(change, record)
        origin = Origin(
            owner=change.owner,
            memory_id=memory.pk,
            store=self._store,
            foreign_id=record.original_id,
            digest=digest,
            changed_at=record.changed_at,
            ended=ended,
        )
        change.attach(origin)
        self._remember(origin)
        self._holders[memory.pk] |= set() if ended else {(self._store, record.key)}

    def _retire_earlier(self, record: Record, successor: Memory) -> None:
        """The write policy replaces what it can. That leaves claims, episodes and pages that have moved."""
        for row in self._standing(record):
            if row.pk == successor.pk or row.pk not in self._versions[record.key]:
                continue
            if row.status == Status.CLAIMED or (successor.status == Status.ACTIVE and self._may_end_active):
                self._endings[row.pk] = Status.SUPERSEDED
            elif row.pk != successor.replaces_id:
                self._notes["unreviewed"] += 1

    def _follow_expiry(self, change: Change, record: Record, memory: Memory) -> bool:
        end = record.expires_at
        if not end or end == memory.fixed_expiry or memory.status not in LIVE_STATUSES or memory.pinned:
            return False
        if not _was_imported(memory) or (memory.status == Status.ACTIVE and not self._may_end_active):
            self._notes["unreviewed"] += 1
            return False
        expires_at = expiry_for(memory, change.policy, memory.status, memory.status_at, end)
        change.step(memory, fixed_expiry=end, expires_at=expires_at)
        return True

    def _end(self, change: Change, record: Record, known: Origin) -> None:
        if known.changed_at and record.changed_at and record.changed_at < known.changed_at:
            return
        status = Status.EXPIRED if record.status in LIVE_STATUSES else record.status
        self._let_go(change, record)
        self._endings.update(dict.fromkeys(self._versions[record.key], status))

    def _let_go(self, change: Change, record: Record) -> None:
        latest = self._current[record.key]
        self._holders[latest.memory_id].discard((self._store, record.key))
        latest.ended = True
        same_words = {} if record.original_id else {"digest": record.digest}
        self._origins(change).filter(foreign_id=record.original_id, **same_words).update(ended=True)

    def find_dropped(self, change: Change, owner: str, began: UUID) -> None:
        """A row that another import has brought since this one began is not missing: it is newer than the file."""
        origins = self._origins(change).filter(
            Q(ended=False) | Q(memory__status__in=LIVE_STATUSES), pk__lt=began
        )
        rows = origins.values_list("pk", "memory", "foreign_id", "digest").iterator(_BATCH)
        dropped = [
            (pk, memory_id)
            for pk, memory_id, foreign_id, digest in rows
            if self._spool.changed_at(owner, foreign_id or digest) is None
        ]
        self._endings.update({memory_id: Status.RETRACTED for _, memory_id in dropped})
        for start in range(0, len(dropped), _BATCH):
            Origin.objects.filter(pk__in=[pk for pk, _ in dropped[start : start + _BATCH]]).update(ended=True)

    @property
    def has_endings(self) -> bool:
        return bool(self._endings)

    def end_dropped(self, change: Change) -> None:
        for row, is_said_elsewhere in self._ending_rows(change):
            status = self._endings[row.pk]
            if is_said_elsewhere or row.pinned or not _was_imported(row):
                self._notes["kept"] += 1
            elif row.status == Status.ACTIVE and not self._may_end_active:
                self._notes["unreviewed"] += 1
            else:
                change.step(
                    row, status=status, **({"expires_at": change.now} if status == Status.EXPIRED else {})
                )

    def _ending_rows(self, change: Change) -> Iterator[tuple[Memory, bool]]:
        ids = sorted(self._endings)
        for start in range(0, len(ids), _BATCH):
            rows = change.filter(pk__in=ids[start : start + _BATCH], status__in=LIVE_STATUSES)
            repeats = Repeat.objects.filter(~Q(source_ref__startswith=REF_PREFIX), source_trusted=True)
            said = set(repeats.filter(memory__in=rows).values_list("memory", flat=True))
            said.update(self._holders_of([row.pk for row in rows]))
            yield from ((row, row.pk in said or row.confirmed_via in ("owner", "user")) for row in rows)


def _is_later(record: Record, known: Origin) -> bool:
    return bool(record.changed_at and known.changed_at and record.changed_at > known.changed_at)


def _was_imported(memory: Memory) -> bool:
    return memory.source_ref.startswith(REF_PREFIX) and memory.agent_id is None


def _can_replace(record: Record, memory: Memory) -> bool:
    """A page replaces the one at its path by itself, and an episode replaces nothing."""
    same_sort = (memory.kind, memory.task) == (record.kind, record.task)
    return same_sort and record.kind != Kind.EPISODIC and not (record.path or memory.is_page)
