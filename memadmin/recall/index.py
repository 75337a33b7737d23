"""The index that an agent loads at the start of every run, and how much of it fits the budget."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal
from uuid import UUID

from memadmin.core import budget
from memadmin.core.actors import Actor
from memadmin.core.budget import Load
from memadmin.core.paths import INDEX_PATH
from memadmin.core.policy import Policy
from memadmin.models import Owner, sql
from memadmin.recall.disputed_links import DisputedLinks

Section = Literal["pinned", "index_file", "page", "fact"]
_SECTIONS: tuple[Section, ...] = ("pinned", "page", "fact")
_LISTED = (
    "FROM memadmin_memory WHERE owner_id = %s AND status = 'active' AND kind = 'semantic' AND NOT restricted "
    "AND (pinned OR NOT recall_only) AND (expires_at IS NULL OR expires_at > %s)"
)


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


def build_index(owner: Owner | None, policy: Policy, now: datetime, agent: Actor | None = None) -> Index:
    """The whole index, with the lines past the cut. With no `agent`, it has every audience's lines."""
    return _index(owner, policy, now, agent, limit=None)


def loaded_index(owner: Owner | None, policy: Policy, now: datetime, agent: Actor | None = None) -> Index:
    """The lines that load, with the true totals. It reads no more rows than can load."""
    index = _index(owner, policy, now, agent, limit=policy.budget.lines)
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
        f"SELECT line_{policy.budget.unit} {_LISTED} "
        f"ORDER BY pinned DESC, confirmed_at DESC, id DESC LIMIT {policy.budget.lines:d}",
        [owner.pk, now],
    )
    running = [0, *accumulate(cost for (cost,) in costs)]
    lines = bisect_right(running, policy.budget.size) - 1
    return lines, running[lines]


def _index(
    owner: Owner | None, policy: Policy, now: datetime, agent: Actor | None, limit: int | None
) -> Index:
    file_lines = _index_file(owner, now, agent) if owner and owner.page_count else None
    rows = _listed_rows(owner, now, agent, limit, with_pages=file_lines is None) if owner else []
    lines = [
        IndexLine(
            text,
            sql.as_uuid(pk),
            _SECTIONS[section],
            None if section == 1 else at,
            newer and sql.as_uuid(newer),
        )
        for pk, text, section, at, newer, *_ in rows
    ]
    count, in_bytes, in_utf16 = rows[0][5:] if rows else (0, 0, 0)
    if file_lines:
        pinned = sum(line.section == "pinned" for line in lines)
        lines[pinned:pinned] = file_lines
        count += len(file_lines)
        in_bytes += sum(budget.line_cost(line.text, "bytes") for line in file_lines)
        in_utf16 += sum(budget.line_cost(line.text, "utf16") for line in file_lines)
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


def _listed_rows(
    owner: Owner, now: datetime, agent: Actor | None, limit: int | None, *, with_pages: bool
) -> list[tuple[Any, ...]]:
    listed, values = _listed(owner, now, agent)
    by_code_point = 'path COLLATE "C"' if sql.database().vendor == "postgresql" else "path"
    return sql.rows(
        "SELECT id, index_line, CASE WHEN path <> '' THEN 1 WHEN pinned THEN 0 ELSE 2 END AS section, "
        "observed_at, outdated_by_id, "
        f"count(*) OVER (), sum(line_bytes) OVER (), sum(line_utf16) OVER () {listed} "
        + ("" if with_pages else "AND path = '' ")
        + f"ORDER BY section, pinned DESC, {by_code_point}, confirmed_at DESC, id DESC"
        + ("" if limit is None else f" LIMIT {limit:d}"),
        values,
    )
