from argparse import ArgumentParser
from typing import Any

from memadmin.access.actors import system_actor
from memadmin.access.owners import find_owner, owner_id_for
from memadmin.core.errors import Conflict, NotFound
from memadmin.management import base
from memadmin.management.confirming import confirm
from memadmin.models.privacy import Stage
from memadmin.privacy import clearing, erasing
from memadmin.privacy.previews import preview_owner
from memadmin.privacy.receipts import describe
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
            raise NotFound(NO_SUCH_OWNER)
        memories = preview_owner(actor, found).get("memories", 0)
        confirm(
            f"This erases the owner and all that is held about them for good (memories: {memories:,}).", yes
        )
        erasure = erasing.erase_owner(actor, owner, stop_remembering=stop_remembering)
        if erasure.stage == Stage.HELD:
            raise Conflict(f"{erasing.HELD} Lift the hold under Requests first.")
        if not clearing.clear_now(actor):
            self.note("A reader still holds the old pages. The server, or the next command, will clear them.")
        erasure.refresh_from_db()
        receipt = describe(erasure)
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
    width = max(map(len, lines))
    return "\n".join(f"{label:<{width}}  {value}" for label, value in lines.items())
