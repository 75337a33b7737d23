"""Streams the rows of a JSON document or of JSON Lines, each with its line."""

import json
import re
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import json_stream
from json_stream.base import StreamingJSONList, StreamingJSONObject
from json_stream.select_tokenizer import default_tokenizer
from json_stream.tokenizer import TokenType

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.transfer.files.text import TextFile
from memadmin.transfer.records import Unreadable

_CHUNK = 256 * 1024
# Room for the largest page with every character escaped.
_ROW_CHARS = 16 * limits.MIB
_TOO_LARGE = f"One JSON value is over {_ROW_CHARS // limits.MIB} MiB."
_DEPTH = 900
# A line with one of these is a row, even if it has a list such as `items` or `relations`.
_OF_A_ROW = frozenset(("text", "memory", "fact", "content", "observations", "entitytype"))
# What an API wraps its reply in.
_ENVELOPES = ("data", "result", "response", "graph")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
_JOINING_BOM = re.compile(r"\ufeff(?<![^\]}]\ufeff)(?=\s*(?:[\[{]|$))")
# Half an emoji or a bad byte would stop json-stream. Two noncharacters stand in, so only its row is lost.
_SURROGATES = re.compile(r"(?P<sound>\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..|[\ud800-\udfff]", re.I)
_STAND_IN = "\ufdd0\ufdef"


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
        self._file, self._lists = file, {_plain(name) for name in list_names}
        # What stands beside the lists. It is complete once all rows have been read.
        self.head: dict[str, Any] = {}
        # The names in it whose values differ between the documents of one file.
        self.varying: set[str] = set()
        self.row_count = 0

    def with_lists(self, list_names: Collection[str]) -> "JsonFile":
        return JsonFile(self._file, list_names)

    def rows(self) -> Iterator[Row]:
        in_lines = self._is_in_lines()
        with self._file.open() as stream:
            self.row_count = 0
            for row in _lines(stream) if in_lines else self._documents(stream):
                self.row_count += 1
                yield row

    def whole_head(self) -> dict[str, Any]:
        for _row in self.rows():
            pass
        return self.head

    def _is_in_lines(self) -> bool:
        """Lines are read one by one, so that a broken one costs only itself."""
        with self._file.open() as stream:
            lines = iter(lambda: stream.readline(_CHUNK), "")
            first = [line for line in islice(lines, 20) if line.strip() and not _is_comment(line)][:5]
        if not first or first[0].lstrip().startswith("[") or first[0].rstrip().endswith(("{", "[")):
            return False
        if _runs_on("".join(first)):
            return False
        objects = [row for line in first for row in _parse_line(line) if isinstance(row, dict)]
        if not objects:
            return False
        lists = {_plain(name) for name, _ in lists_in(objects[0])}
        return not lists & self._lists or _is_a_row(objects[0])

    def _documents(self, stream: IO[str]) -> Iterator[Row]:
        source = _Source(stream)
        try:
            for document in json_stream.load_many(source.pieces(), tokenizer=source.tokens):
                if isinstance(document, StreamingJSONList):
                    yield from source.rows(document, "")
                elif isinstance(document, StreamingJSONObject):
                    yield from self._members(document, source)
                else:
                    raise ValueError("Expected an object or a list")
        except (ValueError, OSError) as error:
            # The tokenizer hides whatever its input raises in an OSError.
            cause = str(error).partition(" at index ")[0]
            raise source.failure or Invalid(
                f"Not valid JSON at line {source.line}: {cause}. Mend it, or export it again."
            ) from None

    def _members(self, document: StreamingJSONObject, source: "_Source") -> Iterator[Row]:
        line = source.line
        if (members := (yield from self._lists_of(document, source))) is not None:
            yield Row(line, "", members)

    def _lists_of(
        self, document: StreamingJSONObject, source: "_Source"
    ) -> Generator[Row, None, dict[str, Any] | None]:
        """Returns the object itself if it has no list to stream."""
        has_list = False
        members: dict[str, Any] = {}
        for name, value in document.items():
            if _plain(name) in self._lists and isinstance(value, StreamingJSONList):
                has_list = True
                self._add_to_head(members | {name: []})
                yield from source.rows(value, name)
            elif name in _ENVELOPES and isinstance(value, StreamingJSONObject) and not _is_a_row(members):
                members[name] = yield from self._lists_of(value, source)
                has_list |= members[name] is None
            else:
                members[name] = source.whole(value)
        if not has_list:
            return members
        self._add_to_head(members)
        return None

    def _add_to_head(self, members: dict[str, Any]) -> None:
        self.varying.update(name for name, value in members.items() if self.head.get(name, value) != value)
        self.head.update(members)


def lists_in(document: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    inner = (document[name] for name in _ENVELOPES if isinstance(document.get(name), dict))
    for members in (document, *inner):
        yield from ((name, value) for name, value in members.items() if isinstance(value, list))


def _is_a_row(members: dict[str, Any]) -> bool:
    return not _OF_A_ROW.isdisjoint(map(_plain, members))


def _is_comment(line: str) -> bool:
    return line.lstrip("\ufeff \t").startswith(("//", "#"))


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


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


def _lines(stream: IO[str]) -> Iterator[Row]:
    for number, line in enumerate(iter(lambda: stream.readline(_ROW_CHARS), ""), start=1):
        if len(line) == _ROW_CHARS:
            raise Invalid(f"Line {number}: {_TOO_LARGE}")
        if line.strip("\ufeff\x1a \t\n") and not _is_comment(line):
            yield from (Row(number, "", value) for value in _parse_line(line))


def _parse_line(line: str) -> Iterator[Any]:
    """Appending to a file that has no final line end leaves two rows on one line."""
    line, at = line.rstrip(), 0
    try:
        while (at := _BETWEEN_VALUES.match(line, at).end()) < len(line):  # type: ignore[union-attr]
            value, at = _DECODER.raw_decode(line, at)
            if not isinstance(value, dict):
                value, at = _DECODER.decode(line.lstrip("\ufeff").removesuffix(",")), len(line)
            yield value
    except json.JSONDecodeError as error:
        yield Unreadable(f"Not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}.")
    except (RecursionError, ValueError):
        yield Unreadable("The JSON is nested too deeply, or has an enormous number.")


class _Source:
    """Feeds json-stream a line at a time, since it neither counts lines nor limits a value."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._held = stream, 0
        self.line = 1
        self.failure: Exception | None = None

    def rows(self, items: StreamingJSONList, list_name: str) -> Iterator[Row]:
        return (Row(self.line, list_name, self.whole(item)) for item in items)

    def whole(self, value: Any) -> Any:
        value, self._held = json_stream.to_standard_types(value), 0
        return value

    def pieces(self) -> Iterator[str]:
        try:
            has_begun = False
            while piece := self._read(_CHUNK):
                piece = "\n" if not has_begun and _is_comment(piece) else piece
                has_begun |= bool(piece.strip())
                while "\\" in piece[-12:] and piece[-1] != "\n" and (rest_of_escape := self._read(12)):
                    piece += rest_of_escape
                yield _SURROGATES.sub(lambda found: found["sound"] or _STAND_IN, _JOINING_BOM.sub("", piece))
                self.line += piece[-1] == "\n"
        except Exception as error:
            self.failure = error
            raise

    def _read(self, size: int) -> str:
        if self._held > _ROW_CHARS:
            raise Invalid(f"Line {self.line}: {_TOO_LARGE}")
        self._held += len(text := self._stream.readline(size))
        return text

    def tokens(self, file: IO[bytes]) -> Iterator[tuple[int, Any]]:
        """json-stream would pass a missing comma and refuse a trailing one. People need the reverse."""
        depth, last = 0, ","
        for kind, token in default_tokenizer(file, buffering=_CHUNK):
            sign = token if kind == TokenType.OPERATOR else ""
            if depth and last in ("", "]", "}") and sign in ("", "[", "{"):
                raise ValueError("Expected ',' or ':'")
            depth, last = depth + (sign in ("[", "{")) - (sign in ("]", "}")), sign
            if depth > _DEPTH:
                raise ValueError("Nested too deeply")
            if sign != ",":
                yield kind, token.replace(_STAND_IN, "\udfff") if kind == TokenType.STRING else token
