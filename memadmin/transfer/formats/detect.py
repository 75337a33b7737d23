"""Tells a file's format by its content, and starts the reader for it."""

import io
import re
import zipfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from memadmin.core.errors import Invalid
from memadmin.transfer.files.tables import find_header
from memadmin.transfer.files.text import WINDOWS, Opener, TextFile, text_file
from memadmin.transfer.files.trees import (
    ARCHIVE_ERRORS,
    ZIP_SIGNATURES,
    Entry,
    archive_entries,
    folder_entries,
)
from memadmin.transfer.files.wrappers import start_of, unfenced, unquoted
from memadmin.transfer.formats import (
    json_shapes,
    plain_rows,
)
from memadmin.transfer.formats.columns import Columns, listed
from memadmin.transfer.formats.fields import Items, ReadContext
from memadmin.transfer.formats.folders import read_folder
from memadmin.transfer.records import LeftOut, RowOutcome

# A file or folder on disk, or the content of an upload.
Location = Path | Opener

FORMATS = ("auto", "folder", "csv", "tsv", *json_shapes.READERS)
_EXPORT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".af")
_OPENS_JSON = re.compile(r"^[{\[]", re.M)
_UNKNOWN = (
    "This is not a format that can be imported. A table needs a header row with a 'text' column; "
    "JSON needs rows with 'text', or the shape of another store's export. For Markdown, give its folder."
)


@contextmanager
def opened(location: Location, *, shown: Container[str] = ()) -> Iterator[list[Entry] | Opener]:
    """The files of a folder or an archive, or else the one file."""
    if isinstance(location, Path):
        if location.is_dir():
            yield list(folder_entries(location, shown=shown))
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
                yield archive_entries(archive, shown=shown)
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
    file = unfenced(unquoted(file), partial(_is_content, context), context.warn)
    start = start_of(file)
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
    document = json_shapes.recognise(file, start, context)
    if not context.format:
        raise _no_text(context.columns)
    return json_shapes.read_json(document, context)


def _is_content(context: ReadContext, start: str) -> bool:
    """Whether the text above a code fence is JSON or a table, which makes the fence part of a value."""
    above = TextFile(partial(io.BytesIO, start.encode(errors="replace")), "utf-8")
    return _is_json(start) or bool(plain_rows.header_of(above, context.columns)) or start.count('"') % 2 == 1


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


def _from_each_line(start: str, lines: int) -> Iterator[str]:
    for _ in range(lines):
        yield start
        start = start.partition("\n")[2]


def _is_json(start: str) -> bool:
    """A table's title can open with a bracket too."""
    return start.startswith(("{", "[")) and start[1:].lstrip()[:1] in ('"', "{", "]", "}")
