"""The triggers that make the database itself refuse to change or remove the audit log."""

from django.db.backends.base.base import BaseDatabaseWrapper

_TABLES = ("memadmin_auditevent", "memadmin_auditseal")
_CONFLICT = {_TABLES[0]: "id = NEW.id", _TABLES[1]: "position = NEW.position OR event_id = NEW.event_id"}
_REFUSAL = "The audit log is append-only."


def _triggers(connection: BaseDatabaseWrapper) -> list[tuple[str, str, str]]:
    verbs = ["UPDATE", "DELETE"] + (["INSERT"] if connection.vendor == "sqlite" else ["TRUNCATE"])
    return [(f"{table}_no_{verb.lower()}", table, verb) for table in _TABLES for verb in verbs]


def install(connection: BaseDatabaseWrapper) -> None:
    remove(connection)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            action = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        else:
            cursor.execute(
                "CREATE OR REPLACE FUNCTION memadmin_refuse_audit_change() RETURNS trigger "
                f"LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION '{_REFUSAL}' "
                "USING ERRCODE = 'integrity_constraint_violation'; END $$"
            )
            action = "FOR EACH STATEMENT EXECUTE FUNCTION memadmin_refuse_audit_change()"
        for name, table, verb in _triggers(connection):
            # SQLite's REPLACE removes the row in its way without firing the trigger on DELETE.
            when = f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {_CONFLICT[table]})" if verb == "INSERT" else ""
            cursor.execute(f"CREATE TRIGGER {name} BEFORE {verb} ON {table} {when} {action}")


def remove(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        for name, table, _verb in _triggers(connection):
            where = "" if connection.vendor == "sqlite" else f" ON {table}"
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{where}")


def are_installed(connection: BaseDatabaseWrapper) -> bool:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        else:
            cursor.execute("SELECT tgname FROM pg_trigger WHERE tgenabled IN ('O', 'A')")
        present = {name for (name,) in cursor.fetchall()}
    return all(name in present for name, _table, _verb in _triggers(connection))
