"""Rows that are facts, from a table or from JSON of any shape."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from memadmin.core.enums import Kind
from memadmin.core.errors import Invalid
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.files.tables import Header, find_header, table_rows
from memadmin.transfer.files.text import TextFile
from memadmin.transfer.formats.columns import NAMES, Columns, key_of, listed
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, as_text, convert_each, is_nothing
from memadmin.transfer.formats.lifetime import HOLDERS, read_lifetime, warn_of_unread_date
from memadmin.transfer.records import Record, Skip, Unreadable

# mem0 can file a memory under one of these alone.
_OTHER_SCOPES = ("agentid", "appid", "runid", "sessionid")
_KIND_NAMES = ("kind", "memorytype", "memorykind", "type")
_KINDS = {
    **dict.fromkeys(("episodic", "episode", "episodicmemory"), Kind.EPISODIC),
    **dict.fromkeys(("procedural", "proceduralmemory"), Kind.PROCEDURAL),
    **dict.fromkeys(("working", "workingmemory"), Kind.WORKING),
}


def read_fact(fields: Fields, owner_keys: Sequence[str] = (), *, through_the_day: bool = False) -> Record:
    record = Record(owner=fields.owner(owner_keys), text="", subject=fields.column("subject"))
    read_lifetime(fields, record, through_the_day=through_the_day)
    record.text = text_of(fields)
    if not record.text.strip():
        raise Skip("It was deleted where it came from.") if record.deleted else Unreadable("It has no text.")
    if not (record.owner or fields.context.options.owner_column) and fields.name_of(*_OTHER_SCOPES):
        fields.context.warn(
            "Some rows belong to an agent, an app or a run, and name no user. They all go to the owner that you "
            "gave. If each of those stands for a person, take the owner from there (--owner-column)."
        )
    _warn_of_other_text(fields, record)
    warn_of_unread_date(fields, record)
    read_kind(fields, record)
    record.original_id = foreign_id(fields)
    if name := fields.name_of("source"):
        source = fields.left.pop(name)
        fields.left |= {} if is_nothing(source) else {"source": source}
    return record


def _warn_of_other_text(fields: Fields, record: Record) -> None:
    for name, value in fields.left.items() if "text" not in fields.context.columns.chosen else ():
        if key_of(name) in NAMES["text"] and value != record.text and not is_nothing(value):
            fields.context.warn(
                f"{listed([name])} may hold a row's text too, and is only kept as metadata. "
                "If it is the memory, choose it (--text-column)."
            )


def finish(fields: Fields, record: Record) -> Record:
    """Call it last: what the row still has is kept, and searched for other people's ids."""
    record.other_people |= fields.other_people()
    record.metadata = fields.metadata()
    return record


def text_of(fields: Fields) -> str:
    for key in fields.columns("text"):
        return as_text(fields.take(key)) if isinstance(fields.get(key), dict | list) else fields.text(key)
    return ""


def foreign_id(fields: Fields) -> str:
    return next((as_text(fields.get(key)).strip() for key in fields.columns("id")), "")


def read_kind(fields: Fields, record: Record, holders: Sequence[str] = HOLDERS) -> None:
    for name, value in fields.values.items():
        holder, _, own = name.rpartition(".")
        if key_of(own) in _KIND_NAMES and key_of(holder) in ("", *holders) and isinstance(value, str):
            record.kind = _KINDS.get(key_of(value), record.kind)
    if record.kind == Kind.WORKING:
        record.task = fields.text("task", "taskid")
    if record.kind == Kind.WORKING and not record.task:
        record.kind = Kind.EPISODIC
        fields.context.warn("Working notes that name no task are kept as episodes.")


def read_json_rows(file: JsonFile, context: ReadContext) -> Items:
    return convert_each(file.rows(), context, _record)


def header_of(file: TextFile, columns: Columns) -> Header | None:
    return find_header(file, partial(_score, columns))


def read_table(file: TextFile, header: Header, context: ReadContext) -> Items:
    context.columns.see(filter(None, header.names))
    known = {key for keys in NAMES.values() for key in keys} | set(
        map(key_of, context.columns.chosen.values())
    )
    named = [key_of(name) if key_of(name) in known else name for name in header.names if name]
    if len(set(named)) < len(named):
        twice = next(name for name in named if named.count(name) > 1)
        raise Invalid(f"The header (line {header.line}) has two columns called {twice!r}. Rename one.")
    return convert_each(_as_rows(table_rows(file, header), header, context), context, _record)


def _score(columns: Columns, names: list[str]) -> int:
    keys = set(map(key_of, names))
    parts = [part for part in NAMES if keys.intersection(columns.keys_for(part, NAMES[part]))]
    return len(parts) if "text" in parts else 0


def _as_rows(
    rows: Iterable[tuple[int, list[str] | Unreadable]], header: Header, context: ReadContext
) -> Iterator[Row]:
    names = [name or f"column {at}" for at, name in enumerate(header.names, start=1)]
    is_short = False
    for line, cells in rows:
        is_short = isinstance(cells, list) and any(header.names[len(cells) :])
        yield Row(line, "", cells if isinstance(cells, Unreadable) else dict(zip(names, cells, strict=False)))
    if is_short:
        context.incomplete = "Its last row has fewer cells than the header."


def _record(fields: Fields) -> Record:
    return finish(fields, read_fact(fields))
