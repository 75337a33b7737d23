"""Keeps an owner's pages a tree: no page beneath a page, and none where a folder is."""

from django.db.models import Q

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.paths import folders_above
from memadmin.core.vocabulary import Status
from memadmin.models import sql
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
    pages = Memory.objects.filter(owner=change.owner, status=Status.ACTIVE).exclude(path="")
    pages = pages.exclude(pk__in=[row.pk for row in going])
    for above in pages.filter(path__in=folders_above(path)).values_list("path", flat=True):
        raise Invalid(f"{above} is a page, so nothing can lie beneath it. Choose another path.")
    if pages.filter(_beneath(path)).exists():
        raise Invalid(f"{path} is a folder that holds other pages. Choose another path.")


def _beneath(folder: str) -> Q:
    # SQLite's LIKE ignores case and cannot use the index. A range can, but only in code-point order.
    if sql.database().vendor == "sqlite":
        return Q(path__gt=f"{folder}/", path__lt=f"{folder}0")
    return Q(path__startswith=f"{folder}/")
