"""Plain SQL for the few statements that every write and recall runs.

The ORM spends several times longer building these statements than the database spends running them.
Everything off that path uses the ORM.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import AutoField, Field, Model

M = TypeVar("M", bound=Model)
_PLAIN_TYPES = {
    "CharField",
    "TextField",
    "IntegerField",
    "SmallIntegerField",
    "BigIntegerField",
    "BooleanField",
}


def database() -> BaseDatabaseWrapper:
    return connections["default"]


def marks(values: Collection[object]) -> str:
    """Placeholders for an IN list. An empty list matches nothing."""
    return ", ".join(["%s"] * len(values)) or "NULL"


def rows(statement: str, params: Iterable[object] = ()) -> list[tuple[Any, ...]]:
    db = database()
    with db.cursor() as cursor:
        cursor.execute(statement, _adapted(db, params))
        return cursor.fetchall()


def select(model: type[M], tail: str, params: Iterable[object] = ()) -> list[M]:
    """Whole instances, for `SELECT ... FROM table` followed by `tail`."""
    db = database()
    head, names, converters = _reader(model, db.vendor)
    found = []
    for row in rows(f"{head} {tail}", params):
        values = list(row)
        for position, convert, column in converters:
            values[position] = convert(values[position], column, db)
        found.append(model.from_db(db.alias, names, values))
    return found


def insert(instances: Sequence[Model]) -> None:
    """Insert instances of one model. An automatic primary key is not read back."""
    if not instances:
        return
    db = database()
    statement, fields = _writer(type(instances[0]))
    values = [_prepared(db, instance, fields) for instance in instances]
    with db.cursor() as cursor:
        if len(values) == 1:
            cursor.execute(statement, values[0])
        else:
            cursor.executemany(statement, values)
    for instance in instances:
        instance._state.adding, instance._state.db = False, db.alias


def update(instance: Model, names: Iterable[str]) -> None:
    db = database()
    statement, fields = _updater(type(instance), tuple(sorted(names)))
    with db.cursor() as cursor:
        cursor.execute(statement, _prepared(db, instance, fields))


def as_uuid(value: UUID | str) -> UUID:
    """A UUID column as `rows` returns it: SQLite gives hex."""
    return value if isinstance(value, UUID) else UUID(value)


def _adapted(db: BaseDatabaseWrapper, params: Iterable[Any]) -> list[Any]:
    if db.vendor == "postgresql":
        return list(params)
    moment = db.ops.adapt_datetimefield_value
    return [p.hex if isinstance(p, UUID) else moment(p) if isinstance(p, datetime) else p for p in params]


_Fields = list[tuple[str, Callable[..., Any] | None]]


def _preparers(fields: Iterable["Field[Any, Any]"]) -> _Fields:
    return [
        (f.attname, None if f.get_internal_type() in _PLAIN_TYPES else f.get_db_prep_save) for f in fields
    ]


def _prepared(db: BaseDatabaseWrapper, instance: Model, fields: _Fields) -> list[Any]:
    values = []
    for name, prepare in fields:
        value = getattr(instance, name)
        if isinstance(value, str):
            value = str(value)  # Drivers do not know our enumerations.
        values.append(value if prepare is None or value is None else prepare(value, db))
    return values


@cache
def _reader(model: type[Model], _vendor: str) -> tuple[str, list[str], list[tuple[int, Any, Any]]]:
    db, table, fields = database(), model._meta.db_table, model._meta.concrete_fields
    columns = [field.get_col(table) for field in fields]
    converters = [
        (position, convert, column)
        for position, column in enumerate(columns)
        for convert in db.ops.get_db_converters(column) + column.get_db_converters(db)
    ]
    listed = ", ".join(f'"{field.column}"' for field in fields)
    return f"SELECT {listed} FROM {table}", [field.attname for field in fields], converters


@cache
def _writer(model: type[Model]) -> tuple[str, _Fields]:
    fields = [field for field in model._meta.concrete_fields if not isinstance(field, AutoField)]
    listed = ", ".join(f'"{field.column}"' for field in fields)
    return f"INSERT INTO {model._meta.db_table} ({listed}) VALUES ({marks(fields)})", _preparers(fields)


@cache
def _updater(model: type[Model], names: tuple[str, ...]) -> tuple[str, _Fields]:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", _preparers(
        [*fields, by_name["id"]]
    )
