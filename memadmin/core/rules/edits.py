"""A change to a playbook's text: making it, and carrying it over to a later version."""

import re
from collections import Counter
from dataclasses import dataclass

from memadmin.core.errors import Conflict, Invalid
from memadmin.core.text.alignment import align
from memadmin.core.text.diffs import split_lines

TOUCH_UP_CHARS = 60
_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace `old`, which must occur once, with `new`. An empty `old` appends."""

    old: str
    new: str

    def apply(self, text: str) -> str:
        if not self.old:
            return _joined([*split_lines(text), *split_lines(self.new)])
        start = text.find(self.old)
        if start < 0:
            raise Conflict("'old' is not in the playbook or procedure. Load it again, and quote it exactly.")
        if text.find(self.old, start + 1) >= 0:
            raise Invalid("'old' occurs more than once in the playbook. Quote more of the text around it.")
        return text[:start] + self.new + text[start + len(self.old) :]

    def carry_over(self, base: str, current: str) -> str | None:
        """`current` with this edit of `base` in it. None if its lines have changed, or it adds nothing."""
        if not self.old:
            return None if has_lines(current, self.new) else self.apply(current)
        try:
            proposed = self.apply(base)
        except (Conflict, Invalid):
            # Erasure can take a line out of the version that the edit was made against.
            return None
        result = proposed if current == base else _rebased(base, proposed, current)
        return None if result is None or split_lines(result) == split_lines(current) else result


def with_lf(text: str) -> str:
    """Browsers and Windows send CRLF, which would make every line differ."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def has_lines(text: str, lines: str) -> bool:
    wanted = lines.strip("\n")
    return f"\n{wanted}\n" in f"\n{text}\n"


def lines_changed(before: str, after: str) -> int:
    """A line that is reworded counts once."""
    blocks = align(split_lines(before), split_lines(after))
    return sum(max(len(block.old), len(block.new)) for block in blocks if not block.same)


def is_touch_up(before: str, proposed: str, reworded: str) -> bool:
    """Whether `reworded` is still the proposed change to `before`, rather than a change of the editor's own."""
    wanted, got = split_lines(proposed), split_lines(reworded)
    fewest, most = sorted((len(split_lines(before)), len(wanted)))
    changes = [block for block in align(wanted, got) if not block.same]
    offered = Counter(word for b in changes for i in b.old for word in _WORD.findall(wanted[i].casefold()))
    written = Counter(word for b in changes for j in b.new for word in _WORD.findall(got[j].casefold()))
    own, kept = (len("".join(words.elements())) for words in (written - offered, written & offered))
    return fewest <= len(got) <= most and own <= min(kept, TOUCH_UP_CHARS)


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _rebased(base: str, proposed: str, current: str) -> str | None:
    # Not a three-way merge, which calls edits of neighbouring lines a conflict: each rule stands alone.
    was, wanted, now = split_lines(base), split_lines(proposed), split_lines(current)
    moved_to = {i: j for b in align(was, now) if b.same for i, j in zip(b.old, b.new, strict=True)}
    result: list[str] = []
    copied_to = 0
    for block in align(was, wanted):
        if block.same:
            continue
        start = _new_position(block.old, moved_to)
        if start is None or start < copied_to:
            return None
        lines = wanted[block.new.start : block.new.stop]
        if not block.old and _already_inserted(lines, now, start):
            continue
        result += now[copied_to:start] + lines
        copied_to = start + len(block.old)
    return _joined(result + now[copied_to:])


def _new_position(lines: range, moved_to: dict[int, int]) -> int | None:
    """Where these lines now start, if they are unchanged and adjacent. An insertion follows a neighbour."""
    if not lines:
        above = moved_to.get(lines.start - 1)
        return moved_to.get(lines.start) if above is None else above + 1
    start = moved_to.get(lines.start)
    intact = start is not None and all(moved_to.get(i) == start + n for n, i in enumerate(lines))
    return start if intact else None


def _already_inserted(lines: list[str], text: list[str], place: int) -> bool:
    """Whether somebody has already made the same insertion."""
    return lines in (text[place : place + len(lines)], text[max(place - len(lines), 0) : place])
