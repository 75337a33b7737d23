"""Opens a file as text, in the encoding that the user names or chardet finds."""

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import filterfalse
from typing import IO

import chardet

from memadmin.core import limits
from memadmin.core.errors import Invalid

Opener = Callable[[], IO[bytes]]

WINDOWS = "cp1252"
# Bytes that the encoding has no character for are read as these, so that only their row is lost.
BAD_BYTES = re.compile("[\ud800-\udfff]")
_WITH_BOM = ("utf-8-sig", "utf-16", "utf-32")
_READ = (*_WITH_BOM, "ascii", "utf-8", "utf-16-le", "utf-16-be", WINDOWS)
# Almost any bytes are valid Windows-1252, so it is refused where one of these gives far likelier text.
_REFUSED = "cp1250 cp1251 cp1253 cp1255 cp1256 cp874 cp932 cp949 big5 gb18030 mac_roman".split()  # noqa: SIM905
_FAR_HIGHER = 4
_SAMPLE = 16 * limits.KIB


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
    sample = _sample(opener)
    ranking = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=[*_READ, *_REFUSED], compat_names=False
    )
    best = ranking[0]
    if named and best["encoding"] not in _WITH_BOM:
        return _known(named)
    if best["encoding"] is None:
        raise Invalid(
            f"This is not a text file ({best['mime_type']}). Save a workbook as CSV UTF-8, "
            "unpack a gzip file, or export a database's memories as JSON."
        )
    for match in ranking:
        if (name := match["encoding"]) in _READ and (
            match["confidence"] * _FAR_HIGHER >= best["confidence"]
            or sample.decode(name, "replace") == sample.decode(best["encoding"], "replace")
        ):
            return "utf-8" if name in ("ascii", "utf-8-sig") else name
    raise Invalid(
        "The text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or name its encoding "
        "(--encoding), such as cp1251, shift_jis or mac_roman."
    )


def _sample(opener: Opener) -> bytes:
    """The first line and the one with most bytes beyond ASCII, which may come anywhere in a large file."""
    with opener() as file:
        head = file.read(_SAMPLE)
    if head.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head[:4]  # Shown more, chardet would overrule the mark for one bad row.
    if b"\x00" in head[:64]:
        return head  # Wide characters cannot be cut into lines yet.
    # This gives back the very bytes, and never cuts a long line in the middle of a UTF-8 character.
    with io.TextIOWrapper(opener(), "utf-8", "surrogateescape", newline="") as stream:
        lines = iter(lambda: stream.readline(_SAMPLE).encode(errors="surrogateescape"), b"")
        first, others = next(lines, b""), filterfalse(bytes.isascii, lines)
        richest = max(others, key=lambda line: len(line) - len(line.decode("ascii", "ignore")), default=b"")
    return first + richest + b"\n"  # A last "é" would pass for UTF-8 that was cut short.


def _known(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise Invalid(f"There is no encoding called {name!r}. Try one such as cp1251 or shift_jis.") from None
