from django.db import migrations

from memadmin.audit import guards


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0002_word_index")]

    operations = [
        migrations.RunPython(
            lambda apps, editor: guards.install(editor.connection),
            lambda apps, editor: guards.remove(editor.connection),
        )
    ]
