from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0003_audit_guards"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="recall_only",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
