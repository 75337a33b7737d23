from django.db import migrations, models

import memadmin.models.base


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0025_systems_and_access_requests"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="audience",
            field=memadmin.models.base.AudienceField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="conversation",
            name="audience",
            field=memadmin.models.base.AudienceField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="conversation",
            name="internal",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="memory",
            name="audience",
            field=memadmin.models.base.AudienceField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="internal",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="transcriptevent",
            name="audience",
            field=memadmin.models.base.AudienceField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="transcriptevent",
            name="internal",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
