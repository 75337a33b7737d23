import shutil
import sys
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.core.errors import NotFound
from memadmin.management import base
from memadmin.privacy.export import spooled_export, write_export
from memadmin.privacy.merging.suggestions import refuse_address_as_id
from memadmin.privacy.private_files import new_private_file
from memadmin.privacy.requests import NO_SUCH_OWNER
from memadmin.transfer.folder_export import export_folder


class Command(base.Command):
    help = "Write everything about an owner as JSON, or their active pages as a memory folder."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--owner", required=True, help="the host application's id, matched exactly")
        parser.add_argument(
            "--to", required=True, type=Path, help="a new file or folder; - for standard output"
        )
        parser.add_argument("--format", choices=["json", "folder"], default="json")

    def handle(self, *args: Any, owner: str, to: Path, **options: Any) -> None:
        actor = system_actor()
        if (found := find_owner(owner_id_for(actor, owner))) is None:
            refuse_address_as_id(actor, owner)
            raise NotFound(NO_SUCH_OWNER)
        if options["format"] == "folder":
            written = export_folder(actor, found, to)
            lines = [f"Wrote {to}. Pages: {written.pages:,}.", *written.notices]
            self.report({"to": str(to), **asdict(written)}, "\n".join(lines))
        elif str(to) == "-":
            with spooled_export(actor, owner) as export:
                shutil.copyfileobj(export, sys.stdout.buffer)
        else:
            with new_private_file(to) as file:
                counts = write_export(actor, owner, file)
            self.report({"to": str(to), "counts": counts}, f"Wrote {to}. Memories: {counts['memories']:,}.")
