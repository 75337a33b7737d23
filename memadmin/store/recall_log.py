"""Writes the log of what runs were given. A read takes no lock: its entry is stored behind the reply.

Triage, and the hiding of transcripts, go by this log. So a read that could change what they decide also leaves a
note before it replies, and they store the notes first.
"""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import OperationalError, transaction
from django.db.models import Q

from memadmin.access import write_behind
from memadmin.access.actors import acting_at, system_actor
from memadmin.access.lookups import lock_owner, owner_after_read
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.text import line_ranges
from memadmin.core.text.days import week_of
from memadmin.models import Memory, Owner, Recall, RecallNote, Repeat, Run, UsageWeek, sql
from memadmin.models.base import new_id
from memadmin.store import fingerprints, recall_notes
from memadmin.store.change import Change, owner_transaction
from memadmin.store.runs import counting_outcome, ids_in, joined_ids, mark_run, summarise_log
from memadmin.store.triage.exposure import OWN_SOURCES, is_marked

# How long a note waits for its run's first write, after a crash.
NOTES_KEPT = timedelta(days=30)
# How long a round waits for owners who are locked. Everyone else's entries wait with it.
_PATIENCE_MS = 300
_LOCK_TIMED_OUT = "55P03"
_patient_from = 0.0
_OUTSIDE, _SENSITIVE = 2, 1
# The worst of what a read gave: an outside claim, or else any claim or a memory that not all may read.
_WORST_GIVEN = (
    f"SELECT max(CASE WHEN status <> 'active' AND NOT source_trusted AND source_type NOT IN "
    f"({sql.marks(OWN_SOURCES)}) THEN {_OUTSIDE} WHEN status = 'claimed' OR audience IS NOT NULL OR internal "
    f"THEN {_SENSITIVE} END) FROM memadmin_memory WHERE "
)


@dataclass(frozen=True, slots=True)
class _Given:
    """The part of an entry that a note keeps."""

    agent_id: int | None
    via: str
    at: str
    memory_ids: str
    playbook_version_ids: str
    prompt_bytes: int | None
    index_lines: str
    is_outside: bool


@dataclass(frozen=True, slots=True)
class _Entry:
    id: UUID
    # The row of the id that the caller named. Whoever holds it when the entry is stored gets the entry.
    owner_id: UUID
    given: _Given
    run: str | None
    task: str = ""
    # The owner's generation then. If it has changed, a memory may have been erased or split away.
    seen: object = None
    note: RecallNote | None = None

    @classmethod
    def of(cls, note: RecallNote, run: str) -> "_Entry":
        return cls(note.pk, note.owner_id, _Given(**note.entry), run, note=note)


def record_recall(
    actor: Actor,
    owner: Owner,
    via: str,
    memory_ids: Iterable[UUID],
    *,
    run: str | None,
    task: str = "",
    playbook_version_ids: Iterable[UUID] = (),
    prompt_bytes: int | None = None,
    index_lines: Iterable[int] = (),
    gave_outside: bool = False,
    is_plain: bool = False,
) -> bool:
    """False if the owner was erased while they were being read: the caller must then give nothing.

    It raises `OwnerMoved` after a merge or a split.
    `gave_outside` is for outside text that is no waiting claim, such as a tool's turn in a transcript.
    `is_plain` is from `are_plain`.
    """
    ids = list(memory_ids)
    found = [(True, None)] if is_plain else _look_again(owner, ids if run else [])
    if not found or not (found[0][0] or owner_after_read(actor, owner)):
        return False
    worst, pk, owner_id = _OUTSIDE if gave_outside else found[0][1], new_id(), owner.reached_by or owner.pk
    given = _Given(
        actor.agent_id,
        via,
        actor.now().isoformat(),
        joined_ids(ids),
        joined_ids(playbook_version_ids),
        prompt_bytes,
        line_ranges.pack(index_lines),
        is_outside=worst == _OUTSIDE,
    )
    note = None
    if run and worst and write_behind.is_deferred():
        note = RecallNote(id=pk, owner_id=owner_id, run_digest=_digest(owner_id, run), entry=asdict(given))
        recall_notes.leave(note)
    _entries.add(_Entry(pk, owner_id, given, run, task, _state(owner), note))
    return True


def are_plain(given: Sequence[Memory]) -> bool:
    """Whether rows that came with `READ_ALONG` have already told all that `_look_again` would."""
    return bool(given) and all(
        getattr(row, "is_of_unlinked_owner", False)
        and row.status == Status.ACTIVE
        and row.audience is None
        and not row.internal
        for row in given
    )


def _look_again(owner: Owner, ids: list[UUID]) -> list[tuple[Any, ...]]:
    """Unless the owner is gone: whether they have never been merged or split, and the worst of these memories."""
    among, values = sql.one_of("id", ids)
    return sql.rows(
        f"SELECT linked_at IS NULL, ({_WORST_GIVEN}{among}) FROM memadmin_owner WHERE id = %s",
        [*OWN_SOURCES, *values, owner.pk],
    )


def _state(owner: Owner) -> object:
    return owner.pk, owner.generation


def _digest(owner_id: UUID, run: str) -> str:
    return fingerprints.keyed("recall note", owner_id.hex, run)


def catch_up(change: Change) -> None:
    """Log what any process has given, and not stored yet, to this change's runs and to those behind a claim."""
    # A write that names no run may still repeat a claim.
    if names := {"", *change.runs} - change.runs_caught_up:
        change.runs_caught_up |= names
        if notes := recall_notes.find(change.owner.pks):
            change.check_acceptances |= _log_notes(change.owner, notes, names | _claiming_runs(change.owner))


def _claiming_runs(owner: Owner) -> set[str]:
    """The names of the runs that wrote or repeated a waiting claim."""
    claims = Memory.objects.filter(owner=owner, status=Status.CLAIMED)
    repeats = Repeat.objects.filter(memory__in=claims)
    runs = owner.runs.filter(Q(pk__in=claims.values("run")) | Q(pk__in=repeats.values("run")))
    return set(runs.values_list("name", flat=True))


def log_own_reads(change: Change) -> None:
    """Log what this process holds for the owner, before a change that goes by all of their log."""
    pks = set(change.owner.pks)
    if entries := [entry for entry in _entries.pending() if entry.owner_id in pks]:
        change.check_acceptances |= bool(_log({change.owner: entries}))


def _log_notes(owner: Owner, notes: Sequence[RecallNote], names: Iterable[str]) -> bool:
    owner_ids = {note.owner_id for note in notes}
    by_digest = {_digest(owner_id, name): name for name in names for owner_id in owner_ids}
    entries = [_Entry.of(note, by_digest[note.run_digest]) for note in notes if note.run_digest in by_digest]
    return bool(entries and _log({owner: entries}))


def log_left_notes(actor: Actor) -> None:
    """A scheduled job, for the notes of a process that was killed. Their runs' writes do the same."""
    recall_notes.remove_damaged()
    by_owner = defaultdict(list)
    for note in recall_notes.find():
        by_owner[note.owner_id].append(note)
    for owner_id, notes in by_owner.items():
        with transaction.atomic():
            done = notes
            if owner := lock_owner(Owner(pk=owner_id)):
                if _log_notes(owner, notes, set(owner.runs.values_list("name", flat=True))):
                    _withdraw_acceptances(owner, actor.now())
                logged, since = _already_logged([note.pk for note in notes]), actor.now() - NOTES_KEPT
                done = [n for n in notes if n.pk in logged or datetime.fromisoformat(n.entry["at"]) < since]
        recall_notes.remove(done)


def _store(entries: list[_Entry]) -> list[_Entry]:
    """Returns those whose owner is locked by other work. Those of an erased owner are dropped."""
    waiting = _store_together(entries, is_patient=not write_behind.is_deferred())
    return _store_in_turn(waiting) if waiting and time.monotonic() >= _patient_from else waiting


def _store_in_turn(entries: list[_Entry]) -> list[_Entry]:
    """On PostgreSQL a busy owner's lock passes from writer to writer, so only one who joins the line gets it."""
    global _patient_from
    began, owner_ids = time.monotonic(), list({entry.owner_id for entry in entries})
    random.shuffle(owner_ids)  # Or one who stays locked could always use up the time.
    for owner_id in owner_ids:
        try:
            own = [entry for entry in entries if entry.owner_id == owner_id]
            _store_together(own, is_patient=True, most_ms=_PATIENCE_MS)
            entries = [entry for entry in entries if entry.owner_id != owner_id]
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) != _LOCK_TIMED_OUT:
                raise
        if time.monotonic() - began > _PATIENCE_MS / 1000:
            _patient_from = time.monotonic() + _PATIENCE_MS / 1000
            break
    return entries


def _store_together(entries: list[_Entry], *, is_patient: bool, most_ms: int = 0) -> list[_Entry]:
    by_owner, waiting = defaultdict[Owner, list[_Entry]](list), []
    with transaction.atomic():
        if most_ms and sql.database().vendor == "postgresql":
            sql.rows("SELECT set_config('lock_timeout', %s, true)", [f"{most_ms}ms"])
        holders = _lock_holders({entry.owner_id for entry in entries}, is_patient)
        for entry in entries:
            if holder := holders.get(entry.owner_id):
                by_owner[holder].append(entry)
            elif entry.owner_id in holders:
                waiting.append(entry)
        for owner in _log(by_owner):
            _withdraw_acceptances(owner, datetime.fromisoformat(by_owner[owner][-1].given.at))
    later = {entry.id for entry in waiting}
    if notes := [entry.note for entry in entries if entry.note and entry.id not in later]:
        recall_notes.remove(notes)
    return waiting


def _lock_holders(owner_ids: set[UUID], is_patient: bool) -> dict[UUID, Owner | None]:
    """For each id that still exists, the owner who holds it, or None if they are locked."""
    if is_patient:
        return {pk: owner for pk in owner_ids if (owner := lock_owner(Owner(pk=pk)))}
    among, values = sql.one_of("id", owner_ids)
    holders = f"SELECT coalesce(merged_into_id, id) FROM memadmin_owner WHERE {among}"
    lock = " FOR UPDATE SKIP LOCKED" if sql.database().vendor == "postgresql" else ""
    locked = sql.select(Owner, f"WHERE merged_into_id IS NULL AND id IN ({holders}){lock}", values)
    found: dict[UUID, Owner | None] = {pk: owner for owner in locked for pk in owner.pks}
    if rest := owner_ids - found.keys():
        found |= dict.fromkeys(Owner.with_merged.filter(pk__in=rest).values_list("pk", flat=True))
    return found


def _log(by_owner: dict[Owner, list[_Entry]]) -> set[Owner]:
    """The caller holds the owners' locks. Returns those with a run that has now been given outside text."""
    runs = _open_runs(by_owner)
    logged = _already_logged([entry.id for listed in by_owner.values() for entry in listed])
    rows, exposed = [], set()
    for owner, listed in by_owner.items():
        gone = _gone(owner, [entry for entry in listed if entry.seen != _state(owner)])
        for entry in listed:
            run = runs.get(entry.id)
            if entry.id not in logged:
                rows.append(_row(owner, entry, run, gone))
            if run and entry.given.is_outside and not is_marked(run):
                mark_run(run, given_outside=True)
                exposed.add(owner)
    sql.insert(rows)
    for run in {run for run in runs.values() if run.has_feedback}:
        with counting_outcome(run):
            summarise_log(run)
    return exposed


def _row(owner: Owner, entry: _Entry, run: Run | None, gone: set[str]) -> Recall:
    given, ids = entry.given, entry.given.memory_ids.split()
    return Recall(
        id=entry.id,
        owner_id=owner.pk,
        filed_under=None if entry.owner_id == owner.pk else entry.owner_id,
        agent_id=given.agent_id,
        run_id=run.pk if run else None,
        via=given.via,
        at=datetime.fromisoformat(given.at),
        memory_ids=" ".join(pk for pk in ids if pk not in gone),
        given_count=len(ids),
        playbook_version_ids=given.playbook_version_ids,
        prompt_bytes=given.prompt_bytes,
        index_lines=given.index_lines,
    )


def _already_logged(ids: list[UUID]) -> set[UUID]:
    among, values = sql.one_of("id", ids)
    return {sql.as_uuid(pk) for (pk,) in sql.rows(f"SELECT id FROM memadmin_recall WHERE {among}", values)}


def _gone(owner: Owner, entries: Sequence[_Entry]) -> set[str]:
    """The ids that these gave, and that are no longer the owner's."""
    given = {pk for entry in entries for pk in entry.given.memory_ids.split()}
    if not given:
        return given
    among, values = sql.one_of("id", ids_in(" ".join(given)))
    held = sql.rows(f"SELECT id, owner_id FROM {Memory._meta.db_table} WHERE {among}", values)
    return given - {sql.as_uuid(pk).hex for pk, holder in held if sql.as_uuid(holder) == owner.pk}


def _open_runs(by_owner: dict[Owner, list[_Entry]]) -> dict[UUID, Run]:
    """Each entry's run, by the entry's id."""
    named = [(owner, entry, entry.run) for owner, listed in by_owner.items() for entry in listed if entry.run]
    if not named:
        return {}
    of_owners, pks = sql.one_of("owner_id", {owner.pk for owner, _, _ in named})
    of_names, names = sql.one_of("name", {name for _, _, name in named})
    stored = sql.select(Run, f"WHERE {of_owners} AND {of_names}", [*pks, *names])
    known = {(run.owner_id, run.agent_id, run.name): run for run in stored}
    prints = {
        entry.id: [fingerprints.of_run(each, name) for each in owner.external_ids]
        for owner, entry, name in named
        if (owner.pk, entry.given.agent_id, name) not in known
    }
    # The name of a run from before an erasure must not be stored again.
    erased = fingerprints.look_up({each for listed in prints.values() for each in listed})
    runs = {}
    for owner, entry, name in named:
        if erased.keys().isdisjoint(prints.get(entry.id, ())):
            key, at = (owner.pk, entry.given.agent_id, name), datetime.fromisoformat(entry.given.at)
            if key not in known:
                filed_under = None if entry.owner_id == owner.pk else entry.owner_id
                about = {"owner_id": owner.pk, "agent_id": key[1], "filed_under": filed_under}
                known[key] = Run(**about, name=name, task=entry.task, started_at=at)
            runs[entry.id] = known[key]
    sql.insert([run for run in known.values() if run._state.adding])
    for _, entry, _ in named:
        if run := runs.get(entry.id):
            # A write may have started the run while its first read was waiting here.
            at = min(run.started_at, datetime.fromisoformat(entry.given.at))
            mark_run(run, task=run.task or entry.task, started_at=at)
    return runs


def _withdraw_acceptances(locked: Owner, now: datetime) -> None:
    if locked.accepted_count:
        with owner_transaction(acting_at(system_actor(), now), locked, Action.TRIAGE_WITHDRAW) as change:
            change.check_acceptances = True


def record_unknown_recall(actor: Actor) -> None:
    """The log cannot hold a recall for an unknown owner, of whom a read must store nothing."""
    _unknown_recalls.add((actor.agent_id, week_of(actor.now())))


@transaction.atomic
def _count_unknown(cells: list[tuple[int | None, date]]) -> None:
    for (agent_id, week), count in sorted(Counter(cells).items(), key=str):
        UsageWeek.objects.count_unknown_recalls(agent_id, week, count)


_entries = write_behind.WriteBehind(_store, lambda entry: 700 + len(entry.given.memory_ids))
_unknown_recalls = write_behind.WriteBehind(_count_unknown)
