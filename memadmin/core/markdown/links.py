"""The links between an owner's pages: finding them outside fenced code, and following them."""

import posixpath
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

from memadmin.core import paths
from memadmin.core.markdown import frontmatter
from memadmin.core.text import scan

_FENCE = re.compile(r"[ \t]*(?P<marks>`{3,}|~{3,})(?P<rest>.*)", re.DOTALL)
WIKILINK = re.compile(r"\[\[(?P<name>[^\[\]|\n]{1,1024})(?:\|(?P<label>[^\[\]\n]{0,1024}))?\]\]")
# Every repetition is possessive and stops at the next opening bracket, so a scan takes linear time.
_INLINE = re.compile(
    r"(?<![!\\])\[(?P<label>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]\((?P<to>(?:[^()]|\([^()]*+\))*+)\)"
)
_DEFINITION = re.compile(r" {0,3}\[(?P<label>[^\[\]^]++)\]:[ \t]*+(?P<to><[^<>]*+>|\S++)\s*+(?:[\"'(]|$)")
_TITLE = re.compile(r"""\s(?:"[^"]*+"|'[^']*+')$""")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).{1,2000}?(?<!`)\1(?!`)")
_EXTERNAL_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")


class Fences:
    """Fed a text's lines in order, says of each whether it is a fence or lies between two."""

    def __init__(self) -> None:
        self.open_marks = ""

    def holds(self, line: str) -> bool:
        fence = _FENCE.match(line)
        if self.open_marks:
            if fence and fence["marks"].startswith(self.open_marks) and not fence["rest"].strip():
                self.open_marks = ""
            return True
        if fence and not (fence["marks"][0] == "`" and "`" in fence["rest"]):
            self.open_marks = fence["marks"]
        return bool(self.open_marks)


@dataclass(frozen=True, slots=True)
class Link:
    line: int  # from 1, counting every line of the page; lines end at LF
    target: str  # without its anchor or percent-escapes
    label: str
    is_wiki: bool = False
    # Where the target is written in its line.
    span: tuple[int, int] = field(default=(0, 0), compare=False)

    @property
    def expects_page(self) -> bool:
        """A link to `src/main.rs` is about a repository, so it does not dangle when no page has that name."""
        return self.is_wiki or self.target.endswith(".md")


def find_links(text: str) -> list[Link]:
    """The wikilinks and local Markdown links of a body. Code, images and web addresses are left out."""
    head, body = frontmatter.split(text)
    fences = Fences()
    found: list[Link] = []
    for number, line in enumerate(scan.lines(body), head.count("\n") + 1):
        if not fences.holds(line) and "[" in line:
            found += _links_of_line(number, line)
    return found


def local_target(destination: str) -> str:
    """The file that a Markdown destination names. Empty for a web address or a bare anchor."""
    if _EXTERNAL_URL.match(destination):
        return ""
    return unicodedata.normalize("NFC", unquote(destination.partition("#")[0]))


def wiki_target(name: str) -> str:
    return unicodedata.normalize("NFC", name.partition("#")[0].strip())


def target_path(target: str, source_path: str) -> str | None:
    """Where a Markdown link on a page leads, whether or not a page is there. None outside the root."""
    path = posixpath.normpath(posixpath.join(paths.folder_of(source_path), target))
    return path if paths.is_beneath(path, paths.ROOT) else None


def link_to(path: str, source_path: str) -> str:
    """The destination to write on one page so that it leads to another."""
    return _escaped(posixpath.relpath(path, paths.folder_of(source_path)))


def _escaped(destination: str) -> str:
    return re.sub(r"[ ()<>#:%]", lambda found: quote(found[0]), destination)


class PageSet:
    """The pages that links can lead to, from a mapping of path to text. The front matter alone will do."""

    def __init__(self, pages: Mapping[str, str]) -> None:
        self._pages, self._paths = pages, set(pages)
        # Nearest the root first, so that of two files with one name the shallower wins.
        ordered = sorted(pages, key=lambda path: (path.count("/"), path))
        self._by_name: dict[str, str] = {}
        for path in ordered:
            self._by_name.setdefault(_name_key(paths.relative_path(path)), path)
        for path in ordered:
            self._by_name.setdefault(_name_key(paths.file_name(path)), path)
        for path in ordered:
            if name := frontmatter.read(pages[path]).name:
                self._by_name.setdefault(_name_key(name), path)

    def resolve(self, link: Link, source_path: str) -> str | None:
        """The path of the page that a link leads to, or None."""
        for spelling in (link.target, f"{link.target}.md"):
            if (path := target_path(spelling, source_path)) in self._paths:
                return path
        return self._by_name.get(_name_key(link.target)) if link.is_wiki else None

    def after_move(self, old: str, new: str) -> "PageSet":
        return PageSet({new if path == old else path: text for path, text in self._pages.items()})

    def lines_linking_to(self, path: str, text: str, source_path: str = paths.INDEX_PATH) -> list[int]:
        """The numbers of the lines of a text that link to a page."""
        return sorted({link.line for link in find_links(text) if self.resolve(link, source_path) == path})

    def linked_from(self, text: str, source_path: str = paths.INDEX_PATH) -> set[str]:
        return {path for link in find_links(text) if (path := self.resolve(link, source_path))}

    def dangling(self, text: str, source_path: str = paths.INDEX_PATH) -> list[Link]:
        """The links of a text that should lead to a page, and do not."""
        return [
            link
            for link in find_links(text)
            if link.expects_page
            and (link.is_wiki or target_path(link.target, source_path))
            and not self.resolve(link, source_path)
        ]


@dataclass(frozen=True, slots=True)
class Move:
    """A page gets another path."""

    old: str
    new: str
    before: PageSet
    after: PageSet

    def relinked(self, text: str, source_path: str) -> str:
        """A page's text, with each link that led somewhere still leading there. Labels and anchors stay."""
        lines, source_after = text.split("\n"), self._moved(source_path)
        for link in sorted(find_links(text), key=lambda link: link.span, reverse=True):
            target = self.before.resolve(link, source_path)
            if target and self.after.resolve(link, source_after) != self._moved(target):
                (start, end), line = link.span, lines[link.line - 1]
                written = self._spelling(link, self._moved(target), source_after)
                lines[link.line - 1] = line[:start] + written + line[end:]
        return "\n".join(lines)

    def _moved(self, path: str) -> str:
        return self.new if path == self.old else path

    def _spelling(self, link: Link, target: str, source_path: str) -> str:
        """In the style that the link had, if that leads to the page."""
        if link.is_wiki:
            names = [paths.file_name(target), paths.relative_path(target), target]
        else:
            names = [_escaped(target) if link.target.startswith("/") else link_to(target, source_path)]
        if not link.target.endswith(".md"):
            names = [each for name in names for each in (name.removesuffix(".md"), name)]
        leading_there = (
            name
            for name in names
            if self.after.resolve(replace(link, target=unquote(name)), source_path) == target
        )
        return next(leading_there, names[-1])


def _name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.casefold().removesuffix(".md"))


def _links_of_line(number: int, line: str) -> list[Link]:
    prose = scan.sub(_CODE_SPAN, lambda code: code[0].replace("[", " ").replace("]", " "), line)
    found = [
        Link(
            number,
            wiki_target(wiki["name"]),
            wiki["label"] or wiki["name"],
            True,
            _span(wiki, "name", wiki["name"]),
        )
        for wiki in scan.finditer(WIKILINK, prose)
    ]
    definition = _DEFINITION.match(prose)
    for written in [definition] if definition else scan.finditer(_INLINE, prose):
        destination = _TITLE.sub("", written["to"].strip()).strip().removeprefix("<").removesuffix(">")
        span = _span(written, "to", destination)
        found.append(Link(number, local_target(destination), written["label"], span=span))
    return [link for link in found if link.target]


def _span(match: re.Match[str], group: str, destination: str) -> tuple[int, int]:
    target = destination.partition("#")[0].strip()
    start = match.start(group) + match[group].find(target)
    return start, start + len(target)
