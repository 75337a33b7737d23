"""Keeps an owner's pages a tree: no page beneath a page, and none where a folder is."""

from django.db.models import Q, QuerySet

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.paths import folders_above
from memadmin.core.vocabulary import Status
from memadmin.models.memories import Memory
from memadmin.store.change import Change


def check_room_for_page(change: Change, path: str, *, leaving: list[Memory]) -> None:
    """`leaving` are the rows that the page replaces."""
    going = [row for row in leaving if row.status == Status.ACTIVE]
    if any(row.path == path for row in going):
        return
    if change.owner.page_count - len(going) >= limits.PAGES_PER_OWNER:
        raise Invalid(
            f"This owner has {limits.PAGES_PER_OWNER:,} pages, which is the limit. Delete or merge some."
        )
    change.flush()
    pages: QuerySet[Memory] = Memory.objects.filter(owner=change.owner, status=Status.ACTIVE).exclude(path="")
    near = pages.filter(Q(path__in=folders_above(path)) | Q(path__startswith=path + "/"))
    for other in near.exclude(pk__in=[row.pk for row in going]).values_list("path", flat=True):
        # Compared again here because SQLite's LIKE ignores case.
        if other.startswith(path + "/"):
            raise Invalid(f"{path} is a folder that holds other pages. Choose another path.")
        if path.startswith(other + "/"):
            raise Invalid(f"{other} is a page, so nothing can lie beneath it. Choose another path.")
