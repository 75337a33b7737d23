"""Finds a file's encoding. Where that cannot be told, it asks rather than guesses."""

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO

from memadmin.core.errors import Invalid

Opener = Callable[[], IO[bytes]]

WINDOWS = "cp1252"
_CHUNK = 256 * 1024
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_OTHER_FILES = (
    (b"\xd0\xcf\x11\xe0", "This is an Excel or Word file. Save it as CSV UTF-8."),
    (b"\x1f\x8b", "This is a gzip file. Unpack it first."),
    (b"SQLite format 3", "This is a database, not an export. Export its memories as JSON first."),
)
# Bytes that the encoding has no character for are read as these, so that only their row is lost.
BAD_BYTES = re.compile("[\ud800-\udfff]")
_GOOD_MULTIBYTE = re.compile("[\x80-\ud7ff\ue000-\U0010ffff]")
# Western text has accents here and there. Other code pages, read as Windows-1252, give runs or odd signs.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}|(?:[\x81-\x9f][\xa0-\xff]){3}|[\xa1-\xff]{6}"
    rb"|[a-z][\x8a\x8e\x9f]|[a-z][\x82\x84\x86-\x89\xb3\xb9\xbf][a-z]"
)


@dataclass(frozen=True, slots=True)
class TextFile:
    """Can be read any number of times, so that nothing need hold all of it."""

    opener: Opener
    encoding: str

    def open(self) -> IO[str]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.opener(), encoding, errors="surrogateescape")


def text_file(opener: Opener, named_encoding: str = "") -> TextFile:
    return TextFile(opener, encoding_of(opener, named_encoding))


def encoding_of(opener: Opener, named: str = "") -> str:
    with opener() as file:
        head = file.read(4096)
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    if named:
        return _known(named)
    for signature, message in _OTHER_FILES:
        if head.startswith(signature):
            raise Invalid(message)
    if b"\x00" in head and (wide := _utf16_without_bom(head)):
        return wide
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) > max(2, len(head) // 50):
        raise Invalid("This is not a text file.")
    return _utf8_or_windows(opener)


def _known(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise Invalid(f"There is no encoding called {name!r}. Try one such as cp1251 or shift_jis.") from None


def _utf16_without_bom(head: bytes) -> str:
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(4, len(head) // 8) or min(even, odd) > max(even, odd) // 10:
        return ""
    return "utf-16-le" if odd > even else "utf-16-be"


def _utf8_or_windows(opener: Opener) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    good = bad = 0
    western = True
    with opener() as file:
        for chunk in iter(partial(file.read, _CHUNK), b""):
            if not (text := decoder.decode(chunk)).isascii():
                good += len(_GOOD_MULTIBYTE.findall(text))
                bad += (found := len(BAD_BYTES.findall(text)))
                western = western and not (found and _NOT_WESTERN.search(chunk))
    bad += len(decoder.decode(b"", final=True))
    # Windows-1252 text is hardly ever valid UTF-8 by chance, so a mixture is UTF-8 with some bad rows.
    if good >= bad or (good and western):
        return "utf-8"
    if not western:
        raise Invalid(
            "The text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or name its encoding "
            "(--encoding), such as cp1251, shift_jis or mac_roman."
        )
    return WINDOWS
