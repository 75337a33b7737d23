"""Takes a file's content out of what it was sent in: a JSON string, or a Markdown code fence."""

import io
import json
import re
from collections.abc import Callable
from functools import partial

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.transfer.files.text import TextFile

_FENCE = re.compile(
    r"^ {0,3}(`{3,}+|~{3,}+)[^`\n]*\n(?P<inside>.*?)(?:^ {0,3}\1[`~]*[ \t]*$|\Z)", re.M | re.S
)
_FENCED_CHARS = 16 * limits.MIB


def start_of(file: TextFile) -> str:
    with file.open() as stream:
        return stream.read(64 * limits.KIB).lstrip("\ufeff \t\n")


def unquoted(file: TextFile) -> TextFile:
    """Letta's server sends an agent file as one JSON string that holds the JSON."""
    if not start_of(file).startswith('"{'):
        return file
    with file.open() as stream:
        try:
            content = json.loads(stream.read(limits.UPLOAD_BYTES)).encode()
        except ValueError:
            return file
    return TextFile(partial(io.BytesIO, content), "utf-8")


def unfenced(file: TextFile, is_content: Callable[[str], bool], warn: Callable[[str], None]) -> TextFile:
    """What is copied from a chat or a README stands in a code fence. Its lines keep their numbers."""
    start = start_of(file)
    fence = _FENCE.search(start)
    if not fence or (fence.start() and is_content(start[: fence.start()])):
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
        warn("Only what is inside the file's code fence was read.")
    return TextFile(partial(io.BytesIO, "".join(parts).encode(errors="surrogateescape")), "utf-8")
