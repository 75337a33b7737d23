from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0014_memory_keys"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True), ("risk__gt", 0)),
                fields=["written_at", "id"],
                name="queue_risky_by_age",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True)), fields=["digest", "owner"], name="queue_by_text"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True), models.Q(("source_address", ""), _negated=True)),
                fields=["source_address", "owner"],
                name="queue_by_sender",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("outdated_by__isnull", False)), fields=["id"], name="questions_by_age"
            ),
        ),
    ]
