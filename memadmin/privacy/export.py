"""Everything that is held about an owner, as versioned JSON. The same data always gives the same bytes.

Staff get all of it. A key and the owner get what they may read.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from uuid import UUID

from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.database.lines import one_at_a_time
from memadmin.database.snapshots import snapshot
from memadmin.models import Owner, Proposal
from memadmin.privacy import inventory
from memadmin.privacy.inventory import Table
from memadmin.privacy.merging.suggestions import refuse_address_as_id
from memadmin.privacy.permissions import require_custodian
from memadmin.privacy.withheld import Withheld

FORMAT = "memadmin-export"
VERSION = 1
IN_MEMORY_BYTES = 2 * limits.MIB
# Few, since each may be a page of 1 MiB.
ROWS_AT_ONCE = 25
_INTERNAL_NOTES = "Internal notes about you are left out. Ask for a full copy under Your choices."


def export_owner(actor: Actor, external_id: str | None) -> dict[str, Any]:
    with spooled_export(actor, external_id) as file:
        return json.load(file)


def spooled_export(actor: Actor, external_id: str | None) -> IO[bytes]:
    """The whole export, ready to read, so that a slow reader holds no snapshot. The caller closes it."""
    with ExitStack() as cleanup:
        file = cleanup.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))
        write_export(actor, external_id, file)
        file.seek(0)
        cleanup.pop_all()
    return file


def write_export(actor: Actor, external_id: str | None, file: IO[bytes]) -> dict[str, int]:
    """Returns the counts."""
    owner, counts = write_unrecorded(actor, external_id, file)
    record_export(actor, owner, counts)
    return counts


def write_unrecorded(
    actor: Actor, external_id: str | None, file: IO[bytes]
) -> tuple[Owner | None, dict[str, int]]:
    """Write it a row at a time, from one snapshot. An unknown owner is empty. `record_export` must follow."""
    require_custodian(actor)
    external_id = owner_id_for(actor, external_id)
    with one_at_a_time((FORMAT, external_id)), snapshot():
        if (owner := find_owner(external_id)) is None:
            refuse_address_as_id(actor, external_id)
        for each in owner.external_ids if owner else ():  # A merge may have come between.
            actor.require_owner(each)
        return owner, _write_tables(actor, external_id, owner, file)


def record_export(actor: Actor, owner: Owner | None, counts: dict[str, int]) -> None:
    if owner:
        record(actor, Action.OWNER_EXPORT, owner=owner, target=owner, counts=counts)


def _write_tables(actor: Actor, external_id: str, owner: Owner | None, file: IO[bytes]) -> dict[str, int]:
    withheld = Withheld(actor, owner) if owner else None
    head = next(_rows(inventory.OWNER, owner, withheld), {"external_id": external_id})
    if owner and owner.linked_ids:
        merged = Owner.with_merged.filter(pk__in=owner.pks[1:]).order_by("pk").values(*inventory.MERGED_ID)
        head |= {"merged": list(merged), "own_details": owner.own_details}
    file.write(f'{{"format": "{FORMAT}", "version": {VERSION},\n"owner": '.encode() + _encode(head))
    if withheld and actor.kind is ActorKind.OWNER and withheld.exists():
        file.write(f',\n"notice": "{_INTERNAL_NOTES}"'.encode())
    counts = {}
    for table in inventory.exported_tables():
        file.write(f',\n"{table.category}": ['.encode())
        count = 0
        for count, row in enumerate(_rows(table, owner, withheld), start=1):
            file.write((b",\n  " if count > 1 else b"\n  ") + _encode(row))
        file.write(b"\n]" if count else b"]")
        counts[table.category] = count
    file.write(b"}\n")
    return counts


def export_tables(actor: Actor, owner: Owner) -> dict[str, Iterator[dict[str, Any]]]:
    """The same rows with the same values, for the copy that a person reads. They are read as they are used."""
    tables = (inventory.OWNER, *inventory.exported_tables())
    withheld = Withheld(actor, owner)
    return {
        table.category: (json.loads(_encode(row)) for row in _rows(table, owner, withheld))
        for table in tables
    }


def _rows(table: Table, owner: Owner | None, withheld: Withheld | None) -> Iterator[dict[str, Any]]:
    if owner is None or withheld is None:
        return
    # Ids of agents mean nothing in another installation; their names do.
    columns = {name: "agent__name" if name == "agent" else name for name in table.exported}
    if table.model is Proposal:
        columns |= {
            "agent": "playbook__agent__name",
            "procedure": "playbook__name",
            "for_owner": "playbook__owner",
        }
    for values in (
        withheld.given_rows(table).order_by("pk").values_list(*columns.values()).iterator(ROWS_AT_ONCE)
    ):
        row = dict(zip(columns, values, strict=True))
        if table.model is Proposal and row.pop("for_owner") is None:
            row["playbook"] = None
        yield withheld.without_traces(table, row)


def _encode(row: dict[str, Any]) -> bytes:
    return json.dumps(row, ensure_ascii=False, sort_keys=True, default=_as_text).encode()


def _as_text(value: datetime | UUID) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    return str(value)
