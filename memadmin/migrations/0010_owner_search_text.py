"""Stores each owner's name, id and e-mail in the folded form that staff searches match."""

from django.apps.registry import Apps
from django.db import migrations

from memadmin.core.text.names import search_text
from memadmin.models.owners import SearchTextField


def fill(apps: Apps, schema_editor: object) -> None:
    owners = apps.get_model("memadmin", "Owner").objects
    rest = owners.only("name", "external_id", "email").order_by("pk")
    batch = list(rest[:200])
    while batch:
        for owner in batch:
            owner.search_text = search_text(owner.name, owner.external_id, owner.email)
        owners.bulk_update(batch, ["search_text"])
        batch = list(rest.filter(pk__gt=batch[-1].pk)[:200])


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0009_judge_calls")]

    operations = [
        migrations.AddField("owner", "search_text", SearchTextField(default="", editable=False)),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
