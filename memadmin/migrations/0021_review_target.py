from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0020_spot_checks"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReviewTarget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("percent", models.PositiveSmallIntegerField(default=90)),
                ("hours", models.PositiveSmallIntegerField(default=48)),
                ("risky_only", models.BooleanField(default=False)),
            ],
        ),
    ]
