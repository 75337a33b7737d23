"""Replays an owner's transitions without a source, to find what would be live had it never written."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.enums import LIVE_STATUSES, ActorKind, Kind, Mode, Status
from memadmin.models import Memory, Repeat, Transition
from memadmin.store.derived.fields import derive_from_text


@dataclass(eq=False, slots=True)
class Statement:
    """A row of another source, or a revoked row's text as somebody else stated it."""

    row: Memory
    # For a revoked row: the other source's repeat of it, or the customer's confirmation.
    made_by: Repeat | Transition | None = None
    status: str = ""
    # When it was last stated or confirmed. Only with `made_by`.
    at: datetime | None = None

    @property
    def id(self) -> UUID:
        return (self.made_by or self.row).pk


def text_key(row: Memory) -> Hashable:
    """Equal for rows that repeat each other."""
    return (
        row.pk if row.kind == Kind.EPISODIC else (row.kind, row.kind == Kind.WORKING and row.task, row.digest)
    )


def replay(
    rows: Mapping[UUID, Memory],
    history: Iterable[Repeat | Transition],
    is_revoked: Callable[[Memory | Repeat], bool],
) -> list[Statement]:
    """The statements that would be live. Every decision on a row that is not revoked still holds."""
    events = sorted((event for event in history if event.memory_id in rows), key=lambda event: event.pk)
    state = _Replay(rows, is_revoked, [event for event in events if isinstance(event, Transition)])
    for event in events:
        if isinstance(event, Repeat):
            state.repeat(event)
        else:
            state.step(event)
    return [
        each for statements in state.of_row.values() for each in statements if each.status in LIVE_STATUSES
    ]


class _Replay:
    def __init__(
        self,
        rows: Mapping[UUID, Memory],
        is_revoked: Callable[[Memory | Repeat], bool],
        steps: Sequence[Transition],
    ) -> None:
        self.rows, self.is_revoked = rows, is_revoked
        self.of_row: dict[UUID, list[Statement]] = defaultdict(list)
        self._by_key: dict[Hashable, set[Statement]] = defaultdict(set)
        self._superseded_by = _supersessions(steps, rows)
        self._has_successor = {step.pk for losers in self._superseded_by.values() for step in losers}
        # The row that was really active in each chain, at the current point of the history.
        self._really_active: dict[UUID, set[UUID]] = defaultdict(set)
        # For each revoked row, the earlier versions that it took the place of.
        self._earlier: dict[UUID, set[UUID]] = defaultdict(set)
        # A trusted repeat is followed by a renewal, which is the repeating source's doing.
        self._renewed_by: dict[UUID, Repeat] = {}
        self._ended_with: dict[UUID, list[tuple[Statement, str]]] = {}

    def repeat(self, repeat: Repeat) -> None:
        row = self.rows[repeat.memory_id]
        trusted = repeat.source_trusted and row.pk in self._really_active[row.chain]
        if trusted:
            self._renewed_by[row.pk] = repeat
        if self.is_revoked(row) and not self.is_revoked(repeat):
            self._restate(row, repeat, trusted=trusted)

    def step(self, step: Transition) -> None:
        row = self.rows[step.memory_id]
        active = self._really_active[row.chain]
        (active.add if step.to_status == Status.ACTIVE else active.discard)(row.pk)
        if step.pk in self._has_successor:
            return  # It is replayed with its successor's step, if that is not revoked.
        losers = {loser.memory_id for loser in self._superseded_by.get(step.pk, ())}
        renewed_by = self._renewed_by.pop(row.pk, None)
        if renewed_by and step.from_status == step.to_status:
            if not self.is_revoked(renewed_by):
                self._supersede(row, losers)
        elif self.is_revoked(row):
            self._revoked_step(row, step, losers)
        else:
            self._other_step(row, step, losers)

    def _other_step(self, row: Memory, step: Transition, losers: set[UUID]) -> None:
        statement = self.of_row[row.pk][0] if self.of_row[row.pk] else self._new(row)
        was, status = step.from_status, step.to_status
        if was == status:
            self._supersede(row, losers)
        elif status == Status.ACTIVE:
            is_decision = was in ("", Status.CLAIMED) and step.action != Action.SOURCE_REVOKE
            # Without the revoked row, this write would have been a repeat, which leaves claims open.
            is_repeat = not was and any(same.status == Status.ACTIVE for same in self._live(text_key(row)))
            self._supersede(row, losers)
            self._activate(
                statement,
                closes_claims=is_decision and not is_repeat,
                takes_subject=is_decision and not _is_correction(row, step),
            )
        elif status == Status.CLAIMED:
            self._claim(statement, reopened=was == Status.ACTIVE)
        elif not was and status == Status.SUPERSEDED and self._takes_over_from_revoked(statement):
            self._activate(statement)
        else:
            statement.status = status
            for same in self._live(text_key(row)) if status == Status.REJECTED else ():
                same.status = status

    def _revoked_step(self, row: Memory, step: Transition, losers: set[UUID]) -> None:
        for loser in losers:
            if not row.slot or loser == row.supersedes_id:
                self._earlier[row.pk] |= {loser, *self._earlier[loser]}
        if step.action == Action.SOURCE_REVOKE:
            return
        if _is_customers_confirmation(step):
            self._restate(row, step, trusted=True)
        elif step.to_status not in LIVE_STATUSES:
            # Retracting or rejecting a text applies to everyone who stated it.
            live = [each for each in self.of_row[row.pk] if each.status in LIVE_STATUSES]
            self._ended_with.setdefault(row.pk, []).extend((each, each.status) for each in live)
            for each in live:
                each.status = step.to_status
        else:
            for each, status in self._ended_with.pop(row.pk, ()):
                (self._activate if status == step.to_status == Status.ACTIVE else self._claim)(each)

    def _restate(self, row: Memory, made_by: Repeat | Transition, *, trusted: bool) -> None:
        if trusted and not row.slot:
            self._end(self._earlier[row.pk])
        if isinstance(made_by, Repeat) and made_by.text:
            row = in_words_of(made_by, row)
        for same in self._live(text_key(row)):
            if not trusted or same.status == Status.ACTIVE:
                same.at = made_by.at if trusted else same.at
                return
        (self._activate if trusted else self._claim)(self._new(row, made_by))

    def _activate(
        self, statement: Statement, *, closes_claims: bool = True, takes_subject: bool = True
    ) -> None:
        row = statement.row
        for rival in self._live(row.slot, text_key(row), takes_subject and row.slot and ("shared", row.slot)):
            closes = closes_claims and not rival.row.is_page and rival.id < statement.id
            if rival.status == Status.ACTIVE or closes or rival.row.digest == row.digest:
                rival.status = Status.SUPERSEDED
        self._set_live(statement, Status.ACTIVE)

    def _claim(self, statement: Statement, *, reopened: bool = False) -> None:
        if statement.status == Status.ACTIVE and not reopened:
            return  # It was restored as a claim only because a revoked row was in its place.
        others = [same for same in self._live(text_key(statement.row)) if same is not statement]
        if any(same.status == Status.ACTIVE for same in others):
            statement.status = Status.SUPERSEDED
            return
        for same in others:
            same.status = Status.SUPERSEDED
        self._set_live(statement, Status.CLAIMED)

    def _supersede(self, row: Memory, losers: set[UUID]) -> None:
        """To replace a revoked row by name, rather than by subject, is to replace its earlier versions."""
        named = [pk for pk in losers if not _replaces_by_subject(row, self.rows[pk])]
        self._end(losers.union(*(self._earlier[pk] for pk in named)))

    def _end(self, row_ids: set[UUID]) -> None:
        for pk in row_ids:
            for statement in self.of_row[pk]:
                if statement.status in LIVE_STATUSES:
                    statement.status = Status.SUPERSEDED

    def _takes_over_from_revoked(self, statement: Statement) -> bool:
        """Whether a write went straight into the history only because a revoked row was observed later."""
        row = statement.row
        revoked = [pk for pk in self._really_active[row.chain] if self.is_revoked(self.rows[pk])]
        earlier = {each for pk in revoked for each in self._earlier[pk] if not row.slot}
        is_newest = bool(revoked) and not any(
            rival.status == Status.ACTIVE and rival.row.last_observed_at > row.observed_at
            for rival in self._live(row.slot, text_key(row), *(text_key(self.rows[pk]) for pk in earlier))
        )
        if is_newest:
            self._end(earlier)
        return is_newest

    def _new(self, row: Memory, made_by: Repeat | Transition | None = None) -> Statement:
        self.of_row[row.pk].append(Statement(row, made_by, at=made_by.at if made_by else None))
        return self.of_row[row.pk][-1]

    def _set_live(self, statement: Statement, status: str) -> None:
        statement.status = status
        row = statement.row
        for key in (row.slot, text_key(row), row.shared_slot and ("shared", row.shared_slot)):
            if key:
                self._by_key[key].add(statement)

    def _live(self, *keys: Hashable) -> set[Statement]:
        for key in keys:
            self._by_key[key] = {each for each in self._by_key[key] if each.status in LIVE_STATUSES}
        return set().union(*(self._by_key[key] for key in keys))


def in_words_of(repeat: Repeat, row: Memory) -> Memory:
    """A copy of the row with the paraphrase that was folded into it."""
    reworded = copy(row)
    reworded.mode = row.mode if repeat.subject == row.subject else Mode.AUTO
    reworded.text, reworded.subject = repeat.text, repeat.subject
    derive_from_text(reworded)
    return reworded


def _replaces_by_subject(row: Memory, other: Memory) -> bool:
    """What the judge replaced was the same fact, whatever its subject, so `auto` does not count."""
    return bool(row.slot) and other.mode != Mode.AUTO and row.slot in (other.slot, other.shared_slot)


def _is_correction(row: Memory, step: Transition) -> bool:
    """A person's new version of one fact, which leaves the others on its subject alone."""
    by_person = step.actor_kind in (ActorKind.STAFF, ActorKind.OWNER) and step.action != Action.MEMORY_IMPORT
    return by_person and not step.from_status and row.supersedes_id is not None


def _is_customers_confirmation(step: Transition) -> bool:
    """In the portal, or relayed by an agent."""
    by_customer = step.actor_kind == ActorKind.OWNER or step.action == Action.CLAIM_CONFIRM
    return by_customer and step.to_status == Status.ACTIVE and "confirmed_at" in step.before


def _supersessions(steps: Sequence[Transition], rows: Mapping[UUID, Memory]) -> dict[UUID, list[Transition]]:
    """For each step that made a row active, the steps that superseded its rivals.

    They come just before it, except that the judge closes a claim in other words just after.
    """
    waiting: dict[tuple[UUID, UUID], list[Transition]] = defaultdict(list)
    found: dict[UUID, list[Transition]] = defaultdict(list)
    last_written: dict[UUID, UUID] = {}
    for step in steps:
        place = step.operation, rows[step.memory_id].chain
        if step.from_status in LIVE_STATUSES and step.to_status == Status.SUPERSEDED:
            is_judged = "judge_reason" in step.before and step.operation in last_written
            (found[last_written[step.operation]] if is_judged else waiting[place]).append(step)
        elif step.to_status == Status.ACTIVE:
            found[step.pk] += waiting.pop(place, [])
            if not step.from_status:
                last_written[step.operation] = step.pk
    return found
