import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0027_insights"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="playbook",
            name="one_playbook_for_an_owner",
        ),
        migrations.RemoveConstraint(
            model_name="playbook",
            name="one_shared_playbook",
        ),
        migrations.AddField(
            model_name="playbook",
            name="name",
            field=models.CharField(blank=True, db_default="", default="", max_length=64),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="dismissed",
            field=models.CharField(blank=True, db_default="", default="", max_length=64),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="finding",
            field=models.CharField(
                blank=True,
                choices=[("unused", "unused"), ("worse", "worse")],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="last_used_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="uses",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="proposal",
            name="description",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="proposal",
            name="moved_number",
            field=models.IntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="moves_to",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="moves",
                to="memadmin.playbook",
            ),
        ),
        migrations.AddConstraint(
            model_name="playbook",
            constraint=models.UniqueConstraint(
                fields=("agent", "owner", "name"), name="one_playbook_for_an_owner"
            ),
        ),
        migrations.AddConstraint(
            model_name="playbook",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("agent", "name"), name="one_shared_playbook"
            ),
        ),
    ]
