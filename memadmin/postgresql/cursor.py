"""A cursor that PostgreSQL can keep a plan for. Django's own puts the values into the statement's text."""

import re
from itertools import count
from typing import Any, Self

from psycopg import Connection, RawCursor

_KEPT_CURSORS = 100
_MARK = re.compile("%[s%]")


class BindingCursor(RawCursor[Any]):
    """For one statement. While it gets the same object, psycopg keeps the adapters that it has set up."""

    def __init__(self, connection: Connection[Any], statement: str, *, prepared: bool) -> None:
        super().__init__(connection)
        self._given, self._statement = statement, _numbered(statement)
        # False plans the statement anew. None leaves it to the connection, which prepares what recurs.
        self._prepare = None if prepared else False

    def execute(self, query: Any, params: Any = None, **_options: Any) -> Self:
        # An `execute_wrapper` may have rewritten it.
        statement = self._statement if query == self._given else _numbered(query)
        # Binary results are decoded in C, and a vector is half the size.
        return super().execute(statement, params, prepare=self._prepare, binary=True)

    def close(self) -> None:
        """It stays open for the next time, without the values and rows of this one."""
        for result in self._results:
            result.clear()
        self._reset()


def _numbered(statement: str) -> str:
    numbers = count(1)
    return _MARK.sub(lambda mark: "%" if mark[0] == "%%" else f"${next(numbers)}", statement)


def cursor_for(connection: Connection[Any], statement: str, *, prepared: bool) -> BindingCursor:
    if not prepared:
        return BindingCursor(connection, statement, prepared=False)
    kept: dict[str, BindingCursor] = vars(connection).setdefault("binding_cursors", {})
    if (cursor := kept.pop(statement, None)) is None:
        cursor = BindingCursor(connection, statement, prepared=True)
        if len(kept) >= _KEPT_CURSORS:
            del kept[next(iter(kept))]
    kept[statement] = cursor
    return cursor
