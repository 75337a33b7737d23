"""When two writes are about the same thing, and when they say the same thing.

These hashes are stored, and fingerprints are made from them: changing one needs a migration.
"""

import hashlib
import json
import re
import unicodedata

from memadmin.core.enums import Kind

_SUBJECT_GAPS = re.compile(r"[\s_-]+")
_FINAL_PUNCTUATION = " .!?,;:。、"


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def subject_key(subject: str) -> str:
    return _SUBJECT_GAPS.sub(" ", _fold(subject)).strip() if subject else ""


def text_key(text: str) -> str:
    spaced = " ".join(_fold(text).split())
    return spaced.rstrip(_FINAL_PUNCTUATION) or spaced


def _hash(*parts: str) -> str:
    return hashlib.sha256("\x00".join(parts).encode()).hexdigest()[:32]


def slot(kind: str, *, subject: str = "", path: str = "", task: str = "") -> str:
    """What rivals share. Empty for a memory that has none."""
    if path:
        return _hash("page", path)
    key = subject_key(subject)
    if not key or kind == Kind.EPISODIC:
        return ""
    return _hash("note", task, key) if kind == Kind.WORKING else _hash("fact", key)


def digest(text: str, *, subject: str = "", path: str = "") -> str:
    """What repeats share. A page repeats only when it is identical."""
    return _hash("page", path, text) if path else _hash("fact", subject_key(subject), text_key(text))


def keyed(key: str, text: str, value: object) -> tuple[str, str]:
    """The slot and digest of a fact under a caller's own key. It repeats only when it is identical."""
    lines = sorted(text.split("\n")) if value is not None else [text]
    return _hash("key", key), _hash("key", key, *lines, json.dumps(value, sort_keys=True))
