import django.db.models.deletion
from django.db import migrations, models

import memadmin.models.base


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0016_terms_version_and_default_source"),
    ]

    operations = [
        migrations.AddField(
            model_name="dream",
            name="conversation_id",
            field=models.UUIDField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="dream",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("running", "running"),
                    ("answered", "answered"),
                    ("malformed", "malformed"),
                    ("cut_off", "cut_off"),
                    ("refused", "refused"),
                    ("failed", "failed"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key_id", models.UUIDField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "waiting"),
                            ("done", "done"),
                            ("kept", "kept"),
                            ("stopped", "stopped"),
                            ("failed", "failed"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("messages", models.IntegerField()),
                ("new_messages", models.IntegerField()),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("batches", models.JSONField(blank=True, default=list)),
                ("written", models.JSONField(blank=True, default=list)),
                ("discarded", models.JSONField(blank=True, default=list)),
                ("received_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to="memadmin.owner",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to="memadmin.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["owner", "received_at"], name="conversation_owner"),
                    models.Index(
                        condition=models.Q(("status", "waiting")),
                        fields=["due_at", "id"],
                        name="conversation_due",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="MessageLog",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="message_log",
                        serialize=False,
                        to="memadmin.run",
                    ),
                ),
                ("turns", models.JSONField(blank=True, default=list)),
                ("system_digests", models.JSONField(blank=True, default=list)),
                ("sent_at", models.DateTimeField()),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="message_logs",
                        to="memadmin.owner",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["owner", "sent_at"], name="message_log_owner")],
            },
        ),
    ]
