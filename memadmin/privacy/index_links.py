"""The lines of MEMORY.md, in any of its versions, that link to pages which are being erased."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import Min
from django.db.models.functions import Left

from memadmin.core import frontmatter
from memadmin.core.links import PageSet
from memadmin.core.paths import INDEX_PATH
from memadmin.core.vocabulary import Status
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner

# Enough of a page to hold its front matter.
_HEAD_CHARS = 4_096


def linking_lines(owner: Owner, going: Collection[Memory]) -> dict[UUID, set[str]]:
    """For each version of MEMORY.md that stays, the lines that must leave it."""
    pages = [row for row in going if row.is_page and row.path != INDEX_PATH]
    if not pages:
        return {}
    staying = Memory.objects.filter(owner=owner).exclude(path="").exclude(pk__in=[row.pk for row in going])
    # A path that another page uses: its links are that page's, from when it was first written there.
    reused = staying.filter(path__in={page.path for page in pages}, confirmed_at__isnull=False)
    taken_at: dict[str, datetime] = dict(reused.values_list("path").annotate(Min("written_at")))
    written_at = {page.path: page.written_at for page in sorted(pages, key=lambda page: page.written_at)}
    standing = dict(reused.filter(status=Status.ACTIVE).values_list("path", "written_at"))
    active = staying.filter(status=Status.ACTIVE).values_list("path", Left("text", _HEAD_CHARS))
    names = dict(active)
    views = [
        (path, PageSet(names | {path: head}))
        for path, head in {(page.path, _front(page.text)) for page in pages}
        # A mere draft of a page that stands takes no link with it.
        if not (path in standing and taken_at[path] <= written_at[path])
    ]
    found: dict[UUID, set[str]] = {}
    for version_id, text, at in staying.filter(path=INDEX_PATH).values_list("pk", "text", "written_at"):
        lines = text.split("\n")
        for path, view in views:
            if path not in standing or at < taken_at[path]:
                for number in view.lines_linking_to(path, text):
                    found.setdefault(version_id, set()).add(lines[number - 1])
    return found


def _front(text: str) -> str:
    return frontmatter.split(text)[0]
