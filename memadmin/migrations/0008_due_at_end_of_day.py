"""A deletion request is due at the end of its due day, and no longer at the hour at which it was made."""

from datetime import UTC, datetime, time
from typing import Any

from django.db import migrations


def move_to_end_of_day(apps: Any, schema_editor: object) -> None:
    requests = apps.get_model("memadmin", "Erasure").objects
    for day in list(requests.datetimes("due_at", "day", tzinfo=UTC)):
        end = datetime.combine(day, time.max, UTC)
        requests.filter(due_at__range=(day, end)).update(due_at=end)


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0007_update_stored_sources")]

    operations = [migrations.RunPython(move_to_end_of_day, migrations.RunPython.noop)]
