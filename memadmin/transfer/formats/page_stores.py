"""Exports that become pages: the MCP memory server, Letta, and Anthropic's memory store."""

import re
import unicodedata
from collections import defaultdict

from memadmin.core.paths import ROOT, is_beneath
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, convert_each, front_matter, keyword
from memadmin.transfer.records import LeftOut, Record, Skip, Unreadable

_UNFIT_FOR_A_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029/\\%\[\]|#:*?"<>]+')
_NAME_CHARS = 80


class _FileNames:
    """A file name for each thing, distinct even on a disk that ignores case."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = defaultdict(int)

    def fresh(self, title: str) -> str:
        fit = _UNFIT_FOR_A_NAME.sub("-", unicodedata.normalize("NFC", title))[:_NAME_CHARS].strip(" .-")
        # MEMORY.md is the index, which loads at every start.
        stem = name = "memory" if fit == "MEMORY" else fit or "untitled"
        while self._uses[name.casefold()]:
            self._uses[stem.casefold()] += 1
            name = f"{stem}-{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] = 1
        return name


def read_mcp(file: JsonFile, context: ReadContext) -> Items:
    names, stems = _FileNames(), dict[str, str]()
    relations: dict[str, list[str]] = defaultdict(list)

    def stem(entity: str) -> str:
        return stems.get(entity) or stems.setdefault(entity, names.fresh(entity))

    def note_relation(fields: Fields) -> Record:
        source, target, kind = (fields.required(name) for name in ("from", "to", "relationType"))
        relations[source].append(f"{kind} [[{stem(target)}]]")
        return Record(text="", original_id=source)

    def page(name: str, kind: str, lines: list[str]) -> Record:
        bullets = "".join(
            "- " + line.replace("\n", "\n  ") + "\n" for line in lines + relations.pop(name, [])
        )
        text = f"{front_matter(name=name, description=kind)}\n{bullets}"
        return Record(path=f"{ROOT}/{stem(name)}.md", text=text)

    def entity(fields: Fields) -> Record:
        if keyword(fields.text("type")) not in ("entity", ""):
            raise Unreadable("'type' is neither entity nor relation.")
        name, observations = fields.required("name"), fields.left.pop("observations", None) or []
        if not isinstance(observations, list) or not all(isinstance(line, str) for line in observations):
            raise Unreadable("'observations' is not a list of texts.")
        if name in seen:
            raise Unreadable("An earlier entity has the same name. Merge the two.")
        seen.add(name)
        record = page(name, fields.text("entityType"), observations)
        record.metadata = fields.metadata()
        return record

    seen: set[str] = set()
    first_places: dict[str, str] = {}
    for item in convert_each(filter(_is_relation, file.rows()), context, note_relation):
        if isinstance(item, LeftOut):
            yield item
        else:
            first_places.setdefault(item.original_id, item.place)
    yield from convert_each((row for row in file.rows() if not _is_relation(row)), context, entity)
    for name in list(relations):  # Relations from an entity that the file lacks.
        record = page(name, "", [])
        record.place = first_places[name]
        yield record


def _is_relation(row: Row) -> bool:
    return row.list_name == "relations" or (
        isinstance(row.value, dict) and keyword(row.value.get("type")) == "relation"
    )


def read_letta(file: JsonFile, context: ReadContext) -> Items:
    names = _FileNames()

    def convert(fields: Fields) -> Record:
        label, value, description = fields.required("label"), fields.text("value"), fields.text("description")
        return Record(
            path=f"{ROOT}/{names.fresh(label)}.md",
            text=front_matter(name=label, description=description) + value if description else value,
            observed_at=fields.moment("created_at", "updated_at"),
            metadata=fields.metadata(),
        )

    blocks = (row for row in file.rows() if row.list_name in ("blocks", "core_memory", ""))
    return convert_each(blocks, context, convert)


def read_anthropic(file: JsonFile, context: ReadContext) -> Items:
    yield from convert_each(file.rows(), context, _stored_memory)
    if file.head.get("has_more") or file.head.get("next_page"):
        context.warn("The file is one page of a longer list. Export the other pages too.")


def _stored_memory(fields: Fields) -> Record:
    if keyword(fields.text("type")) not in ("memory", ""):
        raise Skip("Its 'type' is not memory.")
    if fields.left.get("content") is None:
        raise Unreadable("It has no 'content'. List the memories again with view=full.")
    path = "/" + fields.required("path").lstrip("/")
    return Record(
        path=path if is_beneath(path, ROOT) else ROOT + path,
        text=fields.text("content"),
        observed_at=fields.moment("created_at", "updated_at"),
        metadata=fields.metadata(),
    )
