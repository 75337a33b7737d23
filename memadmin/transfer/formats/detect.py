"""Tells a file's format by its content, and starts the reader for it."""

import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.privacy.export import FORMAT as OWN_FORMAT
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.files.tables import find_header
from memadmin.transfer.files.text import WINDOWS, Opener, TextFile, text_file
from memadmin.transfer.files.trees import (
    ARCHIVE_ERRORS,
    ZIP_SIGNATURES,
    Entry,
    archive_entries,
    folder_entries,
)
from memadmin.transfer.formats import fact_stores, langgraph, letta, mcp_graph, page_stores, plain_rows
from memadmin.transfer.formats.columns import NAMES, Columns, key_of, listed, looks_like_owner
from memadmin.transfer.formats.fields import Items, ReadContext, flattened
from memadmin.transfer.formats.folders import read_folder
from memadmin.transfer.records import LeftOut, RowOutcome, list_names

# A file or folder on disk, or the content of an upload.
Location = Path | Opener

_JSON_READERS: dict[str, Callable[[JsonFile, ReadContext], Items]] = {
    "mem0": fact_stores.read_mem0,
    "openmemory": fact_stores.read_openmemory,
    "langgraph": langgraph.read_langgraph,
    "mcp": mcp_graph.read_mcp,
    "letta": letta.read_letta,
    "anthropic": page_stores.read_anthropic,
    "memadmin": fact_stores.read_memadmin,
    "jsonl": plain_rows.read_json_rows,
}
FORMATS = ("auto", "folder", "csv", "tsv", *_JSON_READERS)
_LISTS = ("results", "memories", "data", "items", "blocks", "core_memory", "entities", "relations")
_EXPORT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".af")
_OPENS_JSON = re.compile(r"^[{\[]", re.M)
_FENCE = re.compile(
    r"^ {0,3}(`{3,}+|~{3,}+)[^`\n]*\n(?P<inside>.*?)(?:^ {0,3}\1[`~]*[ \t]*$|\Z)", re.M | re.S
)
_FENCED_CHARS = 16 * limits.MIB
_NEXT_PAGE = ("next", "hasmore", "nextpage", "nextcursor", "nextpagetoken", "nextpageoffset", "truncated")
_TOTALS = ("count", "total", "totalcount")
_MCP_LINES = ("entity", "relation", "observation")
_SAMPLE_ROWS = 50
_UNKNOWN = (
    "This is not a format that can be imported. A table needs a header row with a 'text' column; "
    "JSON needs rows with 'text', or the shape of another store's export. For Markdown, give its folder."
)


@contextmanager
def opened(location: Location) -> Iterator[list[Entry] | Opener]:
    """The files of a folder or an archive, or else the one file."""
    if isinstance(location, Path):
        if location.is_dir():
            yield list(folder_entries(location))
            return
        if not location.is_file():
            raise Invalid(f"There is no file or folder at {location}.")
    opener: Opener = (lambda: location.open("rb")) if isinstance(location, Path) else location
    try:
        with opener() as file:
            if file.read(4) not in ZIP_SIGNATURES:
                yield opener
                return
            with zipfile.ZipFile(file) as archive:
                yield archive_entries(archive)
    except ARCHIVE_ERRORS:
        raise Invalid("The archive is damaged or cut short. Zip or download it again.") from None
    except UnicodeError:
        raise Invalid("The file is cut short, or is not in the encoding that it names.") from None


def read(content: list[Entry] | Opener, context: ReadContext) -> Items:
    if not isinstance(content, list):
        yield from _read_file(content, context)
    elif context.options.format != "folder" and (export := export_among(content)):
        yield from _read_file(export.opener, context)
        others = (entry for entry in content if entry is not export)
        yield from (
            LeftOut(entry.name, RowOutcome.SKIPPED, f"Only {export.name} is read.") for entry in others
        )
    elif context.options.format in ("auto", "folder"):
        context.format = "folder"
        yield from read_folder(content, context)
    else:
        raise Invalid(f"This holds no single {context.options.format} export. Name the file itself.")


def export_among(entries: list[Entry]) -> Entry | None:
    """The export in a folder or an archive that is not a memory folder."""
    files = [entry for entry in entries if not entry.objection]
    if not files or any(entry.name.endswith(".md") for entry in files):
        return None
    if named := next((entry for entry in files if entry.name == "memories.json"), None):
        return named
    if not all(len(entry.parts) == 1 and entry.name.lower().endswith(_EXPORT_SUFFIXES) for entry in files):
        return None
    if len(files) > 1:
        raise Invalid("This holds several exports. Import each by itself, or all as pages (--format folder).")
    return files[0]


def _read_file(opener: Opener, context: ReadContext) -> Items:
    named = context.options.format
    if named == "folder":
        raise Invalid("This is a file, not a folder or a zip archive.")
    file = text_file(opener, context.options.encoding)
    context.encodings.add(file.encoding)
    if file.encoding == WINDOWS and not context.options.encoding:
        context.warn("The file is not UTF-8, and was read as Windows-1252.")
    file = _unfenced(_unquoted(file), context)
    start = _start(file)
    if not start:
        raise Invalid("The file is empty.")
    could_be_table = named in ("csv", "tsv") or (named == "auto" and not _is_json(start))
    header = plain_rows.header_of(file, context.columns) if could_be_table else None
    # Beneath a comment or a sentence, a line of JSON such as "text", would pass for a header.
    if header and (named != "auto" or not any(map(_is_json, _from_each_line(start, header.line)))):
        context.format = "tsv" if header.separator == "\t" and len(header.names) > 1 else "csv"
        return plain_rows.read_table(file, header, context)
    if named in ("csv", "tsv") or (named == "auto" and not _OPENS_JSON.search(start)):
        widest = find_header(file, lambda names: sum(map(bool, names)) if _could_be_names(names) else 0)
        context.columns.see(filter(None, widest.names if widest else ()))
        raise _no_text(context.columns)
    document = JsonFile(file, {*_LISTS, *list_names()} if OWN_FORMAT in start else _LISTS)
    context.format = _json_format(document, context.columns) if named == "auto" else named
    if context.format in ("", "jsonl", "mem0") and (lists := _lists_of_rows(document, context.columns)):
        document = _NamedLists(file, lists) if len(lists) > 1 else document.with_lists(lists)
        context.format = context.format or _json_format(document, context.columns)
    if not context.format:
        for row in islice(document.rows(), _SAMPLE_ROWS):
            values = flattened(row.value) if isinstance(row.value, dict) else ()
            context.columns.see(name for name, value in values if not isinstance(value, dict))
        raise _no_text(context.columns)
    return _read_json(document, context)


def _read_json(document: JsonFile, context: ReadContext) -> Items:
    yield from _JSON_READERS[context.format](document, context)
    head = {key_of(name): value for name, value in document.head.items()}
    if context.format in ("memadmin", "letta"):
        return
    people = sorted(name for name in document.varying if looks_like_owner(name))
    if people and (not context.columns.mapping.get("owner") or context.format == "openmemory"):
        raise Invalid(
            f"Nothing was imported. The file joins lists for several people: {listed(people)} differs "
            "between them. Import each by itself, or give every row its owner."
        )
    total = max((head[key] for key in _TOTALS if type(head.get(key)) is int), default=0)
    is_a_page = any(head.get(key) for key in _NEXT_PAGE) or (head.get("previous") and not total)
    if is_a_page or total > document.row_count:
        context.warn_incomplete("The file is one page of a longer list.", "Export the other pages too.")


class _NamedLists(JsonFile):
    """Lists under names that we do not know, which may be people's ids. Each row gets the column `list`."""

    def rows(self) -> Iterator[Row]:
        for row in super().rows():
            yield (
                replace(row, value={"list": row.list_name} | row.value)
                if isinstance(row.value, dict)
                else row
            )


def _lists_of_rows(document: JsonFile, columns: Columns) -> list[str]:
    """The lists of objects in a document that is no row itself, and has no list that we know."""
    first = next(document.rows(), None)
    if not first or first.list_name or not isinstance(first.value, dict) or _row_format(first, columns):
        return []
    return [
        name
        for name, value in first.value.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]


def _could_be_names(names: list[str]) -> bool:
    return sum(map(bool, names)) > 1 and all(len(name.split()) <= 5 for name in names)


def _no_text(columns: Columns) -> Invalid:
    if not columns.seen:
        return Invalid(_UNKNOWN)
    wanted = listed([columns.chosen.get("text", "text")])
    return Invalid(
        f"This is not a format that memadmin knows, and no column is called {wanted}. "
        f"Say which of {listed(columns.seen)} holds the text (--text-column)."
    )


def _unfenced(file: TextFile, context: ReadContext) -> TextFile:
    """What is copied from a chat or a README stands in a code fence. Its lines keep their numbers."""
    start = _start(file)
    fence = _FENCE.search(start)
    if not fence or (fence.start() and (_is_json(start) or _has_header(start[: fence.start()], context))):
        return file
    with file.open() as stream:
        text = stream.read(_FENCED_CHARS)
    if len(text) == _FENCED_CHARS:
        raise Invalid("The file's content is inside a Markdown code fence. Remove the lines with ```.")
    parts, at, has_prose = [], 0, False
    for block in _FENCE.finditer(text):
        has_prose |= bool(text[at : block.start()].strip())
        parts += ["\n" * text.count("\n", at, block.start("inside")), block["inside"]]
        at = block.end()
    if has_prose or text[at:].strip():
        context.warn("Only what is inside the file's code fence was read.")
    return TextFile(partial(io.BytesIO, "".join(parts).encode(errors="surrogateescape")), "utf-8")


def _has_header(text: str, context: ReadContext) -> bool:
    """Then the fence is in a table's cell."""
    above = TextFile(partial(io.BytesIO, text.encode(errors="replace")), "utf-8")
    return plain_rows.header_of(above, context.columns) is not None


def _start(file: TextFile) -> str:
    with file.open() as stream:
        return stream.read(64 * limits.KIB).lstrip("\ufeff \t\n")


def _from_each_line(start: str, lines: int) -> Iterator[str]:
    for _ in range(lines):
        yield start
        start = start.partition("\n")[2]


def _is_json(start: str) -> bool:
    """A table's title can open with a bracket too."""
    return start.startswith(("{", "[")) and start[1:].lstrip()[:1] in ('"', "{", "]", "}")


def _unquoted(file: TextFile) -> TextFile:
    """Letta's server sends an agent file as one JSON string that holds the JSON."""
    if not _start(file).startswith('"{'):
        return file
    with file.open() as stream:
        try:
            content = json.loads(stream.read(limits.UPLOAD_BYTES)).encode()
        except ValueError:
            return file
    return TextFile(partial(io.BytesIO, content), "utf-8")


def _json_format(document: JsonFile, columns: Columns) -> str:
    """Empty if no row is of a known shape."""
    sample = list(islice(document.rows(), _SAMPLE_ROWS))
    if not sample or any(row.list_name in ("memories", *list_names()) for row in sample):
        head = document.whole_head()
        if head.get("format") == OWN_FORMAT:
            return "memadmin"
        if isinstance(head.get("user"), dict) and "memories" in head:
            return "openmemory"
        if "agents" in head:
            return "letta"
    if not sample:
        raise Invalid("The file has no rows.")
    formats = [name for row in sample if (name := _row_format(row, columns))]
    return max(formats, key=formats.count, default="")


def _row_format(row: Row, columns: Columns) -> str:
    if not isinstance(row.value, dict):
        return ""
    values = {key_of(name): value for name, value in flattened(row.value)}
    keys = values.keys()
    if "value" in keys and ("namespace" in keys or {"prefix", "key"} <= keys):
        return "langgraph"
    if "memory" in keys and not keys & {"owner", "ownerid", "text", "subject", "agents"}:
        return "mem0"
    if "text" in columns.chosen:
        return "jsonl" if key_of(columns.chosen["text"]) in keys else ""
    is_a_fact = bool(keys & set(NAMES["text"]))
    of_a_graph = keys & {"entitytype", "relationtype"} or {"name", "observations"} <= keys
    if (of_a_graph and not keys & {"text", "fact"}) or key_of(str(values.get("type"))) in _MCP_LINES:
        return "mcp" if not is_a_fact or keys & {"name", "entityname", "from"} else "jsonl"
    if {"label", "value"} <= keys or isinstance(values.get("agents"), list):
        return "letta"
    if "path" in keys and keys & {"type", "content"} and "owner" not in keys:
        return "anthropic"
    return "jsonl" if is_a_fact else ""
