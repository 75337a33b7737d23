from argparse import ArgumentParser
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.core.errors import Conflict, NotFound
from memadmin.management import base
from memadmin.management.base import confirm
from memadmin.models import Stage
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.erasure.erase import HELD, erase_owner
from memadmin.privacy.erasure.preview import preview_owner
from memadmin.privacy.merging.suggestions import refuse_address_as_id
from memadmin.privacy.receipts import serialize_receipt
from memadmin.privacy.requests import NO_SUCH_OWNER


class Command(base.Command):
    help = "Erase everything about an owner, and print the receipt."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--owner", required=True, help="the host application's id, matched exactly")
        parser.add_argument("--yes", action="store_true", help="do not ask")
        parser.add_argument(
            "--stop-remembering", action="store_true", help="refuse their new conversations too"
        )

    def handle(self, *args: Any, owner: str, yes: bool, stop_remembering: bool, **options: Any) -> None:
        actor = system_actor()
        # A receipt for a mistyped id would look like success.
        if (found := find_owner(owner_id_for(actor, owner))) is None:
            refuse_address_as_id(actor, owner)
            raise NotFound(NO_SUCH_OWNER)
        memories = preview_owner(actor, found).get("memories", 0)
        confirm(
            f"This erases the owner and all that is held about them for good (memories: {memories:,}).", yes
        )
        erasure = erase_owner(actor, owner, stop_remembering=stop_remembering)
        if erasure.stage == Stage.HELD:
            raise Conflict(f"{HELD} Lift the hold under Requests first.")
        if not sqlite_vacuum.vacuum_now(actor):
            self.note("A reader still holds the old pages. The server, or the next command, will clear them.")
        erasure.refresh_from_db()
        receipt = serialize_receipt(erasure)
        self.report(receipt, _as_text(receipt))


def _as_text(receipt: dict[str, Any]) -> str:
    lines = {
        "Receipt": receipt["id"],
        "Status": receipt["status"],
        "Erased at": f"{receipt['erased_at']:%Y-%m-%d %H:%M:%S} UTC",
        **{name.replace("_", " ").capitalize(): f"{count:,}" for name, count in receipt["counts"].items()},
    }
    if waiting := receipt["rules_awaiting_review"]:
        lines["Shared rules to review"] = waiting
    lines |= {f"In {system['name']}": system["state"] for system in receipt["systems"]}
    width = max(map(len, lines))
    return "\n".join(f"{label:<{width}}  {value}" for label, value in lines.items())
