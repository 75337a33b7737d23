"""Replaces credentials and personal numbers with a marker that says what was there."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.core.redaction import identifiers
from memadmin.core.redaction.credentials import find_credentials
from memadmin.core.text import scan
from memadmin.core.text.alignment import align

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
_CONTACT_KINDS = ("email", "phone")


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
        labelled = lead + text
        spans = [
            (max(0, start - len(lead)), end - len(lead), kind)
            for kind, find in _FINDERS.items()
            if kind == CREDENTIAL or kind in kinds
            for start, end in find(labelled)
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
        text = scan.join(pieces) + text[done:]
    return Redacted(text, tuple(found))


class FieldRedactor:
    """Redacts the fields of one write, and records the kinds that it found."""

    def __init__(
        self, kinds: Collection[str], redact: Callable[[str, Collection[str], str], Redacted] = redact
    ) -> None:
        self._kinds, self._redact = kinds, redact
        self._found: dict[str, None] = {}

    @property
    def found(self) -> tuple[str, ...]:
        return tuple(self._found)

    def text(self, text: str, label: str = "") -> str:
        return self._scrub(text, self._kinds, label)

    def name(self, text: str, label: str = "") -> str:
        """For a source or a path. Contact details stay, or no sender could be traced or blocked."""
        return self._scrub(text, [kind for kind in self._kinds if kind not in _CONTACT_KINDS], label)

    def _scrub(self, text: str, kinds: Collection[str], label: str) -> str:
        if not text:
            return text
        result = self._redact(text, kinds, label)
        self._found.update(dict.fromkeys(result.found))
        return result.text


class Restored(NamedTuple):
    text: str
    # False if the edit changed or removed a line that had held a secret.
    is_whole: bool


def restore_secrets(original: str, redacted: str, edited: str) -> Restored:
    """Put the original's secrets back on the lines that an edit of the redacted text left unchanged."""
    if redacted in (original, edited):
        return Restored(original if redacted == edited else edited, True)
    secret_lines, marked_lines, lines = (text.split("\n") for text in (original, redacted, edited))
    moved_to = {
        before: after
        for block in align(marked_lines, lines)
        if block.same
        for before, after in zip(block.old, block.new, strict=True)
    }
    is_whole = True
    for block in reversed(align(marked_lines, secret_lines)):
        if block.same:
            continue
        stretches = [(block.old, block.new)]
        if len(block.old) == len(block.new):
            stretches = [
                (range(i, i + 1), range(j, j + 1)) for i, j in zip(block.old, block.new, strict=True)
            ]
        for marked, secret in reversed(stretches):
            start = moved_to.get(marked.start) if marked else None
            if start is not None and all(moved_to.get(line) == start + n for n, line in enumerate(marked)):
                lines[start : start + len(marked)] = secret_lines[secret.start : secret.stop]
            else:
                is_whole = False
    return Restored("\n".join(lines), is_whole)
