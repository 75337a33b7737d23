"""Page paths: what is allowed, and how they nest. They are compared by segment, never by prefix."""

import re
import unicodedata

from memadmin.core import limits
from memadmin.core.errors import Invalid

ROOT = "/memories"
INDEX_PATH = f"{ROOT}/MEMORY.md"
# A merge moves a page whose path is taken into a folder with this name and a number.
MERGED_PREFIX = f"{ROOT}/merged-"

_MERGED_FOLDERS = re.compile(rf"^{ROOT}(/merged-[0-9]+)+(?=/)")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_PERCENT_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")


def clean_location(raw: str) -> str:
    """The canonical form of a page, a folder or the root: NFC, without empty or `.` segments."""
    path = unicodedata.normalize("NFC", raw[: limits.PATH_BYTES * 4])
    if _UNPRINTABLE.search(path):
        raise Invalid("The path holds a control character. Remove it.")
    if len(path.encode()) > limits.PATH_BYTES:
        raise Invalid(f"The path is longer than {limits.PATH_BYTES:,} bytes. Shorten it.")
    if path != ROOT and not is_beneath(path, ROOT):
        raise Invalid(f"Path must start with {ROOT}, got: {raw}")
    if "\\" in path:
        raise Invalid("The path holds a backslash. Separate folders with '/'.")
    if _PERCENT_ESCAPE.search(path):
        raise Invalid("The path holds a percent-escape. Write the character itself.")
    segments = [segment for segment in path.split("/")[2:] if segment not in ("", ".")]
    if ".." in segments:
        raise Invalid(f"The path holds '..'. Write it out in full, from {ROOT}.")
    if len(segments) > limits.PATH_SEGMENTS:
        raise Invalid(f"The path has more than {limits.PATH_SEGMENTS} segments. Use fewer folders.")
    return "/".join([ROOT, *segments])


def clean_path(raw: str) -> str:
    """The canonical form of a page's path."""
    path = clean_location(raw)
    if path == ROOT:
        raise Invalid(f"{ROOT} is a folder. Name a file in it, such as {ROOT}/notes.md.")
    return path


def before_merge(path: str) -> str:
    return _MERGED_FOLDERS.sub(ROOT, path)


def is_beneath(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")


def differ_only_in_case(one: str, other: str) -> bool:
    """Whether a disk that ignores case, as most laptops' do, could not hold both pages."""
    shorter, longer = sorted((one, other), key=lambda path: path.count("/"))
    same_depth = "/".join(longer.split("/")[: shorter.count("/") + 1])
    return same_depth != shorter and same_depth.casefold() == shorter.casefold()


def folders_above(path: str) -> list[str]:
    """The folders that hold a path, outermost first, without the root."""
    segments = path.split("/")
    return ["/".join(segments[:end]) for end in range(3, len(segments))]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def stem(path: str) -> str:
    """The file's name without `.md`."""
    return file_name(path).removesuffix(".md") or file_name(path)


def relative_path(path: str) -> str:
    """A page's path from the root, as it lies in a memory folder."""
    return path.removeprefix(f"{ROOT}/")


def is_index_file(path: str) -> bool:
    """MEMORY.md, also one that a merge has moved aside."""
    return path == INDEX_PATH or (path.startswith(MERGED_PREFIX) and file_name(path) == file_name(INDEX_PATH))
