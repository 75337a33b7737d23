from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0036_jobs"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="owner",
            index=models.Index(
                condition=models.Q(("outdated_count__gt", 0)),
                fields=["next_expiry_at", "outdated_count"],
                name="owner_questions",
            ),
        ),
    ]
