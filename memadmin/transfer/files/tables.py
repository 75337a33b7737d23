"""Streams the rows of a CSV or TSV file, finding its separator and its header."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.transfer.files.text import TextFile
from memadmin.transfer.records import Unreadable

# A tab first: in a table of one column, it leaves the commas of its sentences alone.
_SEPARATORS = "\t,;|"
_HEADER_WITHIN_LINES = 50
_LINE_CHARS = 4 * limits.MIB
_KEPT_AS_TEXT = re.compile(r'="(.*)"')


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    names: list[str]


def find_header(file: TextFile, score: Callable[[list[str]], int]) -> Header | None:
    """The earliest of the lines that `score` rates highest. What stands above it is a title."""
    with file.open() as stream:
        lines = list(islice(iter(lambda: stream.readline(64 * limits.KIB), ""), _HEADER_WITHIN_LINES))
    candidates = [
        Header(number, separator, _tidy(next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
        for number, line in enumerate(lines, start=1)
        for separator in _SEPARATORS
    ]
    best = max(candidates, key=lambda header: score(header.names), default=None)
    if not best or not score(best.names):
        return None
    # One known name beneath a line as wide is a cell, such as "fact" in a column of types.
    width = sum(map(bool, best.names))
    above = (each for each in candidates if each.line < best.line and each.separator == best.separator)
    is_a_row = score(best.names) == 1 < width and any(sum(map(bool, each.names)) >= width for each in above)
    return None if is_a_row else best


def table_rows(file: TextFile, header: Header) -> Iterator[tuple[int, list[str] | Unreadable]]:
    """Each row's first line and cells. Empty rows and repeats of the header are passed over."""
    with file.open() as stream:
        lines = _Lines(stream)
        deque(islice(lines, header.line), maxlen=0)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        while True:
            number = lines.start_row()
            try:
                cells = _tidy(next(reader))
            except StopIteration:
                return
            except csv.Error:
                yield number, _loosely(lines.keep_only_first(), header)
                continue
            if any(cells) and cells != header.names:
                yield number, _fitted(cells, header)


def _tidy(cells: list[str]) -> list[str]:
    stripped = [cell.strip().strip("\ufeff\x1a") for cell in cells]
    return [match[1] if (match := _KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in stripped]


def _fitted(cells: list[str], header: Header) -> list[str] | Unreadable:
    width = len(header.names)
    while not header.names[width - 1]:
        width -= 1
    if any(cells[width:]):
        return Unreadable(
            f"It has more cells than the header's {width}. "
            f"Put text that holds {header.separator!r} in double quotes, or name the extra column."
        )
    return cells[:width]


def _loosely(line: str, header: Header) -> list[str] | Unreadable:
    """A line that breaks the rules of quoting, as one typed by hand does: `"Bo" is his nickname`."""
    if len(line) > csv.field_size_limit():
        return Unreadable(f"It is over {csv.field_size_limit():,} characters long.")
    separator = re.escape(header.separator)
    unpadded = re.sub(f'" +(?={separator}|$)', '"', line)
    try:
        cells = next(csv.reader([unpadded], delimiter=header.separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = line.split(header.separator)
        if any(cell.count('"') % 2 for cell in cells):
            return Unreadable("A double quote is not closed. Close it, and double any quote inside the text.")
    return _fitted(_tidy(cells), header)


class _Lines:
    """Can give lines back, so that a stray quote does not swallow the rows after it."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._number = 0
        self._in_row: list[str] = []
        self._given_back: deque[str] = deque()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._given_back.popleft() if self._given_back else self._stream.readline(_LINE_CHARS)
        if not line:
            raise StopIteration
        self._number += 1
        if len(line) == _LINE_CHARS:
            raise Invalid(f"Line {self._number} is over {_LINE_CHARS // limits.MIB} MiB long.")
        self._in_row.append(line)
        return line

    def start_row(self) -> int:
        self._in_row.clear()
        return self._number + 1

    def keep_only_first(self) -> str:
        first, *others = self._in_row
        self._given_back.extendleft(reversed(others))
        self._number -= len(others)
        return first
