"""What an agent is told about a page write: that it was held or redacted, and what it did to the index."""

from collections.abc import Sequence
from dataclasses import replace

from memadmin.core import budget
from memadmin.core.budget import Load
from memadmin.core.enums import Scope
from memadmin.core.paths import INDEX_PATH
from memadmin.core.policy import Budget
from memadmin.models import Memory
from memadmin.pages import index_preview
from memadmin.recall.disputed_links import text_for
from memadmin.recall.index import IndexLine, build_index
from memadmin.store.change import Change
from memadmin.store.write.pipeline import Written

HELD = "This is held for review as a draft: only this run sees it until a person approves it."

_QUOTED_LINES = 25
_QUOTED_CHARS = 80
_UNIT_NAMES = {"bytes": "bytes", "utf16": "UTF-16 units"}


def notices_after(
    change: Change, written: Sequence[Written], load_before: float, *, synced: bool = False
) -> list[str]:
    """Call this after the transaction, once the owner's counters are up to date."""
    notices = [notice for result in written for notice in result.notices]
    if any(result.memory.is_draft for result in written):
        notices.append(HELD)
    index_file = next((result.memory for result in written if result.memory.path == INDEX_PATH), None)
    load = change.owner.load
    is_tight = load > budget.WARNING_SHARE and (index_file or load > load_before)
    if synced:
        notices += _folder_warning(change, index_file) if index_file else []
    elif is_tight or (index_file and index_file.is_draft):
        notices += _budget_warning(change, index_file)
    return list(dict.fromkeys(notices))


def _folder_warning(change: Change, index_file: Memory) -> list[str]:
    """Claude Code loads the file alone, and does not wait for a review."""
    lines = index_preview.with_index_file([], text_for(change.actor, index_file), index_file.pk)
    return _warning(change, "In Claude Code, the index is", lines, budget.CLAUDE_CODE, index_file)


def _budget_warning(change: Change, index_file: Memory | None) -> list[str]:
    index = build_index(change.owner, change.policy, change.now, change.actor, spare=_QUOTED_LINES)
    lines, opening = index.lines, "The index is"
    read = budget.measure((line.text for line in lines), change.policy.budget)
    unread = index.load.lines_total - read.lines_total, index.load.size_total - read.size_total
    if index_file and index_file.is_draft:
        lines = index_preview.with_index_file(lines, text_for(change.actor, index_file), index_file.pk)
        opening = "Once this draft is approved, the index is"
    return _warning(change, opening, lines, change.policy.budget, index_file, unread)


def _warning(
    change: Change,
    opening: str,
    lines: Sequence[IndexLine],
    limit: Budget,
    index_file: Memory | None,
    unread: tuple[int, int] = (0, 0),
) -> list[str]:
    """`unread` is the number and the size of the facts that follow `lines`."""
    load = budget.measure((line.text for line in lines), limit)
    load = replace(load, lines_total=load.lines_total + unread[0], size_total=load.size_total + unread[1])
    if load.truncated:
        lost = _name_lost_lines(change, lines, load, index_file)
        if load.is_cut_in_first_line:
            lost = f"Only the first {limit.size:,} units of line 1 will load at the start of a run."
        elif Scope.READ in change.actor.scopes:
            lost += _quoted(lines[load.lines_loaded :], unread[0])
        return [
            f"{opening} over its budget: {_figures(load, limit)}. Shorten it, or move detail into other "
            f"pages and link to them. {lost}"
        ]
    if load.share(limit) > budget.WARNING_SHARE:
        return [
            f"{opening} at {load.share(limit):.0%} of its budget: {_figures(load, limit)}. "
            "Lines past either limit will not load at the start of a run."
        ]
    return []


def _figures(load: Load, limit: Budget) -> str:
    return (
        f"{load.lines_total:,} of {limit.lines:,} lines, "
        f"{load.size_total:,} of {limit.size:,} {_UNIT_NAMES[limit.unit]}"
    )


def _name_lost_lines(
    change: Change, lines: Sequence[IndexLine], load: Load, index_file: Memory | None
) -> str:
    first, last = load.lines_loaded + 1, load.lines_total
    span = f"Line {first}" if first == last else f"Lines {first} to {last} ({load.lines_lost:,} lines)"
    where = ""
    if index_file and lines[load.lines_loaded].section == "index_file":
        # Front matter, comments and pinned facts make the file's numbers differ from the index's.
        loaded = sum(line.section == "index_file" for line in lines[: load.lines_loaded])
        file_lines = budget.numbered_index_file_lines(text_for(change.actor, index_file))[loaded:]
        where = f", from line {file_lines[0].number} of {INDEX_PATH}" if file_lines else ""
    return f"{span} of the index will not load at the start of a run{where}."


def _quoted(lines: Sequence[IndexLine], unread: int) -> str:
    lost = [" ".join(line.text.split()) for line in lines if line.text.strip()]
    quoted = [text if len(text) <= _QUOTED_CHARS else f"{text[:_QUOTED_CHARS]}…" for text in lost]
    if len(quoted) > _QUOTED_LINES:
        quoted[_QUOTED_LINES:] = [f"and {len(lost) + unread - _QUOTED_LINES:,} more"]
    return "".join(f"\n  {text}" for text in quoted)
