"""A procedure's text: a line on when to use it, any other fields of its SKILL.md, a blank line, and its body.

They are one text, so that one diff shows all that a proposal changes.
"""

import re
from dataclasses import dataclass

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.markdown.links import Fences
from memadmin.core.text.diffs import split_lines

# These two are the Agent Skills format's limits, so that every procedure can be exported.
NAME_CHARS = 64
DESCRIPTION_CHARS = 1_024
BODY_CHARS = 100_000
_LABEL = "description:"
# As much of a text as holds its description.
HEAD_CHARS = len(_LABEL) + DESCRIPTION_CHARS + 1

_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_PARTS = re.compile(
    rf"(?:{_LABEL}(?P<description>[^\n]*)\n?)?(?P<fields>(?:[ \t]*+\S[^\n]*\n?)*+)\s*?(?P<body>^[ \t]*\S.*|\Z)",
    re.DOTALL | re.MULTILINE,
)
_FIELD_LINE = re.compile(r"(?!name:|description:)[\w.-]+:|[ \t#\]}]|- ")
_HEADING = re.compile(r" {0,3}(?P<marks>#{1,6})[ \t]+(?P<title>\S.*)")


@dataclass(frozen=True, slots=True)
class Procedure:
    description: str
    body: str
    # Lines of front matter, such as a licence. They are kept for export, and are not loaded with the body.
    fields: str = ""

    @property
    def text(self) -> str:
        head = [f"{_LABEL} {' '.join(self.description.split())}", *filter(str.strip, self.fields.split("\n"))]
        body = re.sub(r"\A\s*\n", "", self.body).rstrip()
        return "\n".join([*head, "", body, ""])


def parse(text: str) -> Procedure:
    """Any text has a reading, since erasure can take a line out of one."""
    parts = _PARTS.match(text)
    if parts is None:
        return Procedure("", text)
    return Procedure((parts["description"] or "").strip(), parts["body"], parts["fields"])


def check_name(name: str) -> None:
    if len(name) > NAME_CHARS or not _NAME.fullmatch(name):
        raise Invalid(
            f"A procedure's name has up to {NAME_CHARS} lower-case letters (a to z) and digits, with single "
            "hyphens between words, such as 'refund-a-deposit'."
        )


def check_text(text: str) -> None:
    procedure = parse(text)
    if not text.startswith(_LABEL) or not all(map(_FIELD_LINE.match, split_lines(procedure.fields))):
        raise Invalid(
            f"A procedure has the line '{_LABEL} ...' first, then a blank line, then its body. Keep that shape."
        )
    limits.check_text("description", procedure.description, DESCRIPTION_CHARS, required=True)
    limits.check_text("body", procedure.body.rstrip(), BODY_CHARS, required=True)
    limits.check_text("front matter", procedure.fields, limits.METADATA_BYTES)


@dataclass(frozen=True, slots=True)
class Section:
    """Lines of a playbook, numbered from 1."""

    title: str
    first: int
    last: int

    @property
    def lines(self) -> int:
        return self.last - self.first + 1


def sections(text: str) -> list[Section]:
    """Each heading with all that is under it, its subsections included."""
    lines, fences = split_lines(text), Fences()
    found: list[Section] = []
    open_headings: list[tuple[int, str, int]] = []

    def close(level: int, last: int) -> None:
        while open_headings and open_headings[-1][0] >= level:
            found.append(Section(*open_headings.pop()[1:], last))

    for number, line in enumerate(lines, start=1):
        if not fences.holds(line) and (heading := _HEADING.match(line)):
            close(len(heading["marks"]), number - 1)
            open_headings.append((len(heading["marks"]), heading["title"].rstrip("# \t"), number))
    close(0, len(lines))
    return sorted(found, key=lambda section: section.first)
