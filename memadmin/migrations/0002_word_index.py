"""The inverted index over passages that lets staff search every owner at once."""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = {
    "postgresql": ["CREATE INDEX passage_words ON memadmin_passage USING gin (string_to_array(terms, ' '))"],
    "sqlite": [
        # The terms are already folded and stemmed, so the tokenizer only has to split on spaces.
        """CREATE VIRTUAL TABLE memadmin_passage_fts USING fts5(
            terms, content='memadmin_passage', content_rowid='id', detail=none, columnsize=0,
            tokenize="ascii tokenchars '_-.@/:+#'")""",
        """CREATE TRIGGER passage_added AFTER INSERT ON memadmin_passage BEGIN
            INSERT INTO memadmin_passage_fts (rowid, terms) VALUES (new.id, new.terms); END""",
        """CREATE TRIGGER passage_removed AFTER DELETE ON memadmin_passage BEGIN
            INSERT INTO memadmin_passage_fts (memadmin_passage_fts, rowid, terms) VALUES ('delete', old.id, old.terms); END""",
    ],
}


def create(_apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0001_initial")]
    operations = [migrations.RunPython(create)]
