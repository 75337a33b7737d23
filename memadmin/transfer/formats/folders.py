"""Memory folders, and folders of projects that each have one."""

import io
import re
from datetime import datetime
from functools import partial

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.markdown import frontmatter
from memadmin.core.paths import INDEX_PATH, ROOT, file_name
from memadmin.transfer.files.dates import Dates
from memadmin.transfer.files.text import encoding_of
from memadmin.transfer.files.trees import Entry
from memadmin.transfer.formats.fields import Items, ReadContext
from memadmin.transfer.records import LeftOut, Record, RowOutcome, Skip, Unreadable

_INDEX = file_name(INDEX_PATH)
_MEMORY_FOLDER = "memory"
_CONFLICT_COPY = re.compile(r"\.conflict-[0-9a-f]{8}$")
_ONLY_SESSIONS = (
    "This holds JSON Lines files, such as sessions' transcripts, and no memory folder or Markdown. "
    "Name one export, or import them all as pages (--format folder)."
)
Parts = tuple[str, ...]


def read_folder(entries: list[Entry], context: ReadContext) -> Items:
    owners = _owners_by_folder([entry.parts for entry in entries if not entry.objection], context)
    for entry in entries:
        root = next((entry.parts[:depth] for depth in range(3) if entry.parts[:-1][:depth] in owners), None)
        if entry.objection or root is None:
            yield LeftOut(entry.name, RowOutcome.SKIPPED, entry.objection or "Not in a memory folder.")
            continue
        try:
            text = _text(entry, context)
        except Unreadable as problem:
            yield problem.at(entry.name)
            continue
        front = frontmatter.read(text)
        yield Record(
            place=entry.name,
            owner=owners[root],
            path="/".join([ROOT, *entry.parts[len(root) :]]),
            text=text,
            run=front.run,
            observed_at=_modified(front.modified),
        )


def _owners_by_folder(files: list[Parts], context: ReadContext) -> dict[Parts, str]:
    """Each memory folder and the owner that its place names, if it names one."""
    if (_INDEX,) in files:
        return {(): ""}
    has_own_pages = any(len(parts) == 1 and parts[0].endswith(".md") for parts in files)
    # One project's folder, where the sessions' transcripts lie beside its memory.
    has_sessions = any(len(parts) == 1 and parts[0].endswith(".jsonl") for parts in files)
    is_project = (
        has_sessions and not has_own_pages and any(parts[:-1] == (_MEMORY_FOLDER,) for parts in files)
    )
    if is_project or (_MEMORY_FOLDER, _INDEX) in files:
        return {(_MEMORY_FOLDER,): ""}
    if context.options.owner and has_own_pages:
        return {(): ""}
    roots = {parts[0]: parts[:2] for parts in files if parts[1:-1][:1] == (_MEMORY_FOLDER,)}
    roots |= {parts[0]: parts[:1] for parts in files if parts[1:] == (_INDEX,)}
    if len(roots) == 1 and context.options.owner:
        return dict.fromkeys(roots.values(), "")
    if roots:
        return {root: project for project, root in roots.items()}
    suffixes = {parts[-1].rpartition(".")[2] for parts in files}
    if "jsonl" in suffixes and "md" not in suffixes and context.options.format == "auto":
        raise Invalid(_ONLY_SESSIONS)
    return {(): ""}


def _text(entry: Entry, context: ReadContext) -> str:
    if _CONFLICT_COPY.search(entry.name):
        raise Skip("It is a conflict copy that `memadmin sync` left.")
    try:
        with entry.opener() as file:
            content = file.read(limits.PAGE_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"{error.strerror}.") from None
    if len(content) > limits.PAGE_BYTES:
        raise Skip("It is over 1 MiB, the limit for a page.")
    if b"\x00" not in content:
        try:
            text = content.decode()
            context.encodings.add("utf-8")
            return text
        except UnicodeDecodeError:
            pass
    try:
        encoding = encoding_of(partial(io.BytesIO, content), context.options.encoding)
        text = content.decode(encoding)
    except (Invalid, UnicodeError):
        text = "\x00"
    if "\x00" in text:
        raise Skip("It is not text in UTF-8, UTF-16 or Windows-1252.")
    context.encodings.add(encoding)
    context.warn(f"{entry.name} was converted from {encoding} to UTF-8.")
    return text


def _modified(value: str) -> datetime | None:
    """Never the file's own time: copying a folder would renew it, and bring erased pages back."""
    dates = Dates()
    try:
        moment = dates.read(value, "modified")
    except Unreadable:
        return None
    return None if dates.ambiguous else moment
