"""Replaces the database with a backup. Later erasures are replayed before anyone can see the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from memadmin.audit.actions import Action
from memadmin.audit.chain import reanchor
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, Unavailable
from memadmin.models import LedgerPlace
from memadmin.privacy.backups.format import NEWER, Backup, models_in
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.keyed_hashes import key_check
from memadmin.privacy.ledger import repair
from memadmin.privacy.ledger.file import SHORT, file_matches, lock_position
from memadmin.privacy.ledger.replay import replay_missing_entries, reset_replay_state

_BATCH = 200
Advance = Callable[[int], None]


def restore_backup(
    actor: Actor,
    backup: Backup,
    *,
    rebuild_ledger: bool = False,
    accept_key: bool = False,
    advance: Advance = lambda rows: None,
) -> int:
    """All or nothing. Return the number of erasures that were replayed."""
    actor.require_admin()
    with _one_transaction():
        _keep_known_erasures(actor, rebuild_ledger)
        _drop_tables()
        _load(backup, _migrate(only=backup.migrations), advance)
        _migrate()
        _check_ledger(actor, rebuild_ledger, accept_key)
        reanchor(actor)
        replayed = replay_missing_entries()
        record(actor, Action.BACKUP_RESTORE, rows=backup.rows, replayed=replayed)
    reset_replay_state()
    sqlite_vacuum.vacuum_now(actor)
    return replayed


@contextmanager
def _one_transaction() -> Iterator[None]:
    # SQLite can change tables inside a transaction only if its foreign keys were turned off beforehand.
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def _keep_known_erasures(actor: Actor, rebuild: bool) -> None:
    """The database that is about to go may be the last to know of some erasures."""
    if LedgerPlace._meta.db_table not in connection.introspection.table_names():
        return
    if not file_matches(lock_position()):
        if not rebuild:
            raise Unavailable(f"{SHORT} Then restore again. Nothing was changed.")
        repair.rebuild_ledger(actor)


def _check_ledger(actor: Actor, rebuild: bool, accept_key: bool) -> None:
    place = lock_position()
    if place.key_check != key_check() and not accept_key:
        raise Unavailable(
            "This backup was made with another fingerprint key. Nothing was changed. Set "
            "MEMADMIN_FINGERPRINT_KEY to the original key or, if that is lost for good, add --accept-key."
        )
    if not file_matches(place) and not rebuild:
        raise Unavailable(
            "The erasure ledger lacks erasures that this backup knows, so it may lack later ones too. Nothing "
            "was changed. Put the newest erasures.jsonl in MEMADMIN_LEDGER_DIR or, if there is none, add "
            "--rebuild-ledger."
        )
    repair.accept_key(actor)
    if rebuild:
        with suppress(Conflict):
            repair.rebuild_ledger(actor)


def _drop_tables() -> None:
    ours = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    ours.add("django_migrations")
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        # In order of name, so that the word index goes before the tables that it keeps for itself.
        for table in sorted(connection.introspection.table_names()):
            if table in ours or table.startswith("memadmin_"):
                cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)}{cascade}")


def _migrate(only: frozenset[tuple[str, str]] | None = None) -> ProjectState:
    executor = MigrationExecutor(connection, _after_migration)
    leaves = executor.loader.graph.leaf_nodes()
    plan = executor.migration_plan(leaves)
    if only is not None:
        if not only <= set(executor.loader.graph.nodes):
            raise Invalid(NEWER)
        plan = [step for step in plan if (step[0].app_label, step[0].name) in only]
    return executor.migrate(leaves, plan)


def _after_migration(action: str, *details: Any) -> None:
    """Do what its commit would: check its rows, and defer the foreign keys that Django made immediate.

    PostgreSQL refuses to alter a table that has checks pending.
    """
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


def _load(backup: Backup, state: ProjectState, advance: Advance) -> None:
    models = models_in(state)
    with connection.cursor() as cursor:
        for model in models:
            if model._base_manager.exists():  # A migration seeded it.
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
            _load_table(cursor, backup, model, advance)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
    connection.check_constraints()


def _load_table(cursor: Any, backup: Backup, model: Any, advance: Advance) -> None:
    """Straight into the table, so that no default or automatic time replaces what was stored."""
    database = connections["default"]
    quote, fields = database.ops.quote_name, backup.fields_of(model)
    into = f"{quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)})"
    rows = (
        [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
        for row in backup.rows_of(model)
    )
    while batch := list(islice(rows, _BATCH)):
        if database.vendor == "postgresql":
            with database.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in batch:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(fields))})", batch)
        advance(len(batch))
