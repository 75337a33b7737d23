"""Finds the few stored facts that are worth comparing with a new one, at the same cost for any owner.

Each process keeps an inverted index of its recent owners' passages: hashes of terms, vectors and ids, and no text.
It only suggests ids. The rows are then read from the database, so one that was erased or has ended is not found.
"""

import heapq
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from memadmin.core.judge import Fact, Subjects, candidate_terms
from memadmin.models import Memory, sql
from memadmin.recall.embeddings import Embedder

# How many active facts, and how many claims, the judge compares with.
MOST = 12
_SUGGESTED = 60
# Of a term that many facts hold, only the newest count. Older facts are found by their rarer terms.
_POSTINGS = 50
_NEWEST_VECTORS = 1_000
_CACHED_PASSAGES = 30_000


# An owner, a model, and when the owner's ids last changed: a merge or a split moves passages.
_Key = tuple[UUID, str, datetime | None]


class Candidate(NamedTuple):
    id: UUID
    status: str
    fact: Fact


class _OwnerIndex:
    def __init__(self) -> None:
        self.memory_ids: list[Any] = []
        self.postings: dict[int, list[int]] = defaultdict(list)
        self.vectors: deque[tuple[int, bytes]] = deque(maxlen=_NEWEST_VECTORS)
        self.last_id = 0

    def add(self, passage_id: int, memory_id: Any, terms: str, vector: bytes | None) -> None:
        position, self.last_id = len(self.memory_ids), passage_id
        self.memory_ids.append(memory_id)
        for term in set(terms.split()):
            self.postings[hash(term)].append(position)
        if vector:
            self.vectors.append((position, vector))

    def by_terms(self, terms: Sequence[str]) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        for term in terms:
            if holders := self.postings.get(hash(term)):
                weight = len(holders) ** -0.5
                for position in holders[-_POSTINGS:]:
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


_indexes: OrderedDict[_Key, _OwnerIndex] = OrderedDict()
_lock = threading.Lock()
_cached_passages = 0


def find_candidates(
    row: Memory, fact: Fact, subjects: Subjects, model: Embedder | None, now: datetime
) -> list[Candidate]:
    """The owner's live facts that are nearest to `row`, newest first. Pending changes must be flushed."""
    key = row.owner_id, model.tag if model else "none", row.owner.linked_at
    index = _update(_check_out(key), *key[:2])
    rankings = [index.by_terms(candidate_terms(fact, subjects))]
    if model and fact.vector:
        rankings.append(index.by_meaning(fact.vector, model))
    # From each ranking in turn.
    in_turn = sorted((rank, position) for ranking in rankings for rank, position in enumerate(ranking))
    suggested = list(dict.fromkeys(index.memory_ids[position] for _, position in in_turn))[:_SUGGESTED]
    _check_in(key, index)
    live = _read_live(row, suggested, key[1], now)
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


def _update(index: _OwnerIndex, owner_id: UUID, tag: str) -> _OwnerIndex:
    """An owner's passages are added under their lock, so their ids only grow."""
    rows = sql.rows(
        "SELECT p.id, p.memory_id, p.terms, CASE WHEN p.vector_model = %s THEN p.vector END "
        "FROM memadmin_passage p JOIN memadmin_memory m ON m.id = p.memory_id "
        "WHERE p.owner_id = %s AND p.id >= %s AND m.kind || m.path = 'semantic' ORDER BY p.id",
        [tag, owner_id, index.last_id],
        same_plan=False,
    )
    if index.memory_ids:
        # The last known passage has gone: it was erased or rolled back, or a backup was restored.
        if not rows or rows[0][:2] != (index.last_id, index.memory_ids[-1]):
            return _update(_OwnerIndex(), owner_id, tag)
        rows = rows[1:]
    for passage in rows:
        index.add(*passage)
    return index


def _check_out(key: _Key) -> _OwnerIndex:
    """An index leaves the cache while it is in use, so no two threads share one."""
    global _cached_passages
    with _lock:
        index = _indexes.pop(key, None) or _OwnerIndex()
        _cached_passages -= len(index.memory_ids)
    return index


def _check_in(key: _Key, index: _OwnerIndex) -> None:
    global _cached_passages
    with _lock:
        if index.memory_ids and key not in _indexes:
            _indexes[key] = index
            _cached_passages += len(index.memory_ids)
        while _cached_passages > _CACHED_PASSAGES and len(_indexes) > 1:
            _cached_passages -= len(_indexes.popitem(last=False)[1].memory_ids)
