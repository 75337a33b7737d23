from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0038_cascade_from_memories"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="memory",
            name="claims_asked",
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("asked_at__isnull", False), ("status", "claimed")),
                fields=["-risk", "written_at", "id"],
                name="claims_asked",
            ),
        ),
    ]
