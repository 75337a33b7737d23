"""Replaces credentials and personal numbers with a marker that says what was there."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from memadmin.core import identifiers
from memadmin.core.credentials import find_credentials

CREDENTIAL = "credential"

_FINDERS: dict[str, Callable[[str], Iterator[tuple[int, int]]]] = {
    CREDENTIAL: find_credentials,
    "iban": identifiers.find_ibans,
    "card": identifiers.find_cards,
    "national_id": identifiers.find_national_ids,
    "email": identifiers.find_emails,
    "phone": identifiers.find_phones,
}
OPTIONAL_KINDS = tuple(kind for kind in _FINDERS if kind != CREDENTIAL)

# A marker can uncover a neighbour that was part of a longer token. The bound keeps the time linear.
_PASSES = 4


@dataclass(frozen=True, slots=True)
class Redacted:
    text: str
    # Each kind that was found, once, in the order of finding.
    found: tuple[str, ...]


def marker(kind: str) -> str:
    return f"[redacted {kind.replace('_', ' ')}]"


def redact(text: str, kinds: Collection[str] = (), label: str = "") -> Redacted:
    """Credentials always go; `kinds` adds any of `OPTIONAL_KINDS`.

    `label` is the subject or field name that the text is stored under: "password" says what "hunter2" is.
    """
    found: dict[str, None] = {}
    lead = f"{label}: " if label else ""
    for _ in range(_PASSES):
        spans = [
            (max(0, start - len(lead)), end - len(lead), kind)
            for kind, find in _FINDERS.items()
            if kind == CREDENTIAL or kind in kinds
            for start, end in find(lead + text)
            if end > len(lead)
        ]
        if not spans:
            break
        pieces, done = [], 0
        for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], marker(kind)]
                found[kind] = None
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return Redacted(text, tuple(found))
