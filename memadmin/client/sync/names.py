"""Another name for a file or folder whose own is taken, on a disk that does not tell capitals apart."""

import re
import unicodedata
from hashlib import sha256
from posixpath import splitext

_MARK = re.compile(r"\.case-[0-9a-f]{8}")


def set_aside(segment: str) -> str:
    """`alpha.md` becomes `alpha.case-1a2b3c4d.md`. The hash is of the name, so no record of it is needed."""
    stem, ending = splitext(segment)
    return f"{stem}.case-{sha256(segment.encode(errors='replace')).hexdigest()[:8]}{ending}"


def page_name(on_disk: str) -> str:
    """A file's name on the server. macOS may have decomposed it."""
    segments = unicodedata.normalize("NFC", on_disk).split("/")
    return "/".join(map(_own_name, segments))


def _own_name(segment: str) -> str:
    own = _MARK.sub("", segment)
    return own if set_aside(own) == segment else segment
