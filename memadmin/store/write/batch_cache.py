"""The stored rows that a batch of writes could repeat or replace, read once and kept current."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from uuid import UUID

from memadmin.core.enums import LIVE_STATUSES
from memadmin.models import Memory, sql
from memadmin.store.change import Change
from memadmin.store.supersede import IS_LIVE


def matching(change: Change, rows: Sequence[Memory]) -> tuple[str, list[object]]:
    """The statement for the stored rows that share a slot or a digest with one of these, and its parameters."""
    slots, digests = {row.slot for row in rows if row.slot}, {row.digest for row in rows}
    conditions = [(f"digest IN ({sql.marks(digests)})", digests)]
    if slots:
        conditions += [
            (f"slot IN ({sql.marks(slots)}) AND (path = '' OR {IS_LIVE})", slots),
            (f"shared_slot IN ({sql.marks(slots)}) AND NOT (shared_slot = '') AND {IS_LIVE}", slots),
        ]
    # A union, since neither planner reliably uses both indexes for an OR.
    statement = " UNION ".join(
        f"SELECT id, chain, slot, digest, path FROM memadmin_memory WHERE owner_id = %s AND {condition}"
        for condition, _ in conditions
    )
    return statement, [value for _, values in conditions for value in (change.owner.pk, *values)]


class BatchCache:
    def __init__(
        self, change: Change, rows: Sequence[Memory], *, with_history: bool, may_match: bool
    ) -> None:
        """`with_history` also reads repeats that agents no longer see, which an import must recognise."""
        self._by_key: dict[str | UUID, dict[UUID, Memory]] = defaultdict(dict)
        self._ended: dict[str, tuple[UUID, object]] = {}
        matches = sql.rows(*matching(change, rows)) if may_match else []
        chains = {sql.as_uuid(chain) for _id, chain, *_ in matches}
        chains |= {change.get(row.replaces_id).chain for row in rows if row.replaces_id}
        if chains:
            self._read_chains(change, chains)
            self._find_ended_chains({sql.as_uuid(chain) for _id, chain, _s, _d, path in matches if not path})
        if with_history and matches:
            digests = {row.digest for row in rows}
            for row in change.select(f"digest IN ({sql.marks(digests)})", digests):
                self.add(row)

    def add(self, memory: Memory) -> None:
        for key in (
            memory.slot,
            memory.shared_slot and f"shared {memory.shared_slot}",
            memory.digest,
            memory.chain,
        ):
            if key:
                self._by_key[key][memory.pk] = memory

    def repeats_of(self, row: Memory) -> list[Memory]:
        """Rows that say the same, in any status that was read."""
        found = self._by_key[row.digest].values()
        return [m for m in found if m.kind == row.kind and (m.task == row.task or m.kind != "working")]

    def live(self, keys: Iterable[str | UUID]) -> list[Memory]:
        """Active rows and claims in these slots or chains."""
        found = {
            pk: m for key in keys if key for pk, m in self._by_key[key].items() if m.status in LIVE_STATUSES
        }
        return list(found.values())

    def sharing(self, slot: str) -> list[Memory]:
        """The live facts that stand beside each other under this slot's subject."""
        return self.live([f"shared {slot}"])

    def ended_chain(self, row: Memory) -> UUID | None:
        """The chain that last held this subject or text, so that erasing the new version reaches the old ones."""
        chain, readers = self._ended.pop(row.slot or row.digest, (None, None))
        return chain if readers == (row.audience, row.internal) else None

    def _read_chains(self, change: Change, chains: set[UUID]) -> None:
        tail = f"WHERE chain IN ({sql.marks(chains)}) AND {IS_LIVE} ORDER BY id"
        for row in change.adopt(sql.select(Memory, tail, chains)):
            self.add(row)

    def _find_ended_chains(self, chains: set[UUID]) -> None:
        ended = [chain for chain in chains if not self.live([chain])]
        if not ended:
            return
        history = sql.rows(
            f"SELECT chain, slot, digest, CAST(audience AS text), internal FROM memadmin_memory "
            f"WHERE chain IN ({sql.marks(ended)}) AND kind <> 'episodic' ORDER BY id",
            ended,
        )
        # A chain that was merged across subjects belongs to the subject that it ended on.
        last = {
            chain: (slot or digest, audience, internal) for chain, slot, digest, audience, internal in history
        }
        self._ended = {
            key: (sql.as_uuid(chain), (audience and json.loads(audience), bool(internal)))
            for chain, (key, audience, internal) in last.items()
        }
