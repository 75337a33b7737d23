"""PostgreSQL deletes what hangs off a memory itself, as the models say.

For each deleted memory it checked each of thirteen keys with two queries at the commit. A cascade takes one.
"""

from functools import partial

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

KEYS = """
    SELECT conrelid::regclass::text, conname FROM pg_constraint
    WHERE contype = 'f' AND confrelid = 'memadmin_memory'::regclass AND conparentid = 0 AND pg_get_constraintdef(oid)
        LIKE 'FOREIGN KEY (memory_id) REFERENCES memadmin_memory(id) %'
"""


def on_delete(action: str, _apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor != "postgresql":
        return
    with editor.connection.cursor() as cursor:
        cursor.execute(KEYS)
        keys = cursor.fetchall()
    for table, name in keys:
        key = editor.quote_name(name)
        editor.execute(
            f"ALTER TABLE {table} DROP CONSTRAINT {key}, ADD CONSTRAINT {key} FOREIGN KEY (memory_id) "
            f"REFERENCES memadmin_memory (id) ON DELETE {action} DEFERRABLE INITIALLY DEFERRED"
        )


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0037_owner_questions")]
    operations = [migrations.RunPython(partial(on_delete, "CASCADE"), partial(on_delete, "NO ACTION"))]
