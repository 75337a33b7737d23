"""The passages that recall can give of one owner, and the corpus that they make for one reader."""

import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from itertools import chain, filterfalse, islice
from typing import Any
from uuid import UUID

import numpy as np

from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.text.search import Languages, terms_version
from memadmin.models import Owner, sql
from memadmin.recall import stale_terms
from memadmin.recall.cache.owners import borrow
from memadmin.recall.cache.postings import Postings
from memadmin.recall.cache.table import BATCH_ROWS, TIME, Array, Table, hex_of, time_of
from memadmin.recall.cache.vectors import Meanings, Vectors
from memadmin.recall.model_profiles import CosineRange

_KEPT_PATTERNS, _KEPT_READERS = 16, 3
# The newest passages are scanned for a term. Indexing costs many scans, and most owners are asked for only once.
_SCANNED, _SCANNED_AT_FIRST, _FIRST_SCANS = 16, 400, 12
# The most that a corpus holds for each slot.
_CORPUS_BYTES = 28
_STRING_BYTES = 64

# A model's tag and its range.
Model = tuple[str, CosineRange]


class Passages(Table):
    CONDITION = "NOT m.restricted AND (m.status = 'active' OR m.status = 'claimed' AND m.path = '')"
    ORDER = "m.id, p.start"
    ROW_BYTES = 300

    def __init__(self, languages: Languages, model: Model | None) -> None:
        self._languages, self.model, self._scans = languages, model, 0
        super().__init__()

    def _empty(self) -> None:
        super()._empty()
        self._postings, self.vectors = Postings(), Vectors()
        # The spaced terms of the slots that are not yet in the postings.
        self._newest: list[str] = []
        # Of those that are, only the terms that may be codes: a line for each, in blocks.
        self._codes: list[str] = []
        self._awaits_terms = False
        self._matches: dict[str, Array] = {}
        self._corpora: dict[tuple[tuple[bool, ...], int], dict[Status, Corpus]] = {}

    @property
    def nbytes(self) -> int:
        texts = sum(map(len, self._codes)) + sum(map(len, self._newest)) + _STRING_BYTES * len(self._newest)
        kept = self.slots * (len(self._matches) + _CORPUS_BYTES * len(self._corpora))
        return super().nbytes + self._postings.nbytes + self.vectors.nbytes + texts + kept

    def _source(self) -> str:
        """Written so that each planner must look a memory's passages up, and cannot scan the table."""
        if sql.database().vendor == "postgresql":
            return "memadmin_memory m, LATERAL (SELECT * FROM memadmin_passage WHERE memory_id = m.id OFFSET 0) p"
        return "memadmin_memory m CROSS JOIN memadmin_passage p ON p.memory_id = m.id"

    def _selected(self) -> tuple[list[str], list[object]]:
        columns = ["m.status = 'claimed'", "m.path <> ''", hex_of("m.run_id")]
        columns += [time_of("m.observed_at"), time_of("m.last_observed_at"), "p.start", 'p."end"', "p.length"]
        columns += [
            "p.terms",
            "coalesce(p.terms_version, 0) <> %s",
            "CASE WHEN p.vector_model = %s THEN p.vector END",
        ]
        return columns, [terms_version(self._languages), self.model[0] if self.model else "none"]

    def _take(self, *columns: Sequence[Any]) -> dict[str, Array]:
        claimed, is_page, runs, observed, last_observed, start, end, length, terms, stale, vectors = columns
        if not self._awaits_terms:
            self._index_terms()
        self._newest += terms
        self._awaits_terms |= any(stale)
        if self.model:
            self.vectors.add(vectors)
        return {
            "claimed": np.array(claimed, bool),
            "is_page": np.array(is_page, bool),
            "run": np.array([hash(run) if run else 0 for run in runs], np.int64),
            "observed_at": np.array(observed, TIME),
            "last_observed_at": np.array(last_observed, TIME),
            "start": np.array(start, np.int32),
            "end": np.array(end, np.int32),
            "length": np.array(length, np.int32),
            "stale": np.array(stale, bool),
        }

    def _changed(self, first_new: int) -> None:
        self._corpora.clear()
        if self._awaits_terms:
            stale = first_new + np.flatnonzero(self["stale"][first_new:])
            self._renew_terms(stale[::-1][: stale_terms.MOST_ROWS].tolist())
            self._awaits_terms = False
        self._index_terms()

    def _renew_terms(self, slots: list[int]) -> None:
        texts = stale_terms.passage_texts(
            (n, UUID(self["id"][n].decode()), int(self["start"][n]), int(self["end"][n])) for n in slots
        )
        for slot, terms in stale_terms.current_terms(texts.items(), self._languages).items():
            self._newest[slot - self._postings.count] = terms

    def _index_terms(self) -> None:
        while len(self._newest) > (_SCANNED if self._scans > _FIRST_SCANS else _SCANNED_AT_FIRST):
            texts = list(map(str.split, self._newest[:BATCH_ROWS]))
            self._postings.add(texts)
            self._codes.append("\n".join(f" {' '.join(filterfalse(str.isalpha, each))} " for each in texts))
            del self._newest[:BATCH_ROWS]

    def find(self, term: str) -> Array:
        """The slots that hold a term, each as often as it does."""
        self._scans += 1
        self._index_terms()
        needle, first = f" {term} ", self._postings.count
        holding = [(slot, spaced) for slot, spaced in enumerate(self._newest, first) if needle in spaced]
        newest = np.array([n for n, spaced in holding for _ in range(spaced.split().count(term))], np.intp)
        return np.concatenate((self._postings.find(term), newest)) if first else newest

    def matching(self, pattern: str) -> Array:
        """By slot, whether it has a code that matches. Queries bring the same few patterns again and again."""
        known = self._matches.pop(pattern, np.empty(0, bool))
        if missing := self.slots - len(known):
            lines = (line for block in reversed(self._codes) for line in reversed(block.split("\n")))
            newest_first = islice(chain(reversed(self._newest), lines), missing)
            found = np.fromiter(map(bool, map(re.compile(pattern).search, newest_first)), bool, missing)
            known = np.concatenate((known, found[::-1]))
        self._matches = dict([*self._matches.items(), (pattern, known)][-_KEPT_PATTERNS:])
        return known

    def corpora(self, reader: Actor, now: datetime) -> dict[Status, "Corpus"]:
        """Those that have any passages."""
        if not self.slots:
            return {}
        key = self.access(reader), self.count_expired(now)
        if key not in self._corpora:
            slots = self.readable(reader, now)
            claimed = self["claimed"].take(slots)
            parts = {Status.ACTIVE: slots[~claimed], Status.CLAIMED: slots[claimed]}
            made = {status: Corpus(self, part) for status, part in parts.items() if len(part)}
            self._corpora = dict([*self._corpora.items(), (key, made)][-_KEPT_READERS:])
        return self._corpora[key]


class Corpus:
    """One owner's passages of one status that an agent may read. Their places are in the order of writing."""

    def __init__(self, passages: Passages, slots: Array) -> None:
        # Weakly, so that a dropped owner is freed at once.
        self._passages: Passages = weakref.proxy(passages)
        self._slots, self.count = slots, len(slots)
        self.total_length = int(passages["length"].take(slots).sum())
        self._places = np.full(passages.slots, -1, np.int32)
        self._places[slots] = np.arange(self.count)

    def column(self, name: str, places: Array) -> Array:
        return self._passages[name][self._slots[places]]

    def find(self, term: str) -> Array:
        """The places that hold a term, each as often as it does."""
        places = self._places.take(self._passages.find(term))
        return places[places >= 0]

    def matching(self, pattern: str) -> Array:
        return self._passages.matching(pattern).take(self._slots)

    @cached_property
    def has_pages(self) -> bool:
        return bool(self._passages["is_page"].any())

    @cached_property
    def meanings(self) -> Meanings | None:
        model = self._passages.model
        found = Meanings(self._passages.vectors, self._slots, model[1]) if model else None
        return found if found and len(found.places) else None


@contextmanager
def corpus_of(
    owner: Owner, reader: Actor, status: Status, now: datetime, languages: Languages, model: Model | None
) -> Iterator[Corpus | None]:
    """It holds good only inside the block. Not for use inside a change to the owner, which has no version yet."""
    with borrow(owner, Passages, tuple(languages), model) as passages:
        passages.catch_up(owner)
        yield passages.corpora(reader, now).get(status)
