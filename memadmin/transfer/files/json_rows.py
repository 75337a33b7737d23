"""Streams the rows of a JSON document or of JSON Lines, each with its line."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.transfer.files.text import TextFile
from memadmin.transfer.records import Unreadable

_CHUNK = 256 * 1024
# Room for the largest page with every character escaped.
_ROW_CHARS = 16 * limits.MIB
_TOO_LARGE = f"One JSON value is over {_ROW_CHARS // limits.MIB} MiB."
_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
_DECODER = json.JSONDecoder(strict=False)
# A value that fails this close to the end of what has been read may only be cut short.
_TOKEN_CHARS = 16


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    # The key of the list that it is in. Empty for a bare list or a line.
    list_name: str
    # An `Unreadable` for a line that is not JSON.
    value: Any


class JsonFile:
    def __init__(self, file: TextFile, list_names: Collection[str]) -> None:
        """The lists under `list_names` are streamed. An object that has none of them is itself a row."""
        self._file, self._list_names = file, list_names
        # What stands beside the lists. It is complete once all rows have been read.
        self.head: dict[str, Any] = {}

    def rows(self) -> Iterator[Row]:
        in_lines = self._is_in_lines()
        with self._file.open() as stream:
            yield from _lines(stream) if in_lines else self._documents(_Cursor(stream))

    def whole_head(self) -> dict[str, Any]:
        for _row in self.rows():
            pass
        return self.head

    def _is_in_lines(self) -> bool:
        """Lines are read one by one, so that a broken one costs only itself."""
        with self._file.open() as stream:
            lines = iter(lambda: stream.readline(_CHUNK), "")
            first = [line for line in islice(lines, 20) if line.strip()][:5]
        if not first or first[0].lstrip().startswith("[") or first[0].rstrip().endswith(("{", "[")):
            return False
        if _runs_on("".join(first)):
            return False
        objects = [row for line in first if isinstance(row := _parse_line(line), dict)]
        return bool(objects) and not any(isinstance(objects[0].get(name), list) for name in self._list_names)

    def _documents(self, cursor: "_Cursor") -> Iterator[Row]:
        while opening := cursor.peek():
            if opening == "[":
                yield from _items(cursor, "")
            elif opening == "{":
                yield from self._members(cursor)
            else:
                raise cursor.broken("Expected an object or a list")

    def _members(self, cursor: "_Cursor") -> Iterator[Row]:
        line, has_list = cursor.line, False
        members: dict[str, Any] = {}
        for _ in cursor.each("}"):
            if cursor.peek() != '"':
                raise cursor.broken("Expected a name in double quotes")
            name = cursor.value()
            cursor.take(":")
            if name in self._list_names and cursor.peek() == "[":
                has_list = True
                self.head.update(members, **{name: []})
                yield from _items(cursor, name)
            else:
                members[name] = cursor.value()
        if has_list:
            self.head.update(members)
        else:
            yield Row(line, "", members)


def _runs_on(start: str) -> bool:
    """Whether the first value is sound and goes on past its line, as a document with a row to a line does."""
    start = start.strip("\ufeff \t\n")
    try:
        end = _DECODER.raw_decode(start)[1]
    except json.JSONDecodeError as error:
        end = len(start) if error.pos == len(start) or error.msg.startswith("Unterminated") else 0
    except (RecursionError, ValueError):
        return False
    return "\n" in start[:end]


def _items(cursor: "_Cursor", list_name: str) -> Iterator[Row]:
    for _ in cursor.each("]"):
        cursor.peek()
        yield Row(cursor.line, list_name, cursor.value())


def _lines(stream: IO[str]) -> Iterator[Row]:
    for number, line in enumerate(iter(lambda: stream.readline(_ROW_CHARS), ""), start=1):
        if len(line) == _ROW_CHARS:
            raise Invalid(f"Line {number}: {_TOO_LARGE}")
        if line.strip("\ufeff\x1a \t\n"):
            yield Row(number, "", _parse_line(line))


def _parse_line(line: str) -> Any:
    try:
        return _DECODER.decode(line.lstrip("\ufeff").rstrip().removesuffix(","))
    except json.JSONDecodeError as error:
        return Unreadable(f"Not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}.")
    except (RecursionError, ValueError):
        return Unreadable("The JSON is nested too deeply, or has an enormous number.")


class _Cursor:
    """Walks the outer brackets itself, and leaves each value inside them to the standard parser."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._text, self._at = stream, "", 0
        self.line = 1

    def peek(self) -> str:
        while (found := _NOT_SPACE.search(self._text, self._at)) is None:
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def take(self, sign: str) -> None:
        if self.peek() != sign:
            raise self.broken(f"Expected '{sign}'" if self.peek() else "The file is cut short")
        self._at += 1

    def each(self, closing: str) -> Iterator[None]:
        """Stops before each item of the list or object that opens here."""
        self._at += 1
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self.take(",")
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                at_end = error.pos > len(self._text) - _TOKEN_CHARS or error.msg.startswith("Unterminated")
                if at_end and self._read_more():
                    continue
                self._move_to(error.pos)
                raise self.broken(error.msg.removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise self.broken("Nested too deeply, or an enormous number") from None
            if end < len(self._text) - _TOKEN_CHARS or not self._read_more():
                self._move_to(end)
                return value

    def broken(self, cause: str) -> Invalid:
        return Invalid(f"Not valid JSON at line {self.line}: {cause}. Mend it, or export it again.")

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > _ROW_CHARS:
            raise Invalid(f"Line {self.line}: {_TOO_LARGE}")
        more = self._stream.read(max(_CHUNK, held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
