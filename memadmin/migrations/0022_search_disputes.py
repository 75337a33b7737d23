from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0021_review_target")]

    operations = [
        migrations.RemoveIndex(model_name="memory", name="queue_disputed"),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True), ("restricted", True)),
                fields=["restricted", "written_at", "id"],
                name="queue_disputed",
            ),
        ),
    ]
