from datetime import UTC, timedelta
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import memadmin.models.base

KINDS = {
    "memory.correct": "corrected",
    "memory.dispute": "disputed",
    "memory.erase": "deleted",
    "owner.erase": "deleted_all",
}


def count_earlier_edits(apps: Any, schema_editor: Any) -> None:
    """From the audit log. Who wrote a memory is known only while the memory is held."""
    events, steps, edits = (
        apps.get_model("memadmin", name).objects.using(schema_editor.connection.alias)
        for name in ("AuditEvent", "Transition", "OwnerEdit")
    )
    for event in events.filter(action__in=KINDS, actor_kind="owner").iterator():
        day = event.at.astimezone(UTC).date()
        changed = steps.filter(
            operation=event.operation, action=event.action, from_status__in=("active", "claimed")
        )
        agent_id = (
            changed.order_by("pk").values_list("memory__agent", flat=True).first()
            if event.operation
            else None
        )
        for _ in event.detail.get("memories", [None]):
            edits.create(
                kind=KINDS[event.action], agent_id=agent_id, week=day - timedelta(days=day.weekday())
            )


class Migration(migrations.Migration):
    dependencies = [
        ("memadmin", "0026_audiences"),
    ]

    operations = [
        migrations.AddField(
            model_name="recall",
            name="given_count",
            field=models.IntegerField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="MemoryUse",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="use",
                        serialize=False,
                        to="memadmin.memory",
                    ),
                ),
                ("searched", models.BooleanField(default=False)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OwnerEdit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("week", models.DateField(db_index=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("corrected", "corrected"),
                            ("disputed", "disputed"),
                            ("deleted", "deleted"),
                            ("deleted_all", "deleted_all"),
                        ],
                        max_length=16,
                    ),
                ),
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
            ],
        ),
        migrations.CreateModel(
            name="SavedTask",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("question", models.TextField()),
                ("must_contain", models.TextField(blank=True)),
                ("must_not_contain", models.TextField(blank=True)),
                ("saved_at", models.DateTimeField()),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_tasks",
                        to="memadmin.owner",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_task",
                        to="memadmin.run",
                    ),
                ),
                (
                    "saved_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="UsageWeek",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("week", models.DateField()),
                ("recalls", models.BigIntegerField(default=0)),
                ("empty_recalls", models.BigIntegerField(default=0)),
                ("contexts", models.BigIntegerField(default=0)),
                ("context_bytes", models.BigIntegerField(default=0)),
                ("counted_to", models.UUIDField()),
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
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("week", "agent"), name="usage_week_once")],
            },
        ),
        migrations.RunPython(count_earlier_edits, migrations.RunPython.noop),
    ]
