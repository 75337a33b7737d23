"""Keeps the ids that imported rows had in their stores. Earlier imports left them in the metadata."""

import json
from datetime import UTC, datetime
from typing import Any

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

import memadmin.models.base


def _foreign_id(store: str, metadata: dict[str, Any]) -> str:
    def own(name: str) -> Any:
        return metadata.get(f"original_{name}", metadata.get(name))

    if store != "langgraph":
        return str(own("id") or "")
    if isinstance(own("namespace"), list) and own("key") is not None:
        return json.dumps([*map(str, own("namespace")), str(own("key"))], ensure_ascii=False)
    return ""


def _changed_at(metadata: dict[str, Any], observed_at: datetime, written_at: datetime) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(metadata.get("updated_at")))
    except ValueError:
        return None if observed_at == written_at else observed_at
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def fill(apps: Apps, schema_editor: object) -> None:
    imports, memories, origin = (apps.get_model("memadmin", name) for name in ("Import", "Memory", "Origin"))
    of_stores = imports.objects.filter(format__in=("mem0", "openmemory", "langgraph", "anthropic"))
    for ref, store in dict(of_stores.order_by("pk").values_list("ref", "format")).items():
        rows = memories.objects.filter(source_ref=ref).exclude(source_ref="").order_by("pk")
        rest = rows.values_list("pk", "owner", "metadata", "observed_at", "written_at")
        batch = list(rest[:500])
        while batch:
            origin.objects.bulk_create(
                origin(
                    memory_id=pk,
                    owner_id=owner,
                    store=store,
                    foreign_id=found,
                    changed_at=_changed_at(metadata, *times),
                )
                for pk, owner, metadata, *times in batch
                if 0 < len(found := _foreign_id(store, metadata)) <= 500
            )
            batch = list(rest.filter(pk__gt=batch[-1][0])[:500])


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0018_today")]

    operations = [
        migrations.AddField("import", "ending", models.UUIDField(blank=True, null=True)),
        migrations.CreateModel(
            name="Origin",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("store", models.CharField(max_length=64)),
                ("foreign_id", models.CharField(blank=True, max_length=500)),
                ("digest", models.CharField(blank=True, max_length=32)),
                ("changed_at", models.DateTimeField(blank=True, null=True)),
                ("ended", models.BooleanField(default=False)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="origins",
                        to="memadmin.memory",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memadmin.owner",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["owner", "store", "foreign_id", "digest"], name="origin_foreign_id")
                ]
            },
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
