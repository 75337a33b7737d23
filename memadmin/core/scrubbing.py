"""Redacts the fields of one write, and keeps count of what it found."""

from collections.abc import Collection

from memadmin.core.redaction import redact

_CONTACT_KINDS = ("email", "phone")


class Scrubber:
    def __init__(self, kinds: Collection[str]) -> None:
        self._kinds = kinds
        self._found: dict[str, None] = {}

    @property
    def found(self) -> tuple[str, ...]:
        return tuple(self._found)

    def text(self, text: str, label: str = "") -> str:
        return self._scrub(text, self._kinds, label)

    def name(self, text: str, label: str = "") -> str:
        """For a source or a path. A sender is an address by nature: without it none could be judged or blocked."""
        return self._scrub(text, [kind for kind in self._kinds if kind not in _CONTACT_KINDS], label)

    def _scrub(self, text: str, kinds: Collection[str], label: str) -> str:
        if not text:
            return text
        result = redact(text, kinds, label)
        self._found.update(dict.fromkeys(result.found))
        return result.text
