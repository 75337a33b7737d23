from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0031_open_bad_runs_and_loaded_lines"),
    ]

    operations = [
        migrations.AddField(
            model_name="usageweek",
            name="unknown_recalls",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
    ]
