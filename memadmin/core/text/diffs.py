"""Differences between two texts: by word and by line for people, unified for programs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from memadmin.core.text.alignment import Block, align

Change = Literal["same", "removed", "added"]

CONTEXT_LINES = 3
# Beyond this, a changed stretch is marked by line only.
WORD_DIFF_CHARS = 40_000

# Each character of a script that has no spaces counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|[^\S\n]+|.", re.DOTALL)
_JOINTS = frozenset(" .,-/")


class Span(NamedTuple):
    text: str
    changed: bool = False


class WordDiff(NamedTuple):
    """Both texts whole, each cut into the spans that the other has and lacks."""

    old: list[Span]
    new: list[Span]


class Row(NamedTuple):
    change: Change
    old_number: int | None
    new_number: int | None
    spans: list[Span]
    # Unchanged lines that are left out just above this one.
    skipped: int = 0


@dataclass(frozen=True, slots=True)
class LineDiff:
    rows: list[Row]
    added: int
    removed: int
    # Changed lines that did not fit in `max_rows`.
    left_out: int


def split_lines(text: str) -> list[str]:
    """Lines end at LF only, and a final LF starts no new line."""
    return text.removesuffix("\n").split("\n") if text else []


def word_diff(old: str, new: str) -> WordDiff:
    left, right = _TOKEN.findall(old), _TOKEN.findall(new)
    blocks = align(left, right)
    diff = WordDiff([], [])
    for n, block in enumerate(blocks):
        was = "".join(left[block.old.start : block.old.stop])
        now = "".join(right[block.new.start : block.new.stop])
        # A lone space or stop between two changes would cut one new phrase into confetti.
        changed = not block.same or (was in _JOINTS and 0 < n < len(blocks) - 1)
        _extend(diff.old, was, changed)
        _extend(diff.new, now, changed)
    return diff


def line_diff(
    old: str, new: str, *, context: int | None = CONTEXT_LINES, max_rows: int | None = None
) -> LineDiff:
    """The changed lines with their words marked. With no `context`, every unchanged line is kept."""
    left, right = split_lines(old), split_lines(new)
    blocks = align(left, right)
    rows = list(islice(_rows(left, right, blocks, context), max_rows))
    added, removed = _totals(blocks)
    return LineDiff(rows, added, removed, added + removed - sum(row.change != "same" for row in rows))


def unified(old: str, new: str, *, old_name: str = "before", new_name: str = "after") -> str:
    """A unified diff of the lines, or nothing when they agree."""
    left, right = split_lines(old), split_lines(new)
    out = []
    for hunk in _hunks(align(left, right), CONTEXT_LINES):
        was = _extent(hunk[0].old.start, hunk[-1].old.stop)
        now = _extent(hunk[0].new.start, hunk[-1].new.stop)
        out.append(f"@@ -{was} +{now} @@\n")
        for block in hunk:
            out.extend(f"{' ' if block.same else '-'}{left[i]}\n" for i in block.old)
            if not block.same:
                out.extend(f"+{right[j]}\n" for j in block.new)
    return f"--- {old_name}\n+++ {new_name}\n{''.join(out)}" if out else ""


def _extend(spans: list[Span], text: str, changed: bool) -> None:
    if not text:
        return
    if spans and spans[-1].changed == changed:
        text = spans.pop().text + text
    spans.append(Span(text, changed))


def _totals(blocks: list[Block]) -> tuple[int, int]:
    changes = [block for block in blocks if not block.same]
    return sum(len(block.new) for block in changes), sum(len(block.old) for block in changes)


def _extent(start: int, stop: int) -> str:
    return f"{start + 1 if stop > start else start},{stop - start}"


def _hunks(blocks: list[Block], context: int) -> Iterator[list[Block]]:
    """Groups of nearby changes, with the unchanged stretches around them cut down to `context` lines."""
    hunk: list[Block] = []
    for n, block in enumerate(blocks):
        is_last = n == len(blocks) - 1
        if not block.same or (n and not is_last and len(block.old) <= 2 * context):
            hunk.append(block)
            continue
        if hunk:
            yield [*hunk, Block(True, block.old[:context], block.new[:context])]
        start = max(len(block.old) - context, 0)
        hunk = [] if is_last else [Block(True, block.old[start:], block.new[start:])]
    if hunk:
        yield hunk


def _rows(old: list[str], new: list[str], blocks: list[Block], context: int | None) -> Iterator[Row]:
    shown_to = 0
    for hunk in filter(None, [blocks] if context is None else _hunks(blocks, context)):
        rows = (row for block in hunk for row in _block_rows(old, new, block))
        yield next(rows)._replace(skipped=hunk[0].old.start - shown_to)
        yield from rows
        shown_to = hunk[-1].old.stop


def _block_rows(old: list[str], new: list[str], block: Block) -> Iterator[Row]:
    if block.same:
        for i, j in zip(block.old, block.new, strict=True):
            yield Row("same", i + 1, j + 1, [Span(old[i])])
        return
    was, now = _marked(old[block.old.start : block.old.stop], new[block.new.start : block.new.stop])
    for i, spans in zip(block.old, was, strict=True):
        yield Row("removed", i + 1, None, spans)
    for j, spans in zip(block.new, now, strict=True):
        yield Row("added", None, j + 1, spans)


def _marked(old: list[str], new: list[str]) -> tuple[list[list[Span]], list[list[Span]]]:
    """Mark words only where the two stretches resemble each other; elsewhere the marks are noise."""
    was, now = "\n".join(old), "\n".join(new)
    if old and new and len(was) + len(now) <= WORD_DIFF_CHARS:
        diff = word_diff(was, now)
        if 3 * sum(len(span.text) for span in diff.old if not span.changed) >= min(len(was), len(now)):
            return _by_line(diff.old), _by_line(diff.new)
    return [[Span(line)] for line in old], [[Span(line)] for line in new]


def _by_line(spans: list[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        first, *rest = span.text.split("\n")
        _extend(lines[-1], first, span.changed)
        lines.extend([Span(text, span.changed)] if text else [] for text in rest)
    return lines
