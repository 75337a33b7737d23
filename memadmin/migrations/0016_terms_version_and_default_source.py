"""Adds columns only, so it is quick at any size. A scheduled job then rewrites the rows' search terms."""

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

TRIGGER = """CREATE TRIGGER passage_changed AFTER UPDATE OF terms ON memadmin_passage
    WHEN old.terms <> new.terms BEGIN
    INSERT INTO memadmin_passage_fts (memadmin_passage_fts, rowid, terms) VALUES ('delete', old.id, old.terms);
    INSERT INTO memadmin_passage_fts (rowid, terms) VALUES (new.id, new.terms); END"""


def add_trigger(_apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "sqlite":
        editor.execute(TRIGGER)


def drop_trigger(_apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "sqlite":
        editor.execute("DROP TRIGGER passage_changed")


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0015_queue_indexes")]

    operations = [
        migrations.AddField("passage", "terms_version", models.IntegerField(blank=True, null=True)),
        migrations.AddField("transcriptevent", "terms_version", models.IntegerField(blank=True, null=True)),
        migrations.RunPython(add_trigger, drop_trigger),
        migrations.AddField(
            "apikey", "default_source", models.CharField(blank=True, db_default="", default="", max_length=32)
        ),
    ]
