"""What staff read about pages: a folder's tree, a page's links and its history."""

from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.access.rows import get_memory, with_status
from memadmin.core import frontmatter, paths
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.core.links import Link
from memadmin.core.vocabulary import Status
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.pages.rows import Bytes, active_pages, drafts_of, link_targets, pages_of

_SCANNED_CHARS = 5_000_000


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

    def __init__(self, owner: Owner, now: datetime) -> None:
        self._pages = active_pages(owner, now)
        self.targets = link_targets(self._pages)
        self.ids: dict[str, UUID] = dict(self._pages.values_list("path", "pk"))

    def follow(self, link: Link, source_path: str) -> UUID | None:
        return self.ids.get(self.targets.resolve(link, source_path) or "")

    def backlinks(self, path: str) -> Backlinks:
        name = paths.stem(path)
        might_link = Q(text__contains="[[") | Q(text__contains=name) | Q(text__icontains=quote(name))
        found, scanned = Backlinks(), 0
        candidates = self._pages.filter(might_link).exclude(path=path).only("path", "text")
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


def listed_pages(owner: Owner, now: datetime) -> QuerySet[Memory]:
    return _without_text(active_pages(owner, now))


def listed_drafts(owner: Owner, now: datetime) -> QuerySet[Memory]:
    return _without_text(drafts_of(owner, now)).select_related("run")


def tree(pages: list[Memory]) -> list[TreeRow]:
    """Pages beneath the folders that hold them. In each folder, pages come before folders."""
    rows: list[TreeRow] = []
    opened: set[str] = set()
    for page in sorted(pages, key=_place_in_tree):
        folders = paths.folders_above(page.path)
        rows += [
            TreeRow(n, paths.file_name(folder)) for n, folder in enumerate(folders) if folder not in opened
        ]
        opened.update(folders)
        description = page.index_line.partition(f"]({page.path}) — ")[2]
        rows.append(TreeRow(len(folders), paths.file_name(page.path), page, description))
    return rows


def versions(page: Memory) -> QuerySet[Memory]:
    chain = pages_of(page.owner).filter(chain=page.chain)
    return _without_text(chain).select_related("run", "agent", "written_by", "confirmed_by")


def active_version(page: Memory, now: datetime) -> Memory | None:
    return Memory.objects.filter(with_status(Status.ACTIVE, now), chain=page.chain).first()


def version_before(version: Memory) -> Memory | None:
    """What a version changed: the one that it replaced or, for a draft, the one it was made from."""
    earlier = version.supersedes_id or version.replaces_id
    return pages_of(version.owner).filter(pk=earlier).first() if earlier else None


def front_matter_fields(page: Memory) -> list[tuple[str, str]]:
    return [(key, value) for key, value in frontmatter.read_fields(page.text).items() if value]


def _without_text(pages: QuerySet[Memory]) -> QuerySet[Memory]:
    return pages.defer("text", "evidence", "metadata").annotate(size=Bytes("text"))


def _place_in_tree(page: Memory) -> tuple[bool, list[str], str]:
    folder, _, name = page.path.rpartition("/")
    return page.path != paths.INDEX_PATH, folder.split("/"), name.casefold()
