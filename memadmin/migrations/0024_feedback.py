import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import memadmin.models.base


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0023_privacy_role"),
    ]

    operations = [
        migrations.AddField(
            model_name="recall",
            name="prompt_bytes",
            field=models.IntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="has_feedback",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="log_purged",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.CreateModel(
            name="FeedbackComment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("by_staff", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("at", models.DateTimeField()),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memadmin.memory",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feedback_comments",
                        to="memadmin.owner",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="memadmin.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("outcome", models.CharField(choices=[("good", "good"), ("bad", "bad")], max_length=8)),
                (
                    "reported",
                    models.CharField(blank=True, choices=[("good", "good"), ("bad", "bad")], max_length=8),
                ),
                ("flagged", models.BooleanField(default=False)),
                ("at", models.DateTimeField()),
                ("run_started_at", models.DateTimeField()),
                ("with_memory", models.BooleanField(blank=True, null=True)),
                ("playbook_version_ids", models.TextField(blank=True)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[("memory", "memory"), ("rules", "rules"), ("other", "other")],
                        max_length=8,
                    ),
                ),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("operation", models.UUIDField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="memadmin.agent",
                    ),
                ),
                (
                    "decided_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feedback",
                        to="memadmin.owner",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feedback",
                        to="memadmin.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run_started_at", "agent"], name="feedback_run_started"),
                    models.Index(
                        condition=models.Q(("decided_at", None), ("outcome", "bad")),
                        fields=["at", "id"],
                        name="feedback_waiting",
                    ),
                    models.Index(
                        condition=models.Q(("decided_at__isnull", False)),
                        fields=["decided_at", "id"],
                        name="feedback_decided",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Suspect",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("named", models.BooleanField(default=False)),
                ("blamed_at", models.DateTimeField(blank=True, null=True)),
                ("operation", models.UUIDField(blank=True, db_index=True, null=True)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suspicions",
                        to="memadmin.memory",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suspects",
                        to="memadmin.run",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("run", "memory"), name="suspect_once")],
            },
        ),
    ]
