"""What the readers of our own export share."""

from typing import Any

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.privacy import export, inventory


def list_names() -> list[str]:
    return [table.category for table in inventory.exported_tables()]


def check_version(head: dict[str, Any]) -> dict[str, Any]:
    """Returns the export's owner."""
    if head.get("format") != export.FORMAT:
        raise Invalid("This is not a memadmin export.")
    if head.get("version") != export.VERSION:
        raise Invalid(f"This memadmin reads exports of version {export.VERSION} only. Upgrade it.")
    owner = head.get("owner")
    if not isinstance(owner, dict) or not isinstance(owner.get("external_id"), str):
        raise Invalid("The export names no owner.")
    limits.check_text("owner", owner["external_id"], limits.NAME_CHARS, required=True)
    return owner
