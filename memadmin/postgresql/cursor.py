"""A cursor that PostgreSQL can keep a plan for. Django's own puts the values into the statement's text."""

from typing import Any, Self

from psycopg import Cursor


class BindingCursor(Cursor[Any]):
    # False plans the statement anew. None leaves it to the connection, which prepares what recurs.
    prepare: bool | None = None

    def execute(self, query: Any, params: Any = None, **_options: Any) -> Self:
        # Binary results are decoded in C, and a vector is half the size.
        return super().execute(query, params, prepare=self.prepare, binary=True)
