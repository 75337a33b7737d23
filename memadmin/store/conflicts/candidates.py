"""Finds the few stored facts that are worth comparing with a new one, at the same cost for any owner.

The cache keeps an inverted index of its recent owners' passages: hashes of terms, vectors and ids, and no text.
It only suggests ids. The rows are then read from the database, so one that was erased or has ended is not found.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.core.judge import Fact, Subjects, candidate_terms
from memadmin.models import Memory, sql
from memadmin.recall.cache.owners import borrow, make_room
from memadmin.recall.cache.postings import Postings
from memadmin.recall.cache.table import BATCH_ROWS
from memadmin.recall.embeddings import Embedder

# How many active facts, and how many claims, the judge compares with.
MOST = 12
_SUGGESTED = 60
# Of a term that many facts hold, only the newest count. Older facts are found by their rarer terms.
_POSTINGS = 50
_NEWEST_VECTORS = 1_000
_ID_BYTES, _ROW_BYTES = 120, 400


class Candidate(NamedTuple):
    id: UUID
    status: str
    fact: Fact


class _OwnerIndex:
    """Unlike recall's, it follows a write that is under way, so it goes by the passages' ids and not the version."""

    def __init__(self, generation: UUID | None, tag: str, _linked_at: datetime | None) -> None:
        """A merge or a split moves passages before it starts a generation."""
        self.generation, self._tag = generation, tag
        self._empty()

    def _empty(self) -> None:
        self.memory_ids: list[Any] = []
        self.postings = Postings()
        self.vectors: deque[tuple[int, bytes]] = deque(maxlen=_NEWEST_VECTORS)
        self.last_id = 0

    @property
    def nbytes(self) -> int:
        vector = len(self.vectors[0][1]) + _ID_BYTES if self.vectors else 0
        return self.postings.nbytes + _ID_BYTES * len(self.memory_ids) + vector * len(self.vectors)

    def update(self, owner_id: UUID) -> None:
        """An owner's passages are added under their lock, so their ids only grow."""
        batches = sql.batches(
            "SELECT p.id, p.memory_id, p.terms, CASE WHEN p.vector_model = %s THEN p.vector END "
            "FROM memadmin_passage p JOIN memadmin_memory m ON m.id = p.memory_id "
            "WHERE p.owner_id = %s AND p.id >= %s AND m.kind || m.path = 'semantic' ORDER BY p.id",
            [self._tag, owner_id, self.last_id],
            BATCH_ROWS,
            same_plan=False,
        )
        if self.memory_ids:
            first = next(batches, [])
            # The last known passage has gone: it was erased or rolled back, or a backup was restored.
            if not first or first[0][:2] != (self.last_id, self.memory_ids[-1]):
                del batches  # Its cursor closes with it.
                self._empty()
                self.update(owner_id)
                return
            batches = chain([first[1:]], batches)
        for rows in filter(None, batches):
            self.vectors.extend((n, row[3]) for n, row in enumerate(rows, len(self.memory_ids)) if row[3])
            self.memory_ids += [row[1] for row in rows]
            self.postings.add([set(row[2].split()) for row in rows])
            self.last_id = rows[-1][0]

    def by_terms(self, terms: Sequence[str]) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        for term in terms:
            if len(holders := self.postings.find(term)):
                weight = len(holders) ** -0.5
                for position in holders[-_POSTINGS:].tolist():
                    scores[position] += weight
        return [
            position for _, position in heapq.nlargest(_SUGGESTED, zip(scores.values(), scores, strict=True))
        ]

    def by_meaning(self, vector: bytes, model: Embedder) -> list[int]:
        if not self.vectors:
            return []
        positions, vectors = zip(*self.vectors, strict=True)
        ranked = heapq.nlargest(_SUGGESTED, zip(model.cosines(vector, vectors), positions, strict=True))
        return [position for _, position in ranked]


def find_candidates(
    row: Memory, fact: Fact, subjects: Subjects, model: Embedder | None, now: datetime
) -> list[Candidate]:
    """The owner's live facts that are nearest to `row`, newest first. Pending changes must be flushed."""
    owner, tag = row.owner, model.tag if model else "none"
    with borrow(owner, _OwnerIndex, owner.generation, tag, owner.linked_at) as index:
        if not index.memory_ids:
            make_room(owner, _ROW_BYTES * owner.active_count)
        index.update(owner.pk)
        rankings = [index.by_terms(candidate_terms(fact, subjects))]
        if model and fact.vector:
            rankings.append(index.by_meaning(fact.vector, model))
        # From each ranking in turn.
        in_turn = sorted((rank, position) for ranking in rankings for rank, position in enumerate(ranking))
        suggested = list(dict.fromkeys(index.memory_ids[position] for _, position in in_turn))[:_SUGGESTED]
    live = _read_live(row, suggested, tag, now)
    nearest = [live[pk] for pk in suggested if pk in live]
    best = [c for status in ("active", "claimed") for c in [c for c in nearest if c[3] == status][:MOST]]
    found = [
        Candidate(sql.as_uuid(pk), status, Fact(text, subject, v)) for pk, text, subject, status, v in best
    ]
    return sorted(found, reverse=True)


def _read_live(row: Memory, ids: list[Any], tag: str, now: datetime) -> dict[Any, tuple[Any, ...]]:
    if not ids:
        return {}
    among, values = sql.one_of("m.id", ids)
    # A fact with a caller's own key changes only by that key.
    # Appending to the status keeps the planners on the primary key, and off the owner's many rows.
    rows = sql.rows(
        "SELECT m.id, m.text, m.subject, m.status, CASE WHEN p.vector_model = %s THEN p.vector END "
        f"FROM memadmin_memory m JOIN memadmin_passage p ON p.memory_id = m.id WHERE {among} AND m.id <> %s "
        "AND m.key = '' AND m.status || '' IN ('active', 'claimed') AND (m.expires_at IS NULL OR m.expires_at > %s)",
        [tag, *values, row.pk, now],
    )
    return {found[0]: found for found in rows}
