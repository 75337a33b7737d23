from django.db import migrations, models

import memadmin.models.base


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0034_owner_version"),
    ]

    operations = [
        migrations.CreateModel(
            name="RecallNote",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("owner_id", models.UUIDField(db_index=True)),
                ("run_digest", models.CharField(max_length=32)),
                ("entry", models.JSONField()),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
