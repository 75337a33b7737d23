"""Keeps what this version stores and offers, to test later ones: `python -m tests.releases.keep VERSION`.

Run it once for each release. What it wrote is never changed afterwards.
"""

import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.releases.surface import read_surface


def keep(target, data_dir):
    os.environ.pop("DATABASE_URL", None)
    for name in [name for name in os.environ if name.startswith("MEMADMIN_")]:
        del os.environ[name]
    os.environ.update(MEMADMIN_DATA_DIR=str(data_dir), DJANGO_SETTINGS_MODULE="memadmin.settings")
    import django

    django.setup()
    from django.core.management import call_command
    from django.db import connection

    from memadmin.access.actors import system_actor
    from memadmin.audit.chain import seal_all
    from memadmin.demo.build import build_demo
    from memadmin.management.database import prepare_database
    from memadmin.privacy import inventory

    prepare_database()
    owners = {build_demo().owner.external_id}
    # Enough owners that every part of the export has rows.
    for table in inventory.exported_tables():
        owners.update(
            table.model.objects.exclude(owner=None).values_list("owner__external_id", flat=True)[:1]
        )
    target.mkdir()
    (target / "surface.json").write_text(json.dumps(read_surface(), indent=1) + "\n")
    for owner in owners:
        call_command("export", owner=owner, to=data_dir / "exports" / f"{owner}.json")
    seal_all(system_actor())
    call_command("backup", target / "backup.zip")
    connection.cursor().execute("VACUUM")
    connection.close()
    for name, files in (
        (
            "data.zip",
            [data_dir / "memadmin.sqlite3", data_dir / "fingerprint-key", *data_dir.glob("ledger/*")],
        ),
        ("exports.zip", data_dir.glob("exports/*")),
    ):
        with zipfile.ZipFile(target / name, "w", zipfile.ZIP_LZMA) as archive:
            for file in files:
                archive.write(file, file.relative_to(data_dir))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "exports").mkdir()
        keep(Path(__file__).parent / sys.argv[1], Path(scratch))
