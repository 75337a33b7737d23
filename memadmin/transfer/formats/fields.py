"""What the readers share: their context, and taking a row's fields one by one."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memadmin.transfer.files.dates import Dates
from memadmin.transfer.files.json_rows import Row
from memadmin.transfer.records import LeftOut, Options, Record, Unreadable

Items = Iterator[Record | LeftOut]


@dataclass(slots=True)
class ReadContext:
    options: Options
    dates: Dates
    format: str = ""
    encodings: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


class Fields:
    """A row. Whatever is not taken from it becomes its metadata."""

    def __init__(self, row: object, context: ReadContext) -> None:
        if isinstance(row, Unreadable):
            raise row
        if not isinstance(row, dict):
            raise Unreadable("It is not a JSON object.")
        self.left: dict[str, Any] = dict(row)
        self._reading = context

    def warn(self, message: str) -> None:
        self._reading.warn(message)

    def text(self, name: str) -> str:
        """Text, or a whole number as text: ids are often written as numbers."""
        value = self.left.pop(name, None)
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, int) and not isinstance(value, bool):
            return str(value)
        raise Unreadable(f"'{name}' is not text.")

    def required(self, name: str) -> str:
        if not (value := self.text(name)).strip():
            raise Unreadable(f"'{name}' is missing or empty.")
        return value

    def moment(self, *names: str) -> datetime | None:
        """The first of these that has a value."""
        for name in names:
            if moment := self._reading.dates.read(self.left.pop(name, None), name):
                return moment
        return None

    def metadata(self) -> dict[str, Any]:
        """The row's own metadata and its unknown fields. Where both have a name, neither is lost."""
        own = self.left.pop("metadata", None)
        merged = dict(own) if isinstance(own, dict) else {"metadata": own} if own else {}
        for name, value in self.left.items():
            if value not in (None, "", [], {}):
                merged[f"original_{name}" if merged.get(name, value) != value else name] = value
        return merged


def convert_each(rows: Iterable[Row], context: ReadContext, convert: Callable[[Fields], Record]) -> Items:
    last_line, on_this_line = 0, 0
    for row in rows:
        on_this_line = on_this_line + 1 if row.line == last_line else 1
        last_line = row.line
        # A program often writes the whole file on one line.
        place = f"line {row.line}" if on_this_line == 1 else f"line {row.line}, item {on_this_line}"
        try:
            record = convert(Fields(row.value, context))
        except Unreadable as problem:
            yield problem.at(place)
        else:
            record.place = place
            yield record


def keyword(value: object) -> str:
    """One spelling for a word from a fixed list."""
    return unicodedata.normalize("NFKC", str(value or "")).strip(" .").casefold()


def front_matter(**fields: str) -> str:
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value]
    return f"---\n{''.join(lines)}---\n"
