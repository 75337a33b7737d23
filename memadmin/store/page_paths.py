"""Keeps an owner's pages a tree: no page beneath a page, and none where a folder is."""

from collections.abc import Sequence

from memadmin.core import limits
from memadmin.core.enums import Status
from memadmin.core.errors import Invalid
from memadmin.core.paths import folders_above
from memadmin.models import Memory, sql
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
    gone, above = {row.path for row in going}, folders_above(path)
    for page in _pages(change, f"path IN ({sql.marks(above)})", above, len(above)) - gone:
        raise Invalid(f"{page} is a page, so nothing can lie beneath it. Choose another path.")
    # SQLite's LIKE ignores case and cannot use the index. A range can, but only in code-point order.
    if sql.database().vendor == "sqlite":
        beneath = "path > %s AND path < %s", [f"{path}/", f"{path}0"]
    else:
        beneath = "starts_with(path, %s)", [f"{path}/"]
    if _pages(change, *beneath, len(gone) + 1) - gone:
        raise Invalid(f"{path} is a folder that holds other pages. Choose another path.")


def _pages(change: Change, condition: str, values: Sequence[str], most: int) -> set[str]:
    # Appending to the status keeps SQLite off the index by status, which holds all of the owner's rows.
    statement = (
        "SELECT path FROM memadmin_memory WHERE owner_id = %s AND NOT (path = '') AND status || '' = 'active' "
        f"AND {condition} LIMIT %s"
    )
    return {page for (page,) in sql.rows(statement, [change.owner.pk, *values, most])}
