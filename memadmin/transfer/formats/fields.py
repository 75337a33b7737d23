"""What the readers share: their context, and taking a row's fields whatever their case and separators."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from memadmin.transfer.files.dates import Dates
from memadmin.transfer.files.json_rows import Row
from memadmin.transfer.formats.columns import NAMES, Columns, key_of, listed, may_tell_people_apart
from memadmin.transfer.formats.metadata import fitted, is_vector
from memadmin.transfer.records import LeftOut, Options, Record, Unreadable

Items = Iterator[Record | LeftOut]

# What spreadsheets and databases write for an empty cell.
_NOTHING = frozenset(("", "null", "n/a", "#n/a", "na", "nan", "nat", "none", "\\n", "-", "–", "—"))
_NO_VALUE = frozenset(("NULL", "null", "N/A", "n/a", "#N/A", "#REF!", "NaN", "nan", "None", "\\N"))
_YES_OR_NO = frozenset(("true", "false", "yes", "no"))
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")
_SAID_FIRST = {"name": 0, "subject": 0, "predicate": 1, "object": 2, "text": 2, "content": 2}
_NESTED_LEVELS = 2
_MOST_WARNINGS = 200
_VALUES_WARNED_OF = 5


@dataclass(slots=True)
class ReadContext:
    options: Options
    dates: Dates
    columns: Columns
    now: datetime
    format: str = ""
    encodings: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    # Why the file may be only a part of its store, if there is a sign of that.
    incomplete: str = ""
    # By owner, or "" for all: a count of rows that may be a cut-off, and may be chance.
    round_counts: dict[str, str] = field(default_factory=dict)
    _values_warned_of: Counter[str] = field(default_factory=Counter)

    def warn(self, message: str) -> None:
        if message not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(message)

    def warn_of_value(self, column: str, message: str) -> None:
        """For the first few values of a column, which may have a different one in every row."""
        if message not in self.warnings and self._values_warned_of[column] < _VALUES_WARNED_OF:
            self._values_warned_of[column] += 1
            self.warn(message)

    def warn_of_round_count(self, owner: str, sign: str, cure: str) -> None:
        self.round_counts.setdefault(owner, sign)
        self.warn(f"{sign} {cure}")


class Fields:
    """A row. Whatever is not taken from it becomes its metadata. A nested field is named as `payload.data`."""

    def __init__(self, row: object, context: ReadContext) -> None:
        if isinstance(row, Unreadable):
            raise row
        if not isinstance(row, dict):
            raise Unreadable("It is not a JSON object.")
        self.left: dict[str, Any] = dict(row)
        self.context = context
        is_flat = dict not in map(type, row.values())
        self.values = dict(row if is_flat else flattened(row))
        self._names = _by_key(tuple(self.values))
        if not self.values.keys() <= context.columns.seen.keys():
            context.columns.see(name for name, value in self.values.items() if not isinstance(value, dict))

    def has_any(self, keys: Iterable[str]) -> bool:
        return not self._names.keys().isdisjoint(keys)

    def name_of(self, *keys: str) -> str:
        """The row's own spelling of the first of these that has a value."""
        for key in keys:
            if not (names := self._names.get(key)):
                continue
            if len(names) > 1:
                names = [name for name in names if self.values[name] not in (None, "")]
                if any(self.values[name] != self.values[names[0]] for name in names[1:]):
                    raise Unreadable(f"Its fields {listed(names)} differ, and have the same name.")
            if names and self.values[names[0]] not in (None, ""):
                return names[0]
        return ""

    def get(self, *keys: str) -> Any:
        return self.values[name] if (name := self.name_of(*keys)) else None

    def take(self, *keys: str) -> Any:
        self.left.pop(name := self.name_of(*keys), None)
        return self.values[name] if name else None

    def text(self, *keys: str) -> str:
        """Text, or a whole number as text: ids are often written as numbers."""
        value = self.take(*keys)
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, int) and not isinstance(value, bool):
            return str(value)
        raise Unreadable(f"'{self.name_of(*keys)}' is not text.")

    def required(self, *keys: str) -> str:
        if not (value := self.text(*keys)).strip():
            raise Unreadable(f"'{keys[0]}' is missing or empty.")
        return value

    def moment(self, key: str) -> datetime | None:
        name = self.name_of(key)
        return None if is_nothing(value := self.take(key)) else self.context.dates.read(value, name)

    def columns(self, part: str, understood: Sequence[str] = ()) -> Iterator[str]:
        """The keys of the columns that play a part and are not empty. The preview names each that is reached."""
        columns = self.context.columns
        used = columns.used[part]
        keys = columns.keys_for(part, understood or NAMES[part])
        for key in filter(self._names.__contains__, keys):
            if isinstance(value := self.get(key), dict) and part != "text":
                continue
            if part not in ("owner", "text") and is_nothing(value):
                self.take(key)
            elif name := self.name_of(key):
                used[name] = None
                yield key
                continue
            if part in columns.chosen:
                used[self._names[key][0]] = None

    def column(self, part: str, understood: Sequence[str] = ()) -> str:
        """The text of the first column that plays a part."""
        return next(map(self.text, self.columns(part, understood)), "")

    def owner(self, understood: Sequence[str] = ()) -> str:
        owner = self.column("owner", understood)
        if _ROUNDED_NUMBER.fullmatch(owner):
            raise Unreadable("A spreadsheet has rounded the owner's id. Format that column as text.")
        if owner in _NO_VALUE:
            raise Unreadable(
                f"The owner is {owner!r}, which stands for no value. Give an id, or leave it empty."
            )
        return owner

    def other_people(self) -> dict[str, str]:
        """The fields that were not taken, and may say whom the row is about."""
        return {
            name: str(value)
            for name, value in self.values.items()
            if may_tell_people_apart(name)
            and (type(value) in (str, int, float) or (value and type(value) is list))
            and not (is_nothing(value) or keyword(value) in _YES_OR_NO)
            and (name in self.left or name.partition(".")[0] in self.left)
        }

    def metadata(self) -> dict[str, Any]:
        """The row's own metadata and its unknown fields. Where both have a name, neither is lost."""
        own = self.take("metadata")
        merged = dict(own) if isinstance(own, dict) else {"metadata": own} if own else {}
        for name, value in self.left.items():
            if value not in (None, "", [], {}):
                merged[f"original_{name}" if merged.get(name, value) != value else name] = value
        return fitted(merged, self.context.warn) if merged else merged


@lru_cache(maxsize=64)
def _by_key(names: tuple[str, ...]) -> dict[str, list[str]]:
    """Most rows of a file have the same names."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(key_of(name), []).append(name)
    return spellings


def flattened(row: dict[str, Any], above: str = "", level: int = 0) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        yield above + name, value
        if isinstance(value, dict) and level < _NESTED_LEVELS:
            yield from flattened(value, f"{above}{name}.", level + 1)


def is_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str | float) and str(value).strip().casefold() in _NOTHING)


def with_places(rows: Iterable[Row]) -> Iterator[tuple[str, Row]]:
    last_line, on_this_line = 0, 0
    for row in rows:
        on_this_line = on_this_line + 1 if row.line == last_line else 1
        last_line = row.line
        # A program often writes the whole file on one line.
        yield f"line {row.line}" if on_this_line == 1 else f"line {row.line}, item {on_this_line}", row


def convert_each(rows: Iterable[Row], context: ReadContext, convert: Callable[[Fields], Record]) -> Items:
    for place, row in with_places(rows):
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


def as_text(value: Any, depth: int = 0) -> str:
    """A JSON value for people to read: `diet: vegan; pets: cat, dog`."""
    if isinstance(value, str):
        return value
    if depth > 20:
        raise Unreadable("It is nested too deeply.")
    if isinstance(value, dict):
        # Stores return a value's fields in any order, which must not make it another fact.
        value = dict(sorted(value.items(), key=lambda field: (_SAID_FIRST.get(field[0], 9), field[0])))
        parts = (
            (name, as_text(item, depth + 1)) for name, item in value.items() if not is_vector(item, name)
        )
        text = "; ".join(f"{name}: {item}" for name, item in parts if item)
        return f"({text})" if text and depth else text
    if isinstance(value, list):
        return ", ".join(filter(None, (as_text(item, depth + 1) for item in value)))
    return "" if value is None else json.dumps(value)


def front_matter(**fields: str) -> str:
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value]
    return f"---\n{''.join(lines)}---\n"
