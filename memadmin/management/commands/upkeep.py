from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner
from memadmin.management import base
from memadmin.models import Owner
from memadmin.store.derived.update_terms import update_terms
from memadmin.upkeep.runner import check_owners, check_procedures, due_owners, open_counts


class Command(base.Command):
    help = "Expire and purge by the policy, and file findings for people to decide."
    reports = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true", help="exit with 1 if any finding is open")
        parser.add_argument("--owner", help="look at this owner only, and count only their findings")
        parser.add_argument("--all", action="store_true", help="read everything again, changed or not")

    def handle(self, *args: Any, check: bool, owner: str | None, **options: Any) -> None:
        actor, only = system_actor(), None if owner is None else find_owner(owner)
        if owner is not None and only is None:
            raise CommandError("There is no owner with that id. Ids are matched exactly.")
        if only:
            owners = [only.pk]
        else:
            owners = list(Owner.objects.values_list("pk", flat=True)) if options["all"] else due_owners(actor)
        with self.progress("Looking at owners", len(owners)) as advance:
            done = check_owners(actor, owners, afresh=options["all"], advance=advance)
        check_procedures(actor, done, only)
        if not only:
            update_terms(actor)
        counts = open_counts(actor, only)
        total = sum(counts.values())
        lines = [
            f"Owners looked at: {done.owners:,}. Memories expired: {done.expired:,}.",
            *(f"Purged {name.replace('_', ' ')}: {count:,}." for name, count in done.purged.items()),
            f"Open findings: {total:,} ({done.opened:,} new).",
            *(f"{count:>7,}  {kind}" for kind, count in counts.items()),
        ]
        self.report({"findings": counts, **vars(done)}, "\n".join(lines))
        if done.failed:
            raise CommandError(f"Upkeep failed for {done.failed:,} owners. The log names them.")
        if check and total:
            raise CommandError(f"Open findings: {total:,}. Decide them on the Upkeep screen.")
