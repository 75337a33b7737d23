"""Some columns of an owner's memories, as arrays that follow the version on the owner's row."""

import json
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.models import Owner, sql
from memadmin.recall.cache.owners import make_room
from memadmin.recall.cache.versions import Span, Version

Array = NDArray[Any]
TIME = "datetime64[us]"
BATCH_ROWS = 1_000
# An owner counts towards the cache's bound only once read, so large ones are read one at a time.
_LARGE, _one_large_read = 3_000, threading.Lock()
_FEW_DEAD_ROWS = 64


class Readers(NamedTuple):
    audience: list[str] | None
    filed_under: UUID | None
    # Only an owner is kept out by this, and they do not read through the cache.
    internal: bool = False


def hex_of(column: str) -> str:
    """The drivers take several times longer to make a UUID or a datetime than a string or a number."""
    return f"encode(uuid_send({column}), 'hex')" if sql.database().vendor == "postgresql" else column


def time_of(column: str) -> str:
    if sql.database().vendor == "postgresql":
        return f"(date_part('epoch', {column}) * 1e6)::bigint"
    return f"CAST({column} AS TEXT)"


def among_ids(column: str, ids: Sequence[str]) -> tuple[str, list[object]]:
    """As `sql.one_of`, for ids in hex. It has one plan for any number of them."""
    if sql.database().vendor == "postgresql":
        return f"{column} = ANY((SELECT %s::text)::uuid[])", [f"{{{','.join(ids)}}}"]
    return f"{column} IN (SELECT value FROM json_each(%s))", [json.dumps(ids)]


def as_time(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "us")


def appended(array: Array, used: int, more: Array) -> Array:
    """`more` after the first `used` rows. A new array has room to spare, so that few appends copy it."""
    if not used:
        return more
    if (needed := used + len(more)) > len(array):
        array, full = np.empty((needed + needed // 8 + 8, *array.shape[1:]), array.dtype), array
        array[:used] = full[:used]
    array[used:needed] = more
    return array


class Table:
    """A row keeps its slot. When its memory changes, the slot leaves `order` and a new one is filled.

    Expiry and readers are columns, so one table serves every agent at any time.
    """

    # For a row to be held. `m` is the memory.
    CONDITION: ClassVar[str]
    ORDER: ClassVar[str] = "m.id"
    # About what a memory takes.
    ROW_BYTES: ClassVar[int] = 70

    def __init__(self) -> None:
        self._version: Version | None = None
        self._empty()

    def _empty(self) -> None:
        self.slots = 0
        # The slots that are current, in the order of writing.
        self.order: Array = np.empty(0, np.intp)
        self._columns: dict[str, Array] = {}
        self._numbers: dict[tuple[str | None, str | None], int] = {}
        self._readers: list[Readers] = []
        self._first_expiry = datetime.max.replace(tzinfo=UTC)

    def _source(self) -> str:
        return "memadmin_memory m"

    def _selected(self) -> tuple[list[str], list[object]]:
        """A subclass's own columns, and their parameters."""
        raise NotImplementedError

    def _take(self, *columns: Sequence[Any]) -> dict[str, Array]:
        """Arrays to append, from a batch of those columns."""
        raise NotImplementedError

    def _changed(self, first_new: int) -> None:
        """Called after catching up."""

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self.slots]

    @property
    def generation(self) -> UUID | None:
        return self._version and self._version.generation

    @property
    def nbytes(self) -> int:
        return self.order.nbytes + sum(column.nbytes for column in self._columns.values())

    def catch_up(self, owner: Owner) -> None:
        """The rows are read after the version, so they are at least as new as it says."""
        known, version = self._version, Version.of(owner)
        if version == known:
            return
        changed = version.changed_since(known) if known else None
        if known and changed is None:
            # Another thread may have seen a later version than `owner` has.
            version = Version.of(sql.first(Owner, "WHERE id = %s", [owner.pk]) or owner)
            changed = version.changed_since(known)
        first_new = self.slots
        if changed is None or self.slots > 1.25 * len(self.order) + _FEW_DEAD_ROWS:
            self._empty()
            first_new = 0
            self._read_all(owner)
        elif changed:
            self._read_again(owner, changed)
        self._changed(first_new)
        self._version = version

    def _read_all(self, owner: Owner) -> None:
        # Behind the subquery, PostgreSQL sees no reason to plan it anew for each owner.
        condition = f"m.owner_id = (SELECT %s) AND {self.CONDITION}"
        if (count := owner.active_count + owner.claimed_count) <= _LARGE:
            self._read(condition, [owner.pk])
            return
        # The driver holds a whole result in memory, so the rows are asked for a batch at a time.
        statement = f"SELECT {hex_of('m.id')} FROM memadmin_memory m WHERE {condition} ORDER BY m.id"
        with _one_large_read:
            make_room(owner, count * self.ROW_BYTES)
            for ids in [np.array(batch, "S32") for batch in sql.batches(statement, [owner.pk], BATCH_ROWS)]:
                self._read_spans(owner, [(pk, pk) for pk in ids.astype(str).ravel().tolist()])

    def _read_again(self, owner: Owner, spans: list[Span]) -> None:
        for first, last in spans if self.slots else ():
            id_at = self["id"].__getitem__
            start = bisect_left(self.order, first.encode(), key=id_at)
            if start < (stop := bisect_right(self.order, last.encode(), start, key=id_at)):
                self.order = np.concatenate((self.order[:start], self.order[stop:]))
        self._read_spans(owner, spans)

    def _read_spans(self, owner: Owner, spans: list[Span]) -> None:
        among, values = among_ids("m.id", [first for first, last in spans if first == last])
        ends = [UUID(end) for span in spans if span[0] != span[1] for end in span]
        among += " OR m.id BETWEEN %s AND %s" * (len(ends) // 2)
        # The CASE keeps the planners on the primary key, and off the owner's many rows.
        condition = f"({among}) AND CASE WHEN m.owner_id = %s AND {self.CONDITION} THEN true END"
        self._read(condition, [*values, *ends, owner.pk], same_plan=not ends)

    def _read(self, condition: str, values: list[object], *, same_plan: bool = True) -> None:
        own, parameters = self._selected()
        shared = [
            hex_of("m.id"),
            time_of("m.expires_at"),
            "CAST(m.audience AS TEXT)",
            hex_of("m.filed_under"),
        ]
        statement = (
            f"SELECT {', '.join(shared + own)} FROM {self._source()} WHERE {condition} ORDER BY {self.ORDER}"
        )
        first_new = self.slots
        for batch in sql.batches(statement, [*parameters, *values], BATCH_ROWS, same_plan=same_plan):
            ids, expiries, audience, filed_under, *rest = zip(*batch, strict=True)
            arrays = {
                "id": np.array(ids, "S32"),
                "expires_at": np.array(expiries, TIME),
                "readers": self._numbered(list(zip(audience, filed_under, strict=True))),
                **self._take(*rest),
            }
            for name, more in arrays.items():
                self._columns[name] = appended(self._columns.get(name, more), self.slots, more)
            self.slots += len(batch)
            if first := np.fmin.reduce(arrays["expires_at"]).item():
                self._first_expiry = min(self._first_expiry, first.replace(tzinfo=UTC))
        self._put_in_order(np.arange(first_new, self.slots))

    def _put_in_order(self, new: Array) -> None:
        if len(new) and len(self.order) and (ids := self["id"])[new[0]] < ids[self.order[-1]]:
            places = [bisect_left(self.order, pk, key=ids.__getitem__) for pk in ids[new]]
            self.order = np.insert(self.order, places, new)
        else:
            self.order = np.concatenate((self.order, new))

    def _numbered(self, stored: list[tuple[str | None, str | None]]) -> Array:
        for audience, filed_under in set(stored).difference(self._numbers):
            self._numbers[audience, filed_under] = len(self._readers)
            names = json.loads(audience) if audience else None
            self._readers.append(Readers(names, UUID(filed_under) if filed_under else None))
        return np.fromiter(map(self._numbers.__getitem__, stored), np.int32, len(stored))

    def access(self, actor: Actor) -> tuple[bool, ...]:
        """Equal for actors who may read the same rows."""
        return tuple(audiences.may_read(actor, readers) for readers in self._readers)

    def count_expired(self, now: datetime) -> int:
        """Equal for times at which the same rows have expired."""
        return 0 if now < self._first_expiry else int(np.count_nonzero(self["expires_at"] <= as_time(now)))

    def readable(self, actor: Actor, now: datetime) -> Array:
        """The slots that the actor may read now, in order."""
        if all(access := self.access(actor)) and now < self._first_expiry:
            return self.order
        hidden = self["expires_at"] <= as_time(now)
        if not all(access):
            hidden |= ~np.array(access).take(self["readers"])
        return self.order[~hidden.take(self.order)]
