"""The index that an agent loads at the start of every run, and how much of it fits the budget."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from operator import itemgetter
from typing import Literal
from uuid import UUID

from memadmin.core import budget
from memadmin.core.actors import Actor
from memadmin.core.budget import Load
from memadmin.core.paths import INDEX_PATH
from memadmin.core.policy import Policy
from memadmin.models import Owner, sql
from memadmin.recall.cache.lines import LISTED, fact_totals
from memadmin.recall.disputed_links import DisputedLinks

Section = Literal["pinned", "index_file", "page", "fact"]
_LISTED = f"FROM memadmin_memory WHERE owner_id = (SELECT %s) AND {LISTED} AND (expires_at IS NULL OR expires_at > %s)"
_FACT_ORDER = "ORDER BY pinned DESC, confirmed_at DESC, id DESC"
# PostgreSQL takes an owner to be small, and would sort all their rows. For an unknown limit it reads in order.
_LIMIT = "LIMIT (SELECT %s)"


@dataclass(frozen=True, slots=True)
class IndexLine:
    text: str
    memory_id: UUID
    section: Section
    # For a fact that is read from the database.
    observed_at: datetime | None = None
    outdated_by: UUID | None = None
    # For a line of MEMORY.md, its number in the stored file.
    number: int | None = None


@dataclass(frozen=True, slots=True)
class Index:
    # Every line or, from `loaded_index`, just those that load.
    lines: list[IndexLine]
    # In the policy's unit.
    load: Load
    bytes_total: int

    @property
    def loaded(self) -> list[IndexLine]:
        return self.lines[: self.load.lines_loaded]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.loaded)

    @property
    def dated_text(self) -> str:
        """The same lines, each fact with the day on which it was observed, in UTC."""
        return "\n".join(
            f"{line.text} ({line.observed_at.date()})" if line.observed_at else line.text
            for line in self.loaded
        )

    @property
    def bytes_loaded(self) -> int:
        return sum(budget.line_cost(line.text, "bytes") for line in self.loaded)


def build_index(
    owner: Owner | None,
    policy: Policy,
    now: datetime,
    agent: Actor | None = None,
    *,
    spare: int | None = None,
) -> Index:
    """The index with the lines past the cut: all, or at least `spare`. With no `agent`, it has every audience's."""
    return _index(owner, policy, now, agent, limit=None if spare is None else policy.budget.lines + spare)


def loaded_index(
    owner: Owner | None, policy: Policy, now: datetime, agent: Actor | None = None, *, cached: bool = False
) -> Index:
    """The lines that load, with the true totals. `cached` is for an agent, and not inside a change to the owner."""
    index = _index(owner, policy, now, agent, limit=policy.budget.lines, cached=cached)
    return Index(_below_newer(index.loaded), index.load, index.bytes_total)


def _below_newer(lines: list[IndexLine]) -> list[IndexLine]:
    """A possibly outdated fact that was pinned, or arrived late, moves to just below the newer one."""
    for older in [line for line in reversed(lines) if line.outdated_by]:
        here = lines.index(older)
        newer = next((n for n in range(here, len(lines)) if lines[n].memory_id == older.outdated_by), here)
        lines.insert(newer, lines.pop(here))
    return lines


def loaded_facts(owner: Owner, policy: Policy, now: datetime) -> tuple[int, int]:
    """How many lines load and their size, for an owner without pages. It reads no text, and no row past the cut."""
    costs = sql.rows(
        f"SELECT line_{policy.budget.unit} {_LISTED} {_FACT_ORDER} {_LIMIT}",
        [owner.pk, now, policy.budget.lines],
    )
    running = [0, *accumulate(cost for (cost,) in costs)]
    lines = bisect_right(running, policy.budget.size) - 1
    return lines, running[lines]


def _index(
    owner: Owner | None,
    policy: Policy,
    now: datetime,
    agent: Actor | None,
    limit: int | None,
    cached: bool = False,
) -> Index:
    lines: list[IndexLine] = []
    count = in_bytes = in_utf16 = 0
    if owner:
        lines, (count, in_bytes, in_utf16) = _facts(owner, now, agent, limit, cached)
    if owner and owner.page_count:
        file_lines = _index_file(owner, now, agent)
        pages = _pages(owner, now, agent) if file_lines is None else file_lines
        pinned = sum(line.section == "pinned" for line in lines)
        lines[pinned:pinned] = pages
        count += len(pages)
        in_bytes += sum(budget.line_cost(line.text, "bytes") for line in pages)
        in_utf16 += sum(budget.line_cost(line.text, "utf16") for line in pages)
    fitting = budget.measure([line.text for line in lines[: policy.budget.lines]], policy.budget)
    size = in_bytes if policy.budget.unit == "bytes" else in_utf16
    load = Load(count, fitting.lines_loaded, size, fitting.size_loaded)
    return Index(lines, load, in_bytes)


def _listed(owner: Owner, now: datetime, agent: Actor | None) -> tuple[str, list[object]]:
    visible, values = sql.visible_to(agent) if agent else ("true", [])
    return f"{_LISTED} AND {visible}", [owner.pk, now, *values]


def _index_file(owner: Owner, now: datetime, agent: Actor | None) -> list[IndexLine] | None:
    listed, values = _listed(owner, now, agent)
    for pk, text, any_withheld in sql.rows(
        "SELECT id, text, EXISTS (SELECT 1 FROM memadmin_memory WHERE owner_id = %s AND NOT (path = '') "
        f"AND (restricted OR audience IS NOT NULL)) {listed} AND path = %s AND NOT (path = '')",
        [owner.pk, *values, INDEX_PATH],
    ):
        hidden = DisputedLinks(owner.pk, agent).line_numbers(text) if any_withheld else ()
        kept = [pair for pair in enumerate(text.split("\n"), 1) if pair[0] not in hidden]
        return [
            IndexLine(line.text, sql.as_uuid(pk), "index_file", number=kept[line.number - 1][0])
            for line in budget.numbered_index_file_lines("\n".join(line for _, line in kept))
        ]
    return None


def _pages(owner: Owner, now: datetime, agent: Actor | None) -> list[IndexLine]:
    listed, values = _listed(owner, now, agent)
    rows = sql.rows(f"SELECT NOT pinned, path, id, index_line {listed} AND NOT (path = '')", values)
    return [IndexLine(text, sql.as_uuid(pk), "page") for _, _, pk, text in sorted(rows)]


def _facts(
    owner: Owner, now: datetime, agent: Actor | None, limit: int | None, cached: bool
) -> tuple[list[IndexLine], tuple[int, int, int]]:
    """The first lines, and of them all their number and their size in bytes and in UTF-16."""
    listed, values = _listed(owner, now, agent)
    facts = f"{listed} AND path = ''"
    rows = sql.rows(
        f"SELECT id, index_line, pinned, observed_at, outdated_by_id, line_bytes, line_utf16 {facts} {_FACT_ORDER}"
        + ("" if limit is None else f" {_LIMIT}"),
        values if limit is None else [*values, limit + 1],
    )
    lines = [
        IndexLine(text, sql.as_uuid(pk), "pinned" if pinned else "fact", at, newer and sql.as_uuid(newer))
        for pk, text, pinned, at, newer, _, _ in rows
    ]
    totals = len(rows), sum(row[-2] for row in rows), sum(row[-1] for row in rows)
    if limit is None or len(rows) <= limit:
        return lines, totals
    if cached and agent:
        whole = fact_totals(owner, agent, now)
    else:
        [whole] = sql.rows(f"SELECT count(*), sum(line_bytes), sum(line_utf16) {facts}", values)
    # A write may have come between the two.
    return lines, max(totals, whole, key=itemgetter(0))
