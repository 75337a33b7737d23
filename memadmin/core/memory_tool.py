"""The memory tool's six commands: parsing them, and the text that they read and write.

A model was trained on these replies, so their wording matches the SDK's reference to the letter.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError, ValidationInfo

from memadmin.core import limits, paths
from memadmin.core.errors import Invalid
from memadmin.core.prompt import letters
from memadmin.core.text import scan

COMMANDS = ("view", "create", "str_replace", "insert", "delete", "rename")
_FOLDER_SIZE = 4 * limits.KIB
_LISTING_DEPTH = 2
_SNIPPET_LINES = 2
_LISTED_OCCURRENCES = 4_000  # About as much as one view holds.
_EDITED = "The memory file has been edited. Here is the snippet showing the change (with line numbers):"


def _storable(text: str, info: ValidationInfo) -> str:
    limits.check_text(info.field_name or "text", text, limits.PAGE_BYTES)
    return text


Text = Annotated[str, AfterValidator(_storable)]


class View(BaseModel):
    command: Literal["view"]
    path: str
    view_range: list[int] | None = None


class Create(BaseModel):
    command: Literal["create"]
    path: str
    file_text: Text


class StrReplace(BaseModel):
    command: Literal["str_replace"]
    path: str
    old_str: Text
    new_str: Text | None = None


class Insert(BaseModel):
    command: Literal["insert"]
    path: str
    insert_line: int
    insert_text: Text


class Delete(BaseModel):
    command: Literal["delete"]
    path: str


class Rename(BaseModel):
    command: Literal["rename"]
    old_path: str
    new_path: str


Command = View | Create | StrReplace | Insert | Delete | Rename

_ADAPTER: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="command")])


def parse_command(sent: Mapping[str, Any]) -> Command:
    """Unknown parameters are ignored, as the reference ignores them."""
    if sent.get("command") not in COMMANDS:
        raise Invalid(f"Unknown command. `command` must be one of: {', '.join(COMMANDS)}.")
    try:
        return _ADAPTER.validate_python(sent)
    except ValidationError as failure:
        error = failure.errors()[0]
        name = error["loc"][1] if len(error["loc"]) > 1 else "input"
        if error["type"] == "missing":
            raise Invalid(f"Parameter `{name}` is required for command: {sent['command']}") from None
        raise Invalid(f"Invalid `{name}` parameter: {error['msg']}.") from None


class Edit(NamedTuple):
    text: str
    changed_line: int  # from 0


def view_page(shown_path: str, text: str, view_range: Sequence[int] | None) -> str:
    lines = scan.lines(text)
    start, end = 0, len(lines)
    if view_range and len(view_range) == 2:
        start, end = max(1, view_range[0]) - 1, end if view_range[1] == -1 else view_range[1]
    return f"Here's the content of {shown_path} with line numbers:\n{_numbered(lines, start, end)}"


def view_folder(shown_path: str, folder: str, sizes: Mapping[str, int]) -> str:
    """`sizes` gives the bytes of every page beneath the folder."""
    entries: dict[tuple[str, ...], str] = {}
    for path, size in sizes.items():
        segments = tuple(path.removeprefix(f"{folder}/").split("/"))
        for depth, name in enumerate(segments[:_LISTING_DEPTH], 1):
            if name.startswith("."):
                break
            entry = "/".join((folder, *segments[:depth]))
            is_page = depth == len(segments)
            entries[segments[:depth]] = _row(size, entry) if is_page else _row(_FOLDER_SIZE, f"{entry}/")
    rows = [entries[segments] for segments in sorted(entries)]
    fitting = _count_fitting(rows)
    reply = [
        f"Here're the files and directories up to 2 levels deep in {shown_path}, excluding hidden items:",
        _row(_FOLDER_SIZE, shown_path),
        *rows[:fitting],
    ]
    if fitting < len(rows):
        reply.append(
            f"Note: cut short after {fitting:,} of {len(rows):,} entries, at {limits.VIEW_CHARS:,} "
            f"characters. View a folder inside it, or {paths.INDEX_PATH}, to find the rest."
        )
    return "\n".join(reply)


def replace(shown_path: str, text: str, old: str, new: str) -> Edit:
    count = text.count(old)
    if count == 0:
        raise Invalid(
            f"No replacement was performed, old_str `{old}` did not appear verbatim in {shown_path}."
        )
    if count > 1:
        numbers = [str(line) for line in islice(_lines_with(text, old), _LISTED_OCCURRENCES + 1)]
        if len(numbers) > _LISTED_OCCURRENCES:
            numbers[-1] = "and more"
        raise Invalid(
            f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: "
            f"{', '.join(numbers)}. Please ensure it is unique"
        )
    return Edit(text.replace(old, new), text.count("\n", 0, text.find(old)))


def replaced_reply(stored_text: str, changed_line: int) -> str:
    start, end = max(0, changed_line - _SNIPPET_LINES), changed_line + _SNIPPET_LINES + 1
    return "\n".join((_EDITED, _numbered(stored_text.split("\n"), start, end)))


def insert(text: str, after_line: int, inserted: str) -> str:
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    if not 0 <= after_line <= len(lines):
        raise Invalid(
            f"Invalid `insert_line` parameter: {after_line}. It should be within the range [0, {len(lines)}]."
        )
    lines.insert(after_line, inserted.rstrip("\n"))
    return "\n".join(lines).removesuffix("\n") + "\n"


def format_size(size: int) -> str:
    power = max(size.bit_length() - 1, 0) // 10
    scaled, unit = size / limits.KIB**power, "BKMG"[power]
    return f"{scaled:.0f}{unit}" if scaled.is_integer() else f"{scaled:.1f}{unit}"


def _row(size: int, path: str) -> str:
    return f"{format_size(size)}\t{path}"


def _lines_with(text: str, wanted: str) -> Iterator[int]:
    line, counted_to = 1, 0
    position = text.find(wanted)
    while position != -1:
        line += text.count("\n", counted_to, position)
        yield line
        counted_to, position = position, text.find(wanted, position + 1)


def _count_fitting(lines: Sequence[str]) -> int:
    used = -1  # The last line needs no line feed.
    for count, line in enumerate(lines):
        used += len(line) + 1
        if used > limits.VIEW_CHARS:
            return count
    return len(lines)


def _numbered(lines: list[str], start: int, end: int) -> str:
    """The limit on one view counts the page's own characters, not the numbers beside them."""
    wanted = lines[start:end]
    shown = wanted[: _count_fitting(wanted)]
    notes = []
    if wanted and not shown:
        shown = [wanted[0][: limits.VIEW_CHARS]]
        notes.append(
            f"Note: line {start + 1} has {len(wanted[0]):,} characters, and is cut short at "
            f"{limits.VIEW_CHARS:,}. Split it with str_replace to read the rest."
        )
    if len(shown) < len(wanted):
        last = start + len(shown)
        notes.append(
            f"Note: cut short after line {last} of {len(lines)}, at {limits.VIEW_CHARS:,} characters. "
            f"To read on, view it with view_range [{last + 1}, {start + len(wanted)}]."
        )
    return "\n".join([*(_with_number(number, line) for number, line in enumerate(shown, start + 1)), *notes])


def _with_number(number: int, line: str) -> str:
    """A model also breaks lines at CR, U+2028 and others. After one, what reads like our notes is indented."""
    first, *rest = line.splitlines(keepends=True) or [""]
    parts = (f"{'':>6}\t{part}" if letters(part).startswith("note") else part for part in rest)
    return f"{number:>6}\t{first}{''.join(parts)}"
