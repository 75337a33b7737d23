"""Tells a file's format by its content, and starts the reader for it."""

import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.privacy.export import FORMAT as OWN_FORMAT
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.files.text import WINDOWS, Opener, TextFile, text_file
from memadmin.transfer.files.trees import (
    ARCHIVE_ERRORS,
    ZIP_SIGNATURES,
    Entry,
    archive_entries,
    folder_entries,
)
from memadmin.transfer.formats import fact_stores, page_stores, plain_rows
from memadmin.transfer.formats.fields import Items, ReadContext
from memadmin.transfer.formats.folders import read_folder
from memadmin.transfer.records import LeftOut, RowOutcome, list_names

# A file or folder on disk, or the content of an upload.
Location = Path | Opener

_JSON_READERS: dict[str, Callable[[JsonFile, ReadContext], Items]] = {
    "mem0": fact_stores.read_mem0,
    "openmemory": fact_stores.read_openmemory,
    "langgraph": fact_stores.read_langgraph,
    "mcp": page_stores.read_mcp,
    "letta": page_stores.read_letta,
    "anthropic": page_stores.read_anthropic,
    "memadmin": fact_stores.read_memadmin,
    "jsonl": plain_rows.read_json_rows,
}
FORMATS = ("auto", "folder", "csv", "tsv", *_JSON_READERS)
_LISTS = ("results", "memories", "data", "items", "blocks", "core_memory", "entities", "relations")
_EXPORT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".af")
_OPENS_JSON = re.compile(r"^[{\[]", re.M)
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
    file = _unquoted(file)
    start = _start(file)
    if not start:
        raise Invalid("The file is empty.")
    could_be_table = named in ("csv", "tsv") or (named == "auto" and not _is_json(start))
    if could_be_table and (header := plain_rows.header_of(file)):
        context.format = "tsv" if header.separator == "\t" and len(header.names) > 1 else "csv"
        return plain_rows.read_table(file, header, context)
    if named in ("csv", "tsv") or (named == "auto" and not _OPENS_JSON.search(start)):
        raise Invalid(_UNKNOWN)
    document = JsonFile(file, {*_LISTS, *list_names()} if OWN_FORMAT in start else _LISTS)
    context.format = _json_format(document) if named == "auto" else named
    return _JSON_READERS[context.format](document, context)


def _start(file: TextFile) -> str:
    with file.open() as stream:
        return stream.read(64 * limits.KIB).lstrip("\ufeff \t\n")


def _is_json(start: str) -> bool:
    """A table's title can open with a bracket too."""
    return start[0] in "{[" and start[1:].lstrip()[:1] in ('"', "{", "]", "}")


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


def _json_format(document: JsonFile) -> str:
    sample = list(islice(document.rows(), _SAMPLE_ROWS))
    if not sample or any(row.list_name in ("memories", *list_names()) for row in sample):
        head = document.whole_head()
        if head.get("format") == OWN_FORMAT:
            return "memadmin"
        if "user" in head and "memories" in head:
            return "openmemory"
    if not sample:
        raise Invalid("The file has no rows.")
    formats = [name for row in sample if (name := _row_format(row))]
    if not formats:
        raise Invalid(_UNKNOWN)
    return max(formats, key=formats.count)


def _row_format(row: Row) -> str:
    if not isinstance(row.value, dict):
        return ""
    keys = row.value.keys()
    if {"namespace", "value"} <= keys:
        return "langgraph"
    if "memory" in keys and not {"owner", "ownerid", "text", "subject"} & set(map(plain_rows.key_of, keys)):
        return "mem0"
    if keys & {"entityType", "relationType"} or row.value.get("type") in ("entity", "relation"):
        return "mcp"
    if {"label", "value"} <= keys:
        return "letta"
    if "path" in keys and keys & {"type", "content"} and "owner" not in keys:
        return "anthropic"
    return "jsonl" if "text" in plain_rows.columns_in(tuple(keys)).values() else ""
