"""The MCP memory server's graph: a page for each entity, whichever lines speak of it."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.paths import ROOT
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.formats.columns import key_of
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, as_text, front_matter, with_places
from memadmin.transfer.formats.lifetime import read_lifetime
from memadmin.transfer.formats.metadata import fitted
from memadmin.transfer.formats.page_stores import FileNames
from memadmin.transfer.formats.plain_rows import finish
from memadmin.transfer.records import Record, Skip, Unreadable

_FROM = ("from", "source", "fromentity", "sourceentity")
_TO = ("to", "target", "toentity", "targetentity")
_RELATION = ("relationtype", "relation", "relationship", "relationshiptype", "predicate", "label")
_NAME = ("name", "entityname", "entity")
_OBSERVATIONS = ("observations", "observation", "contents", "content")
_LINE_TYPES = ("entity", "relation", "relationship", "observation")


@dataclass(slots=True)
class _Part:
    """What one line says about an entity."""

    record: Record
    name: str
    kind: str = ""
    lines: list[str] = field(default_factory=list)
    is_entity: bool = False
    is_relation: bool = False


def read_mcp(file: JsonFile, context: ReadContext) -> Items:
    reader = _LineReader(context)
    # An entity's lines can be anywhere in the file, so they are sorted on disk.
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE parts (entity, part)")
        for place, row in with_places(_rows(file)):
            try:
                part = reader.read(row)
                part.record.place = place
                entity = ascii((part.record.owner, part.name))
                scratch.execute("INSERT INTO parts VALUES (?, ?)", (entity, pickle.dumps(part)))
            except Unreadable as problem:
                yield problem.at(place)
            except RecursionError:
                yield Unreadable("It is nested too deeply.").at(place)
        in_order = "SELECT entity, part FROM parts ORDER BY min(rowid) OVER (PARTITION BY entity), rowid"
        for _entity, rows in groupby(scratch.execute(in_order), key=itemgetter(0)):
            yield reader.page([pickle.loads(part) for _, part in rows])


class _LineReader:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._names: dict[str, FileNames] = defaultdict(FileNames)

    def read(self, row: Row) -> _Part:
        fields = Fields(_unwrapped(row.value), self._context)
        record = Record(owner=fields.owner(), text="")
        line_type = fields.text("type")
        own_type = "" if key_of(line_type) in _LINE_TYPES else line_type
        is_relation = row.list_name == "relations" or key_of(line_type).startswith("relation")
        if is_relation or (
            fields.name_of(*_FROM) and fields.name_of(*_TO) and not fields.name_of(*_OBSERVATIONS)
        ):
            source, target = (_name(fields, keys) for keys in (_FROM, _TO))
            kind = fields.text(*_RELATION) or own_type or "related to"
            link = f"{kind} [[{self._names[record.owner].stable(target)}]]"
            part = _Part(record, source, lines=[link], is_relation=True)
        elif own_type and not fields.name_of(*_NAME, *_OBSERVATIONS):
            raise Skip("It is neither an entity nor a relation.")
        else:
            name, kind = _name(fields, _NAME), as_text(fields.take("entitytype")) or own_type
            part = _Part(record, name, kind, _observations(fields), key_of(line_type) != "observation")
        read_lifetime(fields, record, is_incidental=True)
        finish(fields, record)
        if not part.is_entity and record.has_ended(self._context.now):
            raise Skip("It had ended where it came from.")
        if record.metadata and not part.is_entity:
            self._context.warn(
                "Only the words of relations and of added observations are kept, not their other fields."
            )
        return part

    def page(self, parts: list[_Part]) -> Record:
        entities = [part for part in parts if part.is_entity]
        # Of several lines for one entity, those that have ended add nothing to one that has not.
        live = [part for part in entities if not part.record.has_ended(self._context.now)]
        if live and len(live) < len(entities):
            self._context.warn(
                "Lines that had ended were left out of an entity that also has a current line."
            )
        if len(live) > 1:
            self._context.warn("Lines for the same entity were joined into one page.")
        entities = live or entities
        first = (entities or parts)[0]
        record = first.record
        if not entities:
            record.expires_at, record.metadata = None, {}
        for other in entities[1:]:
            record.metadata = fitted(record.metadata | other.record.metadata, self._context.warn)
            record.other_people |= other.record.other_people
        if record.status in LIVE_STATUSES and any(part.record.status == Status.CLAIMED for part in parts):
            record.status = Status.CLAIMED
        parts = entities + sorted(
            (part for part in parts if not part.is_entity), key=lambda part: part.is_relation
        )
        dates = [part.record.changed_at for part in parts if part.record.changed_at]
        record.changed_at = max(dates, default=None)
        lines = dict.fromkeys(line for part in parts for line in part.lines)
        kinds = ", ".join(dict.fromkeys(part.kind for part in parts if part.kind))
        bullets = "".join("- " + line.replace("\n", "\n  ") + "\n" for line in lines)
        record.text = f"{front_matter(name=first.name, description=kinds)}\n{bullets}"
        record.path = f"{ROOT}/{self._names[record.owner].stable(first.name)}.md"
        return record


def _rows(file: JsonFile) -> Iterator[Row]:
    yield from file.rows()
    # Some servers keep the entities under their names.
    if isinstance(named := file.head.get("entities"), dict):
        for name, entity in named.items():
            yield Row(
                1,
                "entities",
                {"name": name} | (entity if isinstance(entity, dict) else {"observations": entity}),
            )


def _unwrapped(line: Any) -> Any:
    """Some servers write {"type": "entity", "data": {...}}."""
    if isinstance(line, dict) and isinstance(line.get("data"), dict) and "name" not in line:
        return {name: value for name, value in line.items() if name != "data"} | line["data"]
    return line


def _name(fields: Fields, keys: tuple[str, ...]) -> str:
    return fields.required(*keys).strip()


def _observations(fields: Fields) -> list[str]:
    written = fields.take(*_OBSERVATIONS)
    items = written if isinstance(written, list) else [written]
    # An observation with more to it, such as a date or a status, says so in its line.
    texts = (as_text(next(iter(item.values())) if _is_only_text(item) else item) for item in items)
    return [text for text in texts if text.strip()]


def _is_only_text(item: Any) -> bool:
    return isinstance(item, dict) and len(item) == 1 and key_of(next(iter(item))) in ("text", *_OBSERVATIONS)
