"""Merges two texts that were edited from the same one, line by line."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from merge3 import Merge3

from memadmin.core.markdown import frontmatter
from memadmin.core.text.alignment import align

CURRENT_MARK = "<<<<<<< the page now"
DIVIDER = "======="
EDITED_MARK = ">>>>>>> this change"
# Claude Code puts these in a page's front matter: the time of every edit, and the session of the first.
_MODIFIED, _ORIGIN = _STAMPS = ("modified", "originSessionId")


@dataclass(frozen=True, slots=True)
class Merged:
    # With conflicts, it holds both sides of each between marks, for a person to settle.
    text: str
    conflicts: int = 0


def merge(base: str, current: str, edited: str) -> Merged:
    """Carry the changes from `base` to `edited` over to `current`."""
    if base == current or current == edited:
        return Merged(edited)
    for key in _STAMPS:
        base, current, edited = _with_one_stamp(key, base, current, edited)
    lines: list[str] = []
    conflicts = 0
    merger = Merge3(base.split("\n"), current.split("\n"), edited.split("\n"), sequence_matcher=_Matcher)
    groups: Iterable[tuple[Any, ...]] = merger.merge_groups()
    for kind, *parts in groups:
        if kind != "conflict":
            lines += parts[0]
            continue
        replaced, ours, theirs = parts
        if base and not replaced:
            # Both only added lines at one place, as two runs do that append to an index: keep both.
            lines += _union(ours, theirs)
        else:
            conflicts += 1
            lines += [CURRENT_MARK, *ours, DIVIDER, *theirs, EDITED_MARK]
    return Merged("\n".join(lines), conflicts)


def has_conflict_marks(text: str) -> bool:
    return any(line.rstrip("\r") in (CURRENT_MARK, EDITED_MARK) for line in text.split("\n"))


def _with_one_stamp(key: str, *texts: str) -> list[str]:
    """The three texts with the same value for `key`, or any two edits of a page would conflict over it."""
    places = [frontmatter.find_value(text, key) for text in texts]
    base, current, edited = (place["value"] if place else "" for place in places)
    changed = [value for value in dict.fromkeys((current, edited)) if value and value != base]
    if not changed:
        return list(texts)
    try:
        kept = max(changed, key=_moment) if key == _MODIFIED and len(changed) > 1 else changed[0]
    except ValueError:
        return list(texts)  # Not a time, so somebody wrote it.
    return [
        text[: place.start("value")] + kept + text[place.end("value") :] if place else text
        for text, place in zip(texts, places, strict=True)
    ]


def _moment(written: str) -> datetime:
    moment = datetime.fromisoformat(written.strip("'\""))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _union(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Only what both begin with is shared: interleaving two sections would mix their lines."""
    first = align(ours, theirs)[0]
    return [*ours, *theirs[first.new.stop if first.same else 0 :]]


class _Matcher:
    """What merge3 asks of difflib, whose own matcher takes quadratic time on a long page."""

    def __init__(self, _junk: object, old: Sequence[str], new: Sequence[str]) -> None:
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[tuple[int, int, int]]:
        shared = [(b.old.start, b.new.start, len(b.old)) for b in align(self._old, self._new) if b.same]
        return [*shared, (len(self._old), len(self._new), 0)]
