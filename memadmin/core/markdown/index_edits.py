"""The edits that bring MEMORY.md back within its budget. Lines are numbered as in the file, from 1."""

import json
import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

from memadmin.core import paths
from memadmin.core.budget import FileLine, numbered_index_file_lines
from memadmin.core.errors import Invalid
from memadmin.core.markdown.links import Fences, link_to
from memadmin.core.text.alignment import align

_HEADING = re.compile(r" {0,3}(?P<marks>#{1,6})[ \t]+(?P<title>\S.*)")
_LIST_ITEM = re.compile(r"\s*[-*+] ")
_FILE_NAME_CHARS = 60


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    level: int
    # From the heading to the last line that has text, subsections included.
    lines: tuple[FileLine, ...]

    @property
    def start(self) -> int:
        return self.lines[0].number


class _Heading(NamedTuple):
    level: int
    title: str


def sections(text: str) -> list[Section]:
    """The sections that have something under their heading. A title over the whole index is not one."""
    lines = numbered_index_file_lines(text)
    titles = sum(1 for _ in takewhile(_is_title_or_blank, lines))
    found: list[Section] = []
    unclosed: list[tuple[int, int, str]] = []

    def close(down_to_level: int, end: int) -> None:
        while lines and not lines[end - 1].text.strip():
            end -= 1
        while unclosed and unclosed[-1][1] >= down_to_level:
            start, level, title = unclosed.pop()
            if end - start > 1 and not (start < titles and end == len(lines)):
                found.append(Section(title, level, tuple(lines[start:end])))

    headings = _headings(text)
    for position, line in enumerate(lines):
        if heading := headings.get(line.number):
            close(heading.level, position)
            unclosed.append((position, *heading))
    close(1, len(lines))
    return sorted(found, key=lambda section: section.start)


def section_at(text: str, number: int) -> Section:
    for section in sections(text):
        if section.start == number:
            return section
    raise Invalid(f"No section starts at line {number} of MEMORY.md. Reload the page and choose again.")


def free_path(title: str, taken: Container[str]) -> str:
    """A path beside MEMORY.md, so that the section's relative links keep working."""
    name = "-".join(re.findall(r"\w+", title.casefold()))[:_FILE_NAME_CHARS].strip("-") or "section"
    # On many file systems memory.md and MEMORY.md are one file.
    endings = ("" if n == 1 else f"-{n}" for n in count(2 if name == "memory" else 1))
    return next(path for ending in endings if (path := f"{paths.ROOT}/{name}{ending}.md") not in taken)


def pointer_line(title: str, path: str, summary: str) -> str:
    label = title.replace("[", "(").replace("]", ")")
    link = f"- [{label}]({link_to(path, paths.INDEX_PATH)})"
    return f"{link} — {' '.join(summary.split())}" if summary.strip() else link


def move_section(text: str, section: Section, path: str, summary: str) -> tuple[str, str]:
    """The index with a link instead of the section, and the page that now holds the section.

    The link goes above the section's earlier siblings. Left in place, it would become part of the one before.
    """
    lines = text.split("\n")
    moved = slice(section.start - 1, section.lines[-1].number)
    fields = {"name": section.title, "description": " ".join(summary.split())}
    front = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value]
    carriage = _carriage_return(lines[moved.start])
    head = [line + carriage for line in ("---", *front, "---", "")]
    page = "\n".join([*head, *lines[moved], ""])
    place = _first_sibling(text, section) - 1
    if place > 1 and not lines[place - 1].strip() and _LIST_ITEM.match(lines[place - 2]):
        place -= 1
    del lines[moved]
    if place < moved.start < len(lines) and not (lines[moved.start - 1] + lines[moved.start]).strip():
        del lines[moved.start - 1]
    lines.insert(place, pointer_line(section.title, path, summary) + carriage)
    return "\n".join(lines), page


def line_at(text: str, number: int) -> str:
    lines = text.split("\n")
    if not 1 <= number <= len(lines):
        raise Invalid(f"MEMORY.md has no line {number}. Reload the page and choose again.")
    return lines[number - 1]


def replace_line(text: str, number: int, wording: str) -> str:
    """Reword a line, or with no wording remove it."""
    carriage = _carriage_return(line_at(text, number))
    lines = text.split("\n")
    lines[number - 1 : number] = [re.sub(r"[\r\n]+", " ", wording) + carriage] if wording.strip() else []
    return "\n".join(lines)


def move_to_top(text: str, number: int, heading: str = "") -> str:
    """Move a section, or a line with those indented beneath it, to just under the index's title.

    A moved heading must not cover other lines. So a section stops below the lines that have no heading,
    unless `heading` gives them one.
    """
    line_at(text, number)
    lines, headings, top = text.split("\n"), _headings(text), _top(text)
    if number <= top:
        return text
    if number not in headings:
        end = end_of_entry(lines, number)
        moved = [line[_indent(lines[number - 1]) :] for line in lines[number - 1 : end]]
    else:
        end = next((s.lines[-1].number for s in sections(text) if s.start == number), number)
        first = min(start for start in headings if start >= top)
        level = max(headings[number].level, headings[first].level)
        # Otherwise deeper headings that follow would become its subsections.
        deeper = level - headings[number].level
        moved = [
            _with_level(lines[n - 1], headings[n].level + deeper) if n in headings else lines[n - 1]
            for n in range(number, end + 1)
        ]
        if first > top and heading.strip():
            moved.append(f"{'#' * level} {' '.join(heading.split())}{_carriage_return(lines[top - 1])}")
        else:
            top = first
    lines[top - 1 : end] = [*moved, *lines[top - 1 : number - 1]]
    return "\n".join(lines)


def passes_loose_lines(text: str, number: int) -> bool:
    """Whether this is a heading, and the index starts with lines that have none."""
    headings, top = _headings(text), _top(text)
    return number in headings and number > top and top not in headings


def end_of_entry(lines: list[str], number: int) -> int:
    """The number of the last line that is indented under a line."""
    end, indent = number, _indent(lines[number - 1])
    while end < len(lines) and lines[end].strip() and _indent(lines[end]) > indent:
        end += 1
    return end


def keep_line_endings(original: str, submitted: str) -> str:
    """A browser sends every line break as CRLF. Unchanged lines get theirs back; others get the usual one."""
    old, new = original.split("\n"), submitted.replace("\r\n", "\n").split("\n")
    usual = "\r" if 2 * original.count("\r\n") > original.count("\n") else ""
    endings = [usual] * len(new)
    for block in align([line.removesuffix("\r") for line in old], new):
        for was, now in zip(block.old, block.new, strict=True) if block.same else ():
            endings[now] = _carriage_return(old[was]) if was < len(old) - 1 else usual
    endings[-1] = ""
    return "\n".join(line + ending for line, ending in zip(new, endings, strict=True))


def _carriage_return(line: str) -> str:
    return "\r" if line.endswith("\r") else ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _headings(text: str) -> dict[int, _Heading]:
    """By line number."""
    fences = Fences()
    return {
        line.number: _Heading(len(found["marks"]), found["title"].strip())
        for line in numbered_index_file_lines(text)
        if not fences.holds(line.text) and (found := _HEADING.match(line.text))
    }


def _with_level(heading: str, level: int) -> str:
    return re.sub("#+", "#" * min(level, 6), heading, count=1)


def _first_sibling(text: str, section: Section) -> int:
    first, top = section.start, _top(text)
    for number, heading in reversed(_headings(text).items()):
        if top <= number < section.start:
            if heading.level < section.level:
                break
            first = number
    return first


def _is_title_or_blank(line: FileLine) -> bool:
    return not line.text.strip() or line.text.startswith("# ")


def _top(text: str) -> int:
    lines = numbered_index_file_lines(text)
    # In an index of several top-level sections, the first heading is not a title.
    starts = {section.start for section in sections(text)}
    below_title = (line.number for line in lines if not _is_title_or_blank(line) or line.number in starts)
    return next(below_title, len(text.split("\n")))
