"""The totals of a long index, which would otherwise be summed from all of an owner's rows for each context."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from memadmin.core.actors import Actor
from memadmin.models import Owner
from memadmin.recall.cache.owners import borrow
from memadmin.recall.cache.table import Array, Table

# The memories that have a line in the index, until they expire.
LISTED = "status = 'active' AND kind = 'semantic' AND NOT restricted AND (pinned OR NOT recall_only)"


class FactLines(Table):
    CONDITION = f"{LISTED} AND path = ''"

    def _selected(self) -> tuple[list[str], list[object]]:
        return ["line_bytes", "line_utf16"], []

    def _take(self, *columns: Sequence[Any]) -> dict[str, Array]:
        return {"bytes": np.array(columns[0], np.int32), "utf16": np.array(columns[1], np.int32)}


def fact_totals(owner: Owner, reader: Actor, now: datetime) -> tuple[int, int, int]:
    """How many facts the reader's index lists, and their size in bytes and in UTF-16."""
    with borrow(owner, FactLines) as lines:
        lines.catch_up(owner)
        if not len(slots := lines.readable(reader, now)):
            return 0, 0, 0
        return len(slots), int(lines["bytes"].take(slots).sum()), int(lines["utf16"].take(slots).sum())
