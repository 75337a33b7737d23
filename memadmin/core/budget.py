"""The lines of the index, what each costs, and how many of them load."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.core import paths
from memadmin.core.markdown import frontmatter
from memadmin.core.markdown.links import Fences
from memadmin.core.policy import Budget, Unit
from memadmin.core.text import scan

FACT_LINE_CHARS = 200
OUTDATED_LABEL = "possibly outdated"
# In either unit. A character takes up to four bytes, which also leaves room for the label's brackets.
MOST_FACT_LINE_COST = 4 * (FACT_LINE_CHARS + len(OUTDATED_LABEL))
WARNING_SHARE = 0.8

_COMMENT_START = re.compile(r" {0,3}<!--")
_COMMENT_END = "-->"


class ClaudeCodeBudget(Budget):
    """Claude Code reads MEMORY.md from its own folder, and cuts it whatever the policy says."""


CLAUDE_CODE = ClaudeCodeBudget(lines=200, size=25_000, unit="utf16")


@dataclass(frozen=True, slots=True)
class Load:
    lines_total: int
    lines_loaded: int
    size_total: int
    size_loaded: int

    @property
    def truncated(self) -> bool:
        return self.lines_loaded < self.lines_total

    @property
    def is_cut_in_first_line(self) -> bool:
        """Only Claude Code loads part of a line."""
        return self.size_loaded > 0 and self.lines_loaded == 0

    @property
    def lines_lost(self) -> int:
        return self.lines_total - self.lines_loaded

    def share(self, budget: Budget) -> float:
        """How full the tighter of the two limits is. Over 1, something is lost."""
        return max(self.lines_total / budget.lines, self.size_total / budget.size)


class FileLine(NamedTuple):
    number: int  # in the file, from 1
    text: str


def fact_line(subject: str | None, text: str, *, outdated: bool = False) -> str:
    label = _fold(subject or "")
    line = (f"- {label}: {_fold(text)}" if label else f"- {_fold(text)}")[:FACT_LINE_CHARS]
    return f"- [{OUTDATED_LABEL}]{line[1:]}" if outdated else line


def page_line(path: str, text: str) -> str:
    """A page's line in the index of an owner who has no MEMORY.md."""
    front = frontmatter.read(text)
    name = _fold(front.name)[:FACT_LINE_CHARS] or paths.stem(path)
    description = _fold(front.description)[:FACT_LINE_CHARS]
    return f"- [{name}]({path}) — {description}" if description else f"- [{name}]({path})"


def index_file_lines(text: str) -> list[str]:
    """The lines of MEMORY.md that count: no front matter, no comments, no blank lines at either end."""
    return [line.text for line in numbered_index_file_lines(text)]


def numbered_index_file_lines(text: str) -> list[FileLine]:
    head, body = frontmatter.split(text)
    lines = _without_comments(FileLine(*pair) for pair in enumerate(scan.lines(body), head.count("\n") + 1))
    filled = [position for position, line in enumerate(lines) if line.text.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def line_cost(line: str, unit: Unit = "bytes") -> int:
    """A line's size, and one for its line feed."""
    return (len(line.encode("utf-16-le")) // 2 if unit == "utf16" else len(line.encode())) + 1


def measure(lines: Iterable[str], budget: Budget) -> Load:
    """Loading stops at the first line that does not fit, even if a later one would."""
    if isinstance(budget, ClaudeCodeBudget):
        return _measure_as_claude_code("\n".join(lines).strip(), budget)
    lines_total = lines_loaded = size_total = size_loaded = 0
    for line in lines:
        lines_total += 1
        size_total += line_cost(line, budget.unit)
        if lines_total <= budget.lines and size_total <= budget.size:
            lines_loaded, size_loaded = lines_total, size_total
    return Load(lines_total, lines_loaded, size_total, size_loaded)


def _measure_as_claude_code(text: str, budget: Budget) -> Load:
    """The last line that loads needs no room for a line feed, and an overlong first line loads in part."""
    if not text:
        return Load(0, 0, 0, 0)
    load = measure(text.split("\n"), Budget(budget.lines, budget.size + 1, budget.unit))
    size_loaded = load.size_loaded - 1 if load.lines_loaded else budget.size
    return Load(load.lines_total, load.lines_loaded, load.size_total - 1, size_loaded)


def _fold(text: str) -> str:
    return " ".join(text.split())


def _without_comments(lines: Iterable[FileLine]) -> list[FileLine]:
    """Text after a comment's end stays, and so does a comment that never ends."""
    kept: list[FileLine] = []
    comment: list[FileLine] = []
    fences = Fences()
    for line in lines:
        if not comment and (fences.holds(line.text) or not _COMMENT_START.match(line.text)):
            kept.append(line)
            continue
        comment.append(line)
        _, closed, rest = line.text.partition(_COMMENT_END)
        if closed:
            comment = []
            if rest.strip():
                kept.append(FileLine(line.number, rest))
    return kept + comment


def estimate_tokens(size_in_bytes: float) -> int:
    """Roughly right for English. Every model counts in its own way."""
    return round(size_in_bytes / 4)
