import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0017_conversations"),
    ]

    operations = [
        migrations.CreateModel(
            name="QueueSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("daily_capacity", models.PositiveIntegerField(blank=True, null=True)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("scored_until", models.UUIDField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="RecallScore",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="recall_score",
                        serialize=False,
                        to="memadmin.memory",
                    ),
                ),
                ("runs", models.IntegerField()),
                ("last_at", models.DateTimeField()),
                ("harm", models.FloatField(db_index=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
                    ),
                ),
            ],
        ),
    ]
