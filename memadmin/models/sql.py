"""Plain SQL for an agent's write, recall and context, and for bulk inserts.

The ORM spends several times longer building these statements than the database spends running them.
Everything else uses QuerySets.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import AutoField, Field, Model
from django.db.models.base import ModelState

from memadmin.core.actors import Actor
from memadmin.models.base import M, in_audience

# A statement with more parameters than this is one of a kind, and not worth keeping a plan for.
_PREPARED_PARAMETERS = 64

_Statement = tuple[str, list[Any]]
_waiting: ContextVar[list[_Statement] | None] = ContextVar("waiting", default=None)


def database() -> BaseDatabaseWrapper:
    return connections["default"]


def marks(values: Collection[object]) -> str:
    """Placeholders for an IN list. An empty list matches nothing."""
    return ", ".join(["%s"] * len(values)) or "NULL"


def one_of(column: str, values: Collection[object]) -> tuple[str, list[object]]:
    """A condition and its parameters. On PostgreSQL the statement is the same for any number of values."""
    if database().vendor == "postgresql":
        return f"{column} = ANY(%s)", [list(values)]
    return f"{column} IN ({marks(values)})", list(values)


def visible_to(actor: Actor, prefix: str = "") -> tuple[str, list[object]]:
    """`base.visible_to` for an agent or staff: a condition and its parameters."""
    if not actor.is_agent:
        return "true", []
    addressed = in_audience(f"{prefix}audience", database().vendor)
    filed, pks = filed_for(actor, prefix)
    return f"({addressed} AND {filed})", [actor.agent_name, *pks]


def filed_for(actor: Actor, prefix: str = "") -> tuple[str, list[object]]:
    """`base.filed_for`: a condition and its parameters."""
    if actor.only_filed is None:
        return "true", []
    filed, pks = one_of(f"{prefix}filed_under", actor.only_filed - {None})
    return f"({prefix}filed_under IS NULL OR {filed})", pks


def rows(statement: str, params: Iterable[object] = (), *, same_plan: bool = True) -> list[tuple[Any, ...]]:
    """Pass `same_plan=False` where the best plan depends on the values, as it does on how rare a word is."""
    db = database()
    values = _adapted(db, params)
    with _cursor(db, statement, prepared=same_plan and len(values) <= _PREPARED_PARAMETERS) as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall()


def batches(
    statement: str, params: Iterable[object], size: int, *, same_plan: bool = True
) -> Iterator[list[tuple[Any, ...]]]:
    """As `rows`, for a long result: other threads can run between batches."""
    db = database()
    values = _adapted(db, params)
    with _cursor(db, statement, prepared=same_plan) as cursor:
        cursor.execute(statement, values)
        while batch := cursor.fetchmany(size):
            yield batch


def select(model: type[M], tail: str, params: Iterable[object] = (), **extra: str) -> list[M]:
    """Whole instances, for `SELECT ... FROM table` followed by `tail`. Each of `extra` is a subquery."""
    head, _width, make = _reader(model, database().vendor, *extra.items())
    return list(map(make, rows(f"{head} {tail}", params)))


def first(model: type[M], tail: str, params: Iterable[object] = (), **extra: str) -> M | None:
    return next(iter(select(model, tail, params, **extra)), None)


class Read(NamedTuple):
    """A query for `at_once`, and how to make its answer from its columns."""

    statement: str
    params: Iterable[object]
    width: int
    make: Callable[[Sequence[Any]], Any]


def one(model: type[Model], tail: str, params: Iterable[object] = (), **extra: str) -> Read:
    """Answers as `first` does. The model's first column must never be NULL."""
    head, width, make = _reader(model, database().vendor, *extra.items())
    return Read(f"{head} {tail} LIMIT 1", params, width, lambda row: None if row[0] is None else make(row))


def exists(statement: str, params: Iterable[object]) -> Read:
    return Read(f"SELECT EXISTS ({statement})", params, 1, lambda row: bool(row[0]))


def at_once(*reads: Read) -> list[Any]:
    """The answer to each, from one statement. A round trip costs more than a look in an index."""
    joins = "".join(f" LEFT JOIN ({read.statement}) AS read{at} ON true" for at, read in enumerate(reads))
    [row] = rows(f"SELECT * FROM (SELECT 1) AS once{joins}", [each for read in reads for each in read.params])
    starts = accumulate((read.width for read in reads), initial=1)
    return [read.make(row[start : start + read.width]) for read, start in zip(reads, starts, strict=False)]


def insert(instances: Sequence[Model]) -> None:
    """Insert instances of one model. An automatic primary key is read back only for a single one."""
    if not instances:
        return
    db, model = database(), type(instances[0])
    target, statement, values_of = _writer(model, db.vendor)
    if len(instances) > 1:
        _insert_many(db, target, statement, map(values_of, instances))
    elif instances[0].pk is None:
        statement, values = _with_waiting(f"{statement} RETURNING id", values_of(instances[0]))
        with _cursor(db, statement) as cursor:
            cursor.execute(statement, values)
            [(instances[0].pk,)] = cursor.fetchall()
    else:
        _change(db, statement, values_of(instances[0]))
    for instance in instances:
        instance._state.adding, instance._state.db = False, db.alias


def insert_unless_there(instance: Model) -> None:
    """Does nothing if a unique value is taken. Like `insert`, it calls no field's `pre_save`."""
    db = database()
    _target, statement, values_of = _writer(type(instance), db.vendor)
    _execute(db, f"{statement} ON CONFLICT DO NOTHING", values_of(instance))


def update(instance: Model, names: Iterable[str]) -> None:
    db = database()
    statement, values_of = _updater(type(instance), tuple(sorted(names)), db.vendor)
    _change(db, statement, values_of(instance))


@contextmanager
def together() -> Iterator[None]:
    """On PostgreSQL, the block's inserts and updates of single rows share a statement.

    So nothing in it may read those rows, or depend on the order in which they are written.
    """
    db, waiting = database(), list[_Statement]()
    token = _waiting.set(waiting if db.vendor == "postgresql" else None)
    try:
        yield
        if waiting:
            _execute(db, *_with_waiting(*waiting.pop()))
    finally:
        _waiting.reset(token)


def _change(db: BaseDatabaseWrapper, statement: str, values: list[Any]) -> None:
    if (waiting := _waiting.get()) is None:
        _execute(db, statement, values)
    else:
        waiting.append((statement, values))


def _with_waiting(statement: str, values: list[Any]) -> _Statement:
    if not (waiting := _waiting.get()):
        return statement, values
    before = ", ".join(f"step{number} AS ({step})" for number, (step, _) in enumerate(waiting))
    values = [*(value for _, each in waiting for value in each), *values]
    waiting.clear()
    return f"WITH {before} {statement}", values


def _execute(db: BaseDatabaseWrapper, statement: str, values: list[Any]) -> None:
    with _cursor(db, statement) as cursor:
        cursor.execute(statement, values)


def _insert_many(db: BaseDatabaseWrapper, target: str, statement: str, rows: Iterable[list[Any]]) -> None:
    if waiting := _waiting.get():
        _execute(db, *_with_waiting(*waiting.pop()))
    with db.cursor() as cursor:
        if db.vendor != "postgresql":
            cursor.executemany(statement, rows)  # type: ignore[arg-type]
            return
        db.validate_no_broken_transaction()
        with db.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def as_uuid(value: UUID | str) -> UUID:
    """A UUID column as `rows` returns it: SQLite gives hex."""
    return value if isinstance(value, UUID) else UUID(value)


def _cursor(db: BaseDatabaseWrapper, statement: str, *, prepared: bool = True) -> CursorWrapper:
    if db.vendor != "postgresql":
        return db.cursor()
    from memadmin.postgresql.cursor import cursor_for

    db.close_if_health_check_failed()
    if db.connection is None:
        db.ensure_connection()
    with db.wrap_database_errors:
        cursor = cursor_for(db.connection, statement, prepared=prepared)
    return db.make_debug_cursor(cursor) if db.queries_logged else db.make_cursor(cursor)  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _sqlite_moment(moment: datetime) -> str:
    return str(moment.astimezone(UTC).replace(tzinfo=None))


def _for_sqlite(value: object) -> object:
    """As Django stores them there."""
    if isinstance(value, UUID):
        return value.hex
    return _sqlite_moment(value) if isinstance(value, datetime) else value


def _adapted(db: BaseDatabaseWrapper, params: Iterable[object]) -> list[Any]:
    return list(params if db.vendor == "postgresql" else map(_for_sqlite, params))


_Values = Callable[[Model], list[Any]]


def _values_of(fields: Sequence["Field[Any, Any]"], vendor: str) -> _Values:
    # `str`, because drivers do not know our enumerations.
    adapters: dict[str, Callable[[Any], object]] = {"CharField": str, "JSONField": json.dumps}
    if vendor == "sqlite":
        adapters |= {"UUIDField": _for_sqlite, "DateTimeField": _for_sqlite}
    types = map(_type_of, fields)
    adapted = [(position, adapters[name]) for position, name in enumerate(types) if name in adapters]
    read = attrgetter(*(field.attname for field in fields))

    def values_of(instance: Model) -> list[Any]:
        values = list(read(instance))
        for position, adapt in adapted:
            if values[position] is not None:
                values[position] = adapt(values[position])
        return values

    return values_of


def _type_of(field: "Field[Any, Any]") -> str:
    return getattr(field, "target_field", field).get_internal_type()


_FROM_SQLITE: dict[str, Callable[[Any], object]] = {
    "UUIDField": UUID,
    "DateTimeField": lambda moment: moment.replace(tzinfo=UTC),
    "JSONField": json.loads,
}


@cache
def _reader(
    model: type[Model], vendor: str, *extra: tuple[str, str]
) -> tuple[str, int, Callable[[Sequence[Any]], Any]]:
    """`SELECT ... FROM table`, its number of columns, and how to make an instance of a row."""
    fields, by_type = model._meta.concrete_fields, _FROM_SQLITE if vendor == "sqlite" else {}
    converters = [(field.attname, by_type[_type_of(field)]) for field in fields if _type_of(field) in by_type]
    names = [*(field.attname for field in fields), *(name for name, _ in extra)]
    listed = [*(f'"{field.column}"' for field in fields), *(f"({query}) AS {name}" for name, query in extra)]

    def make(row: Sequence[Any]) -> Model:
        # Every column is read, so `__init__` has no default to fill in. Nothing listens for `post_init`.
        instance = model.__new__(model)
        values = instance.__dict__
        values.update(zip(names, row, strict=True), _state=ModelState())
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
        for name, convert in converters:
            if values[name] is not None:
                values[name] = convert(values[name])
        return instance

    return f"SELECT {', '.join(listed)} FROM {model._meta.db_table}", len(names), make


@cache
def _writer(model: type[Model], vendor: str) -> tuple[str, str, _Values]:
    """The table with its columns, the statement for one row, and how to get that row's values."""
    fields = [field for field in model._meta.concrete_fields if not isinstance(field, AutoField)]
    listed = ", ".join(f'"{field.column}"' for field in fields)
    target = f"{model._meta.db_table} ({listed})"
    return target, f"INSERT INTO {target} VALUES ({marks(fields)})", _values_of(fields, vendor)


@cache
def _updater(model: type[Model], names: tuple[str, ...], vendor: str) -> tuple[str, _Values]:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    statement = f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s"
    return statement, _values_of([*fields, by_name["id"]], vendor)
