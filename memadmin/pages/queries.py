"""Queries for an owner's pages: the tree, links, history and erased paths. None reads more text than it needs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import quote
from uuid import UUID

from django.db.models import Func, IntegerField, Q
from django.db.models.functions import Substr

from memadmin.access.lookups import get_memory
from memadmin.core import paths
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import NotFound
from memadmin.core.markdown import frontmatter, links
from memadmin.core.markdown.links import Link, PageSet
from memadmin.models import Memory, MemoryQuerySet, Owner
from memadmin.store import fingerprints

_SCANNED_CHARS = 5_000_000


class Bytes(Func):
    """A text's size in UTF-8."""

    function = "octet_length"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="length(CAST(%(expressions)s AS BLOB))", **extra)


def pages_of(owner: Owner) -> MemoryQuerySet:
    return Memory.objects.filter(owner=owner).exclude(path="")


def active_pages(owner: Owner, now: datetime) -> MemoryQuerySet:
    return pages_of(owner).with_status(Status.ACTIVE, now)


def drafts_of(owner: Owner, now: datetime) -> MemoryQuerySet:
    return pages_of(owner).with_status(Status.CLAIMED, now)


def case_twin(pages: MemoryQuerySet, path: str) -> str | None:
    """The path of a page that would be in this one's way on a disk that ignores case."""
    # SQLite ignores only the case of ASCII.
    if all(char.isascii() or char.lower() == char.upper() for char in path):
        same = (("path__iexact", each) for each in (path, *paths.folders_above(path)))
        pages = pages.filter(Q(*same, path__istartswith=f"{path}/", _connector=Q.OR))
    found = pages.filter(restricted=False).values_list("path", flat=True)
    return min((other for other in found if paths.differ_only_in_case(path, other)), default=None)


def link_targets(pages: MemoryQuerySet) -> PageSet:
    return PageSet(dict(pages.values_list("path", Substr("text", 1, frontmatter.HEAD_CHARS))))


@dataclass(frozen=True, slots=True)
class TreeRow:
    depth: int
    name: str
    # None for a folder.
    page: Memory | None = None
    description: str = ""


@dataclass(slots=True)
class Backlinks:
    # Each linking page, with the numbers of the lines that link.
    pages: list[tuple[Memory, list[int]]] = field(default_factory=list)
    is_partial: bool = False


class LinkMap:
    """Follows links among an owner's active pages."""

    def __init__(self, owner: Owner, now: datetime, reader: Actor | None = None) -> None:
        self._pages = active_pages(owner, now).addressed_to(reader) if reader else active_pages(owner, now)
        self.targets = link_targets(self._pages)
        self.ids: dict[str, UUID] = dict(self._pages.values_list("path", "pk"))

    def follow(self, link: Link, source_path: str) -> UUID | None:
        return self.ids.get(self.targets.resolve(link, source_path) or "")

    def backlinks(self, path: str) -> Backlinks:
        name = paths.stem(path)
        might_link = Q(text__contains="[[") | Q(text__contains=name) | Q(text__icontains=quote(name))
        found, scanned = Backlinks(), 0
        candidates = self._pages.filter(might_link).exclude(path=path).only("path", "text", "restricted")
        for page in candidates.order_by("path").iterator(20):
            if (scanned := scanned + len(page.text)) > _SCANNED_CHARS:
                found.is_partial = True
                break
            if lines := self.targets.lines_linking_to(path, page.text, page.path):
                found.pages.append((page, lines))
        return found


def get_page(actor: Actor, memory_id: UUID | str) -> Memory:
    page = get_memory(actor, memory_id)
    if not page.is_page:
        raise NotFound("That memory is a fact, not a page.")
    return page


def listed_pages(owner: Owner, now: datetime) -> MemoryQuerySet:
    return _without_text(active_pages(owner, now))


def listed_drafts(owner: Owner, now: datetime) -> MemoryQuerySet:
    return _without_text(drafts_of(owner, now)).select_related("run")


def tree(pages: list[Memory]) -> list[TreeRow]:
    """Pages beneath the folders that hold them. In each folder, pages come before folders."""
    rows: list[TreeRow] = []
    opened: set[str] = set()
    for page in sorted(pages, key=_tree_order):
        folders = paths.folders_above(page.path)
        rows += [
            TreeRow(n, paths.file_name(folder)) for n, folder in enumerate(folders) if folder not in opened
        ]
        opened.update(folders)
        description = page.index_line.partition(f"]({page.path}) — ")[2]
        rows.append(TreeRow(len(folders), paths.file_name(page.path), page, description))
    return rows


def versions(page: Memory) -> MemoryQuerySet:
    chain = pages_of(page.owner).filter(chain=page.chain)
    return _without_text(chain).select_related("run", "agent", "written_by", "confirmed_by")


def active_version(page: Memory, now: datetime) -> Memory | None:
    return Memory.objects.with_status(Status.ACTIVE, now).filter(chain=page.chain).first()


def version_before(version: Memory) -> Memory | None:
    """What a version changed: the one that it replaced or, for a draft, the one it was made from."""
    earlier = version.supersedes_id or version.replaces_id
    return pages_of(version.owner).filter(pk=earlier).first() if earlier else None


def front_matter_fields(page: Memory) -> list[tuple[str, str]]:
    return [(key, value) for key, value in frontmatter.read_fields(page.text).items() if value]


def _without_text(pages: MemoryQuerySet) -> MemoryQuerySet:
    return pages.defer("text", "evidence", "metadata").annotate(size=Bytes("text"))


def _tree_order(page: Memory) -> tuple[bool, list[str], str]:
    folder, _, name = page.path.rpartition("/")
    return page.path != paths.INDEX_PATH, folder.split("/"), name.casefold()


def erased_paths(owner: Owner, among: Iterable[str]) -> dict[str, datetime]:
    """When each path was erased, leaving out those that a live page or draft uses again."""
    by_fingerprint = {fingerprints.of_path(each, path): path for path in among for each in owner.external_ids}
    erased = {
        by_fingerprint[digest]: mark.at for digest, mark in fingerprints.look_up(by_fingerprint).items()
    }
    taken = set(pages_of(owner).filter(path__in=erased).live().values_list("path", flat=True))
    return {path: at for path, at in erased.items() if path not in taken}


def without_erased_links(owner: Owner, index: str, copies: Mapping[str, str] | None = None) -> str:
    """`copies` has the front matter of erased pages by path, since a wikilink may use the name in it."""
    found = links.find_links(index)
    gone = erased_paths(owner, {path for link in found for path in _possible_paths(link)})
    if not (gone or copies):
        return index
    erased = links.PageSet(dict.fromkeys(gone, "") | dict(copies or {}))
    live = link_targets(pages_of(owner).live())
    dropped = {
        link.line
        for link in found
        if erased.resolve(link, paths.INDEX_PATH) and not live.resolve(link, paths.INDEX_PATH)
    }
    return "\n".join(line for number, line in enumerate(index.split("\n"), 1) if number not in dropped)


def _possible_paths(link: links.Link) -> set[str]:
    """Only a hash of an erased path is kept, so a wikilink's usual spellings are tried one by one."""
    names = {link.target}
    if link.is_wiki:
        names |= {re.sub(r"[\s_-]+", gap, link.target) for gap in "-_ "}
        names |= {name.lower() for name in names}
    found = (links.target_path(name + ending, paths.INDEX_PATH) for name in names for ending in ("", ".md"))
    return {path for path in found if path}
