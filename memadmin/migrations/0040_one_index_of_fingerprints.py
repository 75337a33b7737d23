"""Django gives a text key a second index on PostgreSQL, for LIKE. Nothing uses it, and it slows an erasure."""

from functools import partial

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

INDEX = "memadmin_fingerprint_digest_88e49353_like"
DROP = f"DROP INDEX IF EXISTS {INDEX}"
CREATE = f"CREATE INDEX {INDEX} ON memadmin_fingerprint (digest varchar_pattern_ops)"


def on_postgresql(statement: str, _apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0039_asked_claims_by_risk")]
    operations = [migrations.RunPython(partial(on_postgresql, DROP), partial(on_postgresql, CREATE))]
