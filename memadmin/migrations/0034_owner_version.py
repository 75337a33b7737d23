import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0033_procedure_outcomes"),
    ]

    operations = [
        migrations.AddField(
            model_name="owner",
            name="generation",
            field=models.UUIDField(default=uuid.uuid4, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="owner",
            name="recent_changes",
            field=models.TextField(db_default="", default="", editable=False),
        ),
    ]
