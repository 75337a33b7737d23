"""Where a dry run makes its writes: in a private copy of one moment, so that it locks nothing that others need."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.db import connections, transaction
from django.db.models import AutoField, Model

from memadmin.access.lookups import find_owner
from memadmin.models import Memory, Origin, Owner, Passage, Playbook, Run, TriageRecord, sql

# Copying more than this takes longer than it spares anybody, if each owner needs only one short step.
_QUICK_TO_COPY = 256 * 2**20
# The tables in which an import locks or changes rows. To all others it only adds, which keeps nobody waiting.
_OWNERS_TABLES: tuple[type[Model], ...] = (Memory, Passage, Origin, Run, TriageRecord, Playbook)
_HIDDEN: tuple[type[Model], ...] = (Owner, *_OWNERS_TABLES)


class Rehearsal:
    def __init__(self, shared: Any) -> None:
        self._shared = shared
        # The statement that fills PostgreSQL's temporary tables with an owner's rows.
        self.copy_owner = ""
        self.source_ref = ""

    @property
    def is_private(self) -> bool:
        return connections["default"] is not self._shared

    @contextmanager
    def of_owner(self, external_id: str) -> Iterator[None]:
        with transaction.atomic():
            if self.copy_owner:
                sql.rows(self.copy_owner, [external_id, self.source_ref])
            yield
            # Rows for another of a person's ids may follow, and must meet these.
            owner = find_owner(external_id) if self.is_private else None
            transaction.set_rollback(not (owner and owner.linked_ids))

    def outside(self, function: Callable[..., None]) -> Callable[..., None]:
        """For a callback whose writes are real."""

        def call(*args: object) -> None:
            with _using(self._shared):
                function(*args)

        return call


@contextmanager
def rehearsing(source_ref: str, *, in_short_steps: bool) -> Iterator[Rehearsal]:
    shared = sql.database()
    rehearsal = Rehearsal(shared)
    if not _can_be_private(shared, in_short_steps):
        yield rehearsal
        return
    with closing(connections.create_connection("default")) as private, _using(private):
        if private.vendor == "sqlite":
            _switch_to_copy(private)
            yield rehearsal
            return
        with transaction.atomic():
            rehearsal.copy_owner, rehearsal.source_ref = _hide_behind_temporary_tables(private), source_ref
            yield rehearsal
            transaction.set_rollback(True)


def _can_be_private(shared: Any, in_short_steps: bool) -> bool:
    if shared.in_atomic_block:  # Another connection would not see what the caller has written.
        return False
    if shared.vendor == "postgresql":
        return bool(sql.rows("SELECT has_database_privilege(current_database(), 'TEMP')")[0][0])
    [(size,)] = sql.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return size <= _QUICK_TO_COPY or not in_short_steps


@contextmanager
def _using(database: Any) -> Iterator[None]:
    before, connections["default"] = connections["default"], database
    try:
        yield
    finally:
        connections["default"] = before


def _switch_to_copy(private: Any) -> None:
    """A database with an empty name is a file that nobody else can open, and that goes when it is closed."""
    private.ensure_connection()
    with closing(private.connection) as original:
        private.connection = private.get_new_connection(private.get_connection_params() | {"database": ""})
        private.connection.isolation_level = original.isolation_level
        with private.wrap_database_errors:
            original.backup(private.connection)


def _hide_behind_temporary_tables(private: Any) -> str:
    """PostgreSQL looks for a name among the temporary tables first. Returns the statement that fills them."""
    with private.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        cursor.execute(
            "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'memadmin_owner'::regclass"
        )
        [(schema,)] = cursor.fetchall()
        for model in _HIDDEN:
            table = model._meta.db_table
            cursor.execute(
                f"CREATE TEMP TABLE {table} (LIKE {schema}.{table} INCLUDING ALL EXCLUDING IDENTITY)"
            )
            if isinstance(model._meta.pk, AutoField):
                cursor.execute("SELECT pg_get_serial_sequence(%s, 'id')", [f"{schema}.{table}"])
                cursor.execute(f"ALTER TABLE {table} ALTER id SET DEFAULT nextval(%s)", cursor.fetchone())
    copies = ", ".join(
        f"copy_{at} AS (INSERT INTO {table} SELECT * FROM {schema}.{table} "
        "WHERE owner_id = ANY(ARRAY(SELECT id FROM person)) ON CONFLICT DO NOTHING)"
        for at, table in enumerate(model._meta.db_table for model in _OWNERS_TABLES)
    )
    # Of other owners' memories a write asks only whether one from its source was rejected.
    return f"""
        WITH holder AS (SELECT coalesce(merged_into_id, id) AS id FROM {schema}.memadmin_owner WHERE external_id = %s),
        person AS (
            INSERT INTO memadmin_owner SELECT * FROM {schema}.memadmin_owner
            WHERE id = (SELECT id FROM holder) OR merged_into_id = (SELECT id FROM holder)
            ON CONFLICT DO NOTHING RETURNING id
        ), {copies}, rejected AS (
            INSERT INTO memadmin_memory SELECT * FROM {schema}.memadmin_memory
            WHERE source_ref = %s AND NOT (source_ref = '') AND status = 'rejected' LIMIT 1
            ON CONFLICT DO NOTHING
        ) SELECT 1
    """
