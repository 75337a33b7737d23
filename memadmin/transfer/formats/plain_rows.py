"""Rows of `owner, text, subject?, source?, observed_at?`, as a table or as JSON."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from memadmin.core.errors import Invalid
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.files.tables import Header, find_header, table_rows
from memadmin.transfer.files.text import TextFile
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, convert_each
from memadmin.transfer.records import Record, Unreadable

# Each column's names, the preferred one first.
_COLUMNS = {
    "owner": ("owner", "ownerid", "userid"),
    "text": ("text", "memory", "fact", "content"),
    "subject": ("subject",),
    "source": ("source",),
    "observed_at": ("observedat", "observed", "createdat"),
}
# What spreadsheets and databases write for an empty cell.
_NOTHING = frozenset(("null", "n/a", "#n/a", "na", "nan", "nat", "none", "\\n", "-", "–", "—"))
_NO_VALUE = frozenset(("NULL", "null", "N/A", "n/a", "#N/A", "#REF!", "NaN", "nan", "None", "\\N"))
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")


def key_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


@lru_cache(maxsize=64)
def columns_in(names: tuple[str, ...]) -> dict[str, str]:
    """Our name for each of these that is one of our columns."""
    keys = [key_of(name) for name in names]
    found: dict[str, str] = {}
    for column, spellings in _COLUMNS.items():
        if spelling := next((each for each in spellings if each in keys), None):
            found |= {name: column for name, key in zip(names, keys, strict=True) if key == spelling}
    return found


def read_json_rows(file: JsonFile, context: ReadContext) -> Items:
    return convert_each(file.rows(), context, _record)


def header_of(file: TextFile) -> Header | None:
    return find_header(file, _score)


def read_table(file: TextFile, header: Header, context: ReadContext) -> Items:
    named = [columns_in(tuple(header.names)).get(name, name) for name in header.names if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise Invalid(f"The header (line {header.line}) has two columns called {twice!r}. Rename one.")
    return convert_each(_as_rows(table_rows(file, header), header), context, _record)


def _score(names: list[str]) -> int:
    columns = set(columns_in(tuple(names)).values())
    return len(columns) if "text" in columns else 0


def _as_rows(rows: Iterable[tuple[int, list[str] | Unreadable]], header: Header) -> Iterator[Row]:
    names = [name or f"column {at}" for at, name in enumerate(header.names, start=1)]
    for line, cells in rows:
        yield Row(line, "", cells if isinstance(cells, Unreadable) else dict(zip(names, cells, strict=False)))


def _record(fields: Fields) -> Record:
    columns = columns_in(tuple(fields.left))
    if len(set(columns.values())) < len(columns):
        raise Unreadable("Two of its fields have the same name, apart from case or spacing.")
    fields.left = {columns.get(name, name): value for name, value in fields.left.items()}
    for optional in ("subject", "source", "observed_at"):
        if str(fields.left.get(optional)).strip().casefold() in _NOTHING:
            fields.left.pop(optional, None)
    if any(value and key_of(name).startswith("expir") for name, value in fields.left.items()):
        fields.warn(
            "A column of expiry dates is kept as metadata only. The policy says when these rows expire."
        )
    owner = fields.text("owner")
    if _ROUNDED_NUMBER.fullmatch(owner):
        raise Unreadable("A spreadsheet has rounded the owner's id. Format that column as text.")
    if owner in _NO_VALUE:
        raise Unreadable(f"The owner is {owner!r}, which stands for no value. Give an id, or leave it empty.")
    return Record(
        owner=owner,
        text=fields.required("text"),
        subject=fields.text("subject"),
        observed_at=fields.moment("observed_at"),
        metadata=fields.metadata(),
    )
