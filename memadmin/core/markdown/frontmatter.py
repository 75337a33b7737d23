"""A page's front matter.

Models write it, so it is often not valid YAML: an unquoted colon breaks a YAML parser, and one would drop
the text after ` #`. So it is read entry by entry, and only quoted and block values go to the parser.
"""

import re
from dataclasses import dataclass

import yaml

from memadmin.core.text import scan

BOM = "\ufeff"
# As much of a page as is read from the database to get its front matter.
HEAD_CHARS = 4_000

_LINE_END = r"(?>\r\n|\r|\n)"
_OPENING = re.compile(rf"---[ \t]*+{_LINE_END}")
_CLOSING = re.compile(rf"(?<=[\r\n])---[ \t]*+(?:{_LINE_END}|\Z)")
_ENTRY = re.compile(r"(?P<indent> *)(?P<key>[\w-]+):(?:[ \t\xa0]+(?P<value>.*))?")
_BLOCK_SCALAR = re.compile(r"[|>][+\-\d]{0,2}")
_NESTED = "metadata"
_PARSED_CHARS = 4_000  # The YAML parser is slow, and no real value is longer.


@dataclass(frozen=True, slots=True)
class FrontMatter:
    name: str = ""
    description: str = ""
    type: str = ""
    modified: str = ""
    run: str = ""


def split(text: str) -> tuple[str, str]:
    """The BOM and front matter with its fences, and the body. Together they are the text."""
    end = _find_block(text)[1]
    return text[:end], text[end:]


def _find_block(text: str) -> tuple[str, int]:
    """What stands between the fences, and where the body starts."""
    start = len(BOM) if text.startswith(BOM) else 0
    if (opening := _OPENING.match(text, start)) and (closing := scan.search(_CLOSING, text, opening.end())):
        return text[opening.end() : closing.start()], closing.end()
    return "", start


def read_fields(text: str) -> dict[str, str]:
    """Every entry as text. Those under `metadata:` count as flat, and a flat one wins."""
    inside = _find_block(text)[0].replace("\r\n", "\n").replace("\r", "\n")
    entries = _entries([line.rstrip() for line in scan.lines(inside)])
    nested = _entries(entries.pop(_NESTED, [""])[1:])
    return {key: _value(lines) for key, lines in (nested | entries).items()}


def read(text: str) -> FrontMatter:
    fields = read_fields(text)
    return FrontMatter(
        name=fields.get("name", ""),
        description=fields.get("description", ""),
        type=fields.get("type", ""),
        modified=fields.get("modified", ""),
        run=fields.get("originSessionId", ""),
    )


def find_value(text: str, key: str) -> re.Match[str] | None:
    """Where an entry's `value` is written, with any quotes. None unless the entry is there once, on one line."""
    line = re.compile(rf"^ *{re.escape(key)}:[ \t]+(?P<value>[^\r\n]*\S)", re.MULTILINE)
    found = list(line.finditer(split(text)[0]))
    is_entry = len(found) == 1 and found[0]["value"].strip("'\"") == read_fields(text).get(key)
    return found[0] if is_entry else None


def _entries(lines: list[str]) -> dict[str, list[str]]:
    """Each outermost key, with the rest of its line and the lines that continue it."""
    entries: dict[str, list[str]] = {}
    current: list[str] = []
    indent: int | None = None
    for line in lines:
        entry = _ENTRY.fullmatch(line)
        if entry and (indent is None or len(entry["indent"]) <= indent):
            indent = len(entry["indent"])
            current = entries[entry["key"]] = [entry["value"] or ""]
        elif not line.startswith("#"):
            current.append(line)
    return entries


def _value(lines: list[str]) -> str:
    written = "\n".join(lines).strip()
    needs_parser = written.startswith(("'", '"')) or _BLOCK_SCALAR.fullmatch(lines[0])
    if needs_parser and len(written) <= _PARSED_CHARS:
        try:
            parsed = yaml.load(written, Loader=yaml.BaseLoader)
        except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
            parsed = None
        # An escape can spell a NUL or a lone surrogate, which no database holds.
        if isinstance(parsed, str) and not re.search(r"[\x00\ud800-\udfff]", parsed):
            return parsed.strip()
    return " ".join(line.strip() for line in lines if line.strip())
